"""Messages in, answers and snapshots out. No I/O and no clock.

    parsing ─ commands ─┬─ queue ───────────┬─ kernel/loop ─ answers
                        └─ editing ─ queue ─┘

A command that fits its stream is queued. Any other is an edit, played on a copy that is installed if it succeeds.
"""
