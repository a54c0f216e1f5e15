"""A table's rounds as messages. Where results come late, each is a ticket that is settled when it became known."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from heapq import heappop, heappush
from typing import Any, NamedTuple

from msgspec import json

from hedgerow.tables.arranging import Rounds, arranged
from hedgerow.tables.blocks import Block
from hedgerow.tables.reading import Note
from hedgerow.tables.rows import Table
from hedgerow.tables.survey import Survey

RESULTS = {"losses": "losses", "relatives": "relatives", "forecasts": "outcome", "bandit": "loss"}
"""The field that comes late, for each kind of feedback."""

# It writes NaN as null, which marks an absent action.
_encode = json.Encoder().encode


def blocks_of(table: Table, note: Note) -> Iterator[Block]:
    survey, all_rounds = arranged(table, note)
    writer = _Writer(survey)
    schedule = _Schedule(writer) if table.reading.late else None
    for rounds in all_rounds:
        yield schedule.block(rounds) if schedule else PromptBlock(writer, rounds)
    if schedule:
        yield schedule.rest()


class _Writer:
    def __init__(self, survey: Survey) -> None:
        self.table, self._actions = survey.table, survey.actions

    def messages(self, rounds: Rounds) -> list[dict[str, Any]]:
        feedback, values = self.table.columns.feedback, rounds.values.tolist()
        if feedback == "bandit":
            return list(map(self._draw, rounds.streams.tolist(), rounds.named.tolist(), values))
        if rounds.actions:
            values = [dict(zip(rounds.actions, row, strict=True)) for row in values]
        if feedback != "forecasts":
            return [{feedback: row} for row in values]
        return [
            {"forecasts": row} if math.isnan(outcome) else {"forecasts": row, "outcome": outcome}
            for row, outcome in zip(values, rounds.outcomes.tolist(), strict=True)
        ]

    def _draw(self, stream: int, action: int, numbers: list[float]) -> dict[str, Any]:
        """Each lists the actions, so that none depends on another's being accepted."""
        names = self.table.actions.names
        listed = [names[each] for each in self._actions[stream]]
        return {"actions": listed, "action": names[action], "loss": numbers[0], "probability": numbers[1]}


class PromptBlock(Block):
    """A message a round. They are written only if asked for, since an engine can take the arrays themselves."""

    table: Table
    rounds: Rounds

    def __init__(self, writer: _Writer, rounds: Rounds) -> None:
        self._writer, self.table, self.rounds = writer, writer.table, rounds
        self.file, self.bad_rows, self.progress = writer.table.reading.file, rounds.bad_rows, rounds.progress
        self.lines, self.times, self.outcomes, self.opens = rounds.lines, rounds.times, rounds.outcomes, []  # type: ignore[assignment]

    def of(self, rounds: Rounds) -> "PromptBlock":
        return PromptBlock(self._writer, rounds)

    @cached_property
    def keys(self) -> list[bytes | None]:  # type: ignore[override]
        return list(map(self._writer.table.streams.names.__getitem__, self.rounds.streams.tolist()))

    @cached_property
    def values(self) -> list[bytes | None]:  # type: ignore[override]
        return list(map(_encode, self._writer.messages(self.rounds)))


class _Result(NamedTuple):
    known: float
    decision: int
    line: int
    time: float
    outcome: float
    message: dict[str, Any]


class _Schedule:
    """Before a stream's next decision, it settles the tickets whose results are known by then."""

    def __init__(self, writer: _Writer) -> None:
        self._writer, self._table = writer, writer.table
        self._waiting: dict[int, list[_Result]] = defaultdict(list)
        self._decisions: Counter[int] = Counter()

    def block(self, rounds: Rounds) -> Block:
        table, delay = self._table, self._table.reading.delay
        block = Block(
            table.reading.file, bad_rows=rounds.bad_rows, progress=rounds.progress, table=table, rounds=rounds
        )
        field, columns = RESULTS[table.columns.feedback], (rounds.lines, rounds.streams, rounds.outcomes, rounds.last)
        rows = zip(*(each.tolist() for each in (*columns, rounds.times, rounds.issued)), strict=True)
        for message, (line, stream, outcome, last, time, issued) in zip(
            self._writer.messages(rounds), rows, strict=True
        ):
            self._decisions[stream] += 1
            now, known = (self._decisions[stream], self._decisions[stream] + delay + 1) if delay else (issued, time)
            self._settle(block, stream, now)
            if opens := field in message:
                result = {"ticket": f"row {line}", field: message.pop(field)} | _stamp(time)
                heappush(self._waiting[stream], _Result(known, self._decisions[stream], line, time, outcome, result))
                message |= {"ticket": result["ticket"]} | _stamp(time if delay else issued)
                if field in ("losses", "relatives"):
                    message["actions"] = rounds.actions or _positions(result, field)
            self._add(block, stream, line, time, outcome, message, opens)
            if last:
                self._settle(block, stream, math.inf)
        return block

    def rest(self) -> Block:
        block = Block(self._table.reading.file, table=self._table)
        for stream in self._waiting:
            self._settle(block, stream, math.inf)
        return block

    def _settle(self, block: Block, stream: int, now: float) -> None:
        waiting = self._waiting[stream]
        while waiting and waiting[0].known <= now:
            _, _, line, time, outcome, message = heappop(waiting)
            self._add(block, stream, line, time, outcome, message, False)

    def _add(
        self, block: Block, stream: int, line: int, time: float, outcome: float, message: Any, opens: bool
    ) -> None:
        block.keys.append(self._table.streams.names[stream])
        block.values.append(_encode(message))
        block.lines.append(line)
        block.times.append(time)
        block.outcomes.append(outcome)
        block.opens.append(opens)


def _stamp(time: float) -> dict[str, float]:
    return {} if math.isnan(time) else {"time": time}


def _positions(result: dict[str, Any], field: str) -> list[str]:
    """A ticket needs a decision, and only names can open a stream without a round."""
    return [str(position) for position in range(len(result[field]))]
