"""What one cell holds, and its value if that is a number."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from msgspec import json

MISSING = {"na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"}
"""How R, NumPy, pandas, spreadsheets and databases write an empty cell."""

_NUMBER = r"[+-]?(?=\{0}?\d)(\d*|[1-9]\d{{0,2}}([ '’{1}]\d{{3}})+)(\{0}\d*)?([eE][+-]?\d+| ?%)?"
NUMBER = {mark: re.compile(_NUMBER.format(mark, other)) for mark, other in (".,", ",.")}
DIGITS = {mark: str.maketrans({mark: ".", "%": "e-2"} | dict.fromkeys(" '’" + other)) for mark, other in (".,", ",.")}
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    rf"(\w+,? )?(\d{{1,4}}([-/.])\d\d?\3\d{{1,4}}|\d{{4}}[-/ ]?[-/qw]\d\d?|\d\d?/\d{{4}}|\d\d?:\d\d"
    rf"|\d\d?\.?[- ]{MONTH}|{MONTH}[- ]\d+)(\b|t).*",
    re.IGNORECASE,
)
DAMAGED = re.compile(r"[^\w#]{0,2}\d[\d., ']*[^\d]{0,5}|#[A-Z/0]+[!?]|[+-]?inf(inity)?", re.IGNORECASE)


class Kind(Enum):
    EMPTY = auto()
    NUMBER = auto()
    DAMAGED = auto()
    """Meant as a number, like `12 ms`, `$3` or `#DIV/0!`."""
    DATE = auto()
    WORD = auto()


def quoted(text: str) -> str:
    """For messages: on one line, short, and harmless to a terminal."""
    return json.encode(text if len(text) <= 40 else text[:40] + "…").decode()


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).replace("−", "-").strip()


def readings(text: str) -> dict[str, float]:
    """The value of a tidy cell under each decimal mark that it could be written with."""
    return {mark: float(text.translate(DIGITS[mark])) for mark in NUMBER if NUMBER[mark].fullmatch(text)}


def kind(cell: str) -> Kind:
    text = tidy(cell)
    if not text or text.lower() in MISSING:
        return Kind.EMPTY
    if any(pattern.fullmatch(text) for pattern in NUMBER.values()):
        return Kind.NUMBER
    if DATE.fullmatch(text):
        return Kind.DATE
    return Kind.DAMAGED if DAMAGED.fullmatch(text) else Kind.WORD


@dataclass(frozen=True)
class Decimals:
    """A file's decimal mark. It matters for cells like 1,234 and 1.234, which can be read both ways."""

    mark: str
    certain: bool

    @classmethod
    def seen_in(cls, cells: Iterable[str], usual: str) -> "Decimals":
        marks = {next(iter(found)) for cell in cells if len(found := readings(tidy(cell))) == 1}
        return cls(marks.pop(), certain=True) if len(marks) == 1 else cls(usual, certain=False)

    def number(self, cell: str) -> float | None:
        """None for an empty cell. A ValueError finishes the sentence that starts with the cell."""
        text = tidy(cell)
        if not text or text.lower() in MISSING:
            return None
        found = readings(text)
        values = set(found.values())
        if not values:
            raise ValueError("is not a number: fix it, empty it for an absent action, or --label the column")
        if math.inf in map(abs, values):
            raise ValueError("is too large for a number")
        if len(values) == 1:
            return values.pop()
        if not self.certain and self.mark not in text:
            raise ValueError(f"could be {found['.']:g} or {found[',']:g}: pass --decimal . or --decimal ,")
        return found[self.mark]
