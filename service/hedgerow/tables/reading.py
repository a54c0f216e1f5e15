"""What the user has said about a table."""

from collections.abc import Callable
from dataclasses import dataclass

from hedgerow.errors import UsageError

Note = Callable[[str], None]

_EXCLUSIVE = [("issued", "delay"), ("outcome", "prices", "logged"), ("long", "logged")]


@dataclass(frozen=True)
class Reading:
    """Columns go by name, or by number from 1."""

    file: str
    stream: str | None = None
    outcome: str | None = None
    labels: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    time: str | None = None
    issued: str | None = None
    delay: int = 0
    long: str | None = None
    logged: str | None = None
    prices: bool = False
    header: int | None = None
    decimal: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        for names in _EXCLUSIVE:
            if len(given := [f"--{name}" for name in names if getattr(self, name)]) > 1:
                raise UsageError(f"give {given[0]} or {given[1]}, not both")
        if self.issued and not self.time:
            raise UsageError("--issued needs --time, the column of when each result became known")
        for name, form in (("long", "NAME:VALUE"), ("logged", "ACTION:LOSS:PROBABILITY")):
            if (columns := getattr(self, name)) and columns.count(":") != form.count(":"):
                raise UsageError(f"--{name} takes the columns {form}; give a number for one whose name has a colon")

    @property
    def key(self) -> bytes:
        """The key of messages that name no stream."""
        return (self.stream or "default").encode()

    @property
    def describes_table(self) -> bool:
        return self != Reading(self.file, self.stream)

    @property
    def late(self) -> bool:
        return bool(self.issued or self.delay)
