"""Finds the row of names among a table's first rows: below any title, or not there at all."""

from collections import Counter
from collections.abc import Callable
from itertools import takewhile

from hedgerow.errors import UsageError
from hedgerow.tables.cells import Kind, kind, quoted
from hedgerow.tables.labels import is_known_name
from hedgerow.tables.reading import Note, Reading

Row = tuple[int, list[str]]
"""The line that a row starts on, and its cells."""

CHOOSE = "pass --header with the row of the names, or --header 0 if there is none"
CONVINCING_ROWS = 10


def split(sample: list[Row], reading: Reading, note: Note) -> tuple[list[str] | None, list[Row]]:
    """The names, if any, and the rows of data. The sample has no blank rows."""
    if reading.header == 0:
        return None, sample
    if reading.header:
        names = dict(sample).get(reading.header)
        if names is None:
            raise UsageError(f"row {reading.header} is blank or too far down to be the header")
        return names, [row for row in sample if row[0] > reading.header]
    table = _Table(sample, reading.outcome)
    header = table.header()
    start = sample.index(header) if header else len(table.preamble)
    if start:
        note(f"skipped the text above row {sample[start][0]}")
    if header:
        return header[1], sample[start + 1 :]
    note(f"found no header, so row {sample[start][0]} is the first round (--header says otherwise)")
    return None, sample[start:]


class _Table:
    """Judges rows by what they hold in the columns where the table has numbers."""

    def __init__(self, sample: list[Row], outcome: str | None) -> None:
        self.sample = sample
        self.certain_names = {"stream", "id", "date", (outcome or "").lower()}
        self.kinds = {line: [kind(cell) for cell in cells] for line, cells in sample}
        numbered = [kinds for kinds in self.kinds.values() if Kind.NUMBER in kinds]
        if not numbered:
            raise UsageError("found no numbers: a table needs a column an action and a row a round")
        [(self.width, _)] = Counter(map(len, reversed(numbered))).most_common(1)
        regular = [kinds for kinds in numbered if len(kinds) == self.width]
        self.numeric = [at for at in range(self.width) if any(row[at] is Kind.NUMBER for row in regular)]
        self.preamble = list(takewhile(lambda row: not self._is_data(row), sample))

    def header(self) -> Row | None:
        candidates = [row for row in self.preamble if self._names_every_number(row)]
        if lettered := [row for row in candidates if Kind.NUMBER not in self.kinds[row[0]]]:
            return self._likeliest(lettered)
        if candidates:
            return self._partly_numbers(candidates[-1])
        if self.preamble and self._could_be_meant(last := self.preamble[-1]):
            raise UsageError(f"row {last[0]} neither names every column nor holds numbers: {CHOOSE}")
        return self._column_numbers()

    def _is_data(self, row: Row) -> bool:
        kinds = self.kinds[row[0]]
        if len(kinds) <= self.numeric[-1] or self._has_known_name(row):
            return False
        held = {kinds[at] for at in self.numeric}
        return Kind.NUMBER in held and not held & {Kind.WORD, Kind.DATE}

    def _names_every_number(self, row: Row) -> bool:
        """An index may go unnamed: first, as pandas and R write it."""
        cells = [cell.strip() for cell in row[1]]
        names = [cells[at] for at in self.numeric if at < len(cells) and cells[at]]
        unnamed_index = self.numeric[0] == 0 and not cells[0] and len(self.numeric) > 1
        return len(names) + unnamed_index == len(self.numeric)

    def _has_known_name(self, row: Row) -> bool:
        """Such as `date` or `stream`. In a column of words, `day` or `week` is only one more of them."""
        line, cells = row
        last = dict(enumerate(self.kinds[self.sample[-1][0]]))
        return any(
            cell.strip().lower() in self.certain_names or (is_known_name(cell) and last.get(at) is not Kind.WORD)
            for at, cell in enumerate(cells)
            if self.kinds[line][at] is Kind.WORD
        )

    def _could_be_meant(self, row: Row) -> bool:
        """As names or as a round, unlike a title, which has one cell."""
        return sum(held is not Kind.EMPTY for held in self.kinds[row[0]]) > 1

    def _likeliest(self, rows: list[Row]) -> Row:
        """Export details hold dates, titles have blank rows below them, and groups and units repeat."""
        signs: list[Callable[[Row], bool]] = [
            lambda row: Kind.DATE not in self.kinds[row[0]],
            lambda row: all(line in self.kinds for line in range(row[0], rows[-1][0])),
            self._has_known_name,
            lambda row: len(set(row[1])) == len(row[1]),
            lambda row: len(row[1]) == self.width,
            lambda row: bool(row[1][0]),
        ]
        for sign in signs:
            rows = [row for row in rows if sign(row)] or rows
        if len(rows) > 1:
            raise UsageError(f"rows {rows[0][0]} and {rows[1][0]} both look like the header: {CHOOSE}")
        return rows[0]

    def _partly_numbers(self, row: Row) -> Row:
        """Names such as 2024 or 0.5, or else a first round with a bad cell."""
        line, cells = row
        words = [at for at in self.numeric if self.kinds[line][at] is not Kind.NUMBER]
        if self._has_known_name(row) or 2 * len(words) > len(self.numeric):
            return row
        where = f"row {line}, column {words[0] + 1}"
        raise UsageError(f"{where}: {quoted(cells[words[0]])} is either a name or a bad cell: {CHOOSE}")

    def _column_numbers(self) -> Row | None:
        """pandas calls columns without names 0, 1, 2."""
        first, *rest = self.sample[len(self.preamble) :]
        indexed = not first[1][0] and bool(rest) and all(cells[0] for _, cells in rest)
        if first[1][indexed:] != [str(at) for at in range(self.width - indexed)] or self.width < 2:
            return None
        if indexed:
            return first
        if len(rest) >= CONVINCING_ROWS and not any("".join(cells).isdigit() for _, cells in rest):
            raise UsageError(f"row {first[0]} could be the names 0, 1, … or a round: {CHOOSE}")
        return None
