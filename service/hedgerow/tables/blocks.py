"""What `replay`, `compare` and `publish` take from any input: consecutive messages."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from hedgerow.engine.messages import Rejection, Source

if TYPE_CHECKING:
    from hedgerow.tables.arranging import Rounds
    from hedgerow.tables.rows import Table


@dataclass
class Block:
    """With the rows among them that could not become a message."""

    file: str
    keys: list[bytes | None] = field(default_factory=list)
    values: list[bytes | None] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    bad_rows: list[Rejection] = field(default_factory=list)
    progress: float | None = None
    """The share of the file that is done, where its size is known."""
    table: "Table | None" = None
    rounds: "Rounds | None" = None
    """Those of the table's rounds that start in this block."""
    times: list[float] = field(default_factory=list)
    outcomes: list[float] = field(default_factory=list)
    opens: list[bool] = field(default_factory=list)
    """These three are for each message of a table. One that opens a ticket is not its row's last."""

    BY_MESSAGE: ClassVar = ("keys", "values", "lines", "times", "outcomes", "opens")

    def __getitem__(self, part: slice) -> "Block":
        """Just these messages."""
        return Block(self.file, self.keys[part], self.values[part], list(self.lines[part]))

    def source(self, index: int) -> Source:
        return {"file": self.file, "line": int(self.lines[index])}
