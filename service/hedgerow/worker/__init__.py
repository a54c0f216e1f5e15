"""`hedgerow run`: poll, answer, commit.

`loop` joins the group and recovers. Each `assignment` starts with `restore`, keeps a `task` for each partition,
and lasts until its `session` ends.
"""

from hedgerow.worker.loop import Worker

__all__ = ["Worker"]
