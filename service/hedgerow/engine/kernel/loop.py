"""The one loop. It plays messages in their order: on the stream's live learner, and then on each shadow.

A message is all or nothing. If it fails, the live learner's row is copied back, which is the engine's only undo.
Tickets open, close and expire only once it has succeeded.
"""

import math
from typing import Any

import numpy as np

from hedgerow.engine.kernel.bandit import DRAW_LOSS
from hedgerow.engine.kernel.late import spare_size
from hedgerow.engine.kernel.memory import SEQ_BASE, Head, Quota, Row, head_at, quota_at, row_at, ticket_at
from hedgerow.engine.kernel.pending import ISSUED, RESULT, advance, close_ticket, latest, open_ticket, refusal, restart
from hedgerow.engine.kernel.publishing import tally
from hedgerow.engine.kernel.rounds import BESIDE_DECISION, FIGURES, Unpacked, play_rounds, report, stride_of
from hedgerow.engine.kernel.rules import BAD_TIME, DUPLICATE, OK, PUBLISHED_BEFORE, rules_at
from hedgerow.engine.kernel.scoring import workspace_size
from hedgerow.engine.messages import BANDIT
from hedgerow.sdk import Array, compiled
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.vectors import copy
from hedgerow.sdk.views import CELL, address_of, cells_at

# A header gives a stream's address and counts the message's numbers. It may give a ticket's address, with what the
# message `brings` to it. The loop fills in the last four integers: `round` is the one at fault, if there are several.
# `time` is read only under `wait`, and is NaN for none and infinite if it cannot be read.
_INTEGERS = (
    *("stream", "size", "portfolio", "ticket", "brings", "has_seq", "seq", "file", "file_seq"),
    *("fault", "round", "last_seq", "shadow_failures"),
)
HEADER = np.dtype([*((name, np.int64) for name in _INTEGERS), ("time", np.float64)])

_FIGURES = len(FIGURES)


@compiled_apart
def play(headers: Any, numbers: Array, every_round: bool, quota: int) -> tuple[Array, bool, Array]:
    """Returns the accepted messages' results, whether anything failed, and the tickets that time has changed."""
    size = room = 0
    for header in headers:
        head = head_at(header.stream)
        if not head.rows:
            continue
        live = _live_row(head)
        n = len(live.ledger.decision)
        results = header.size // stride_of(int(head.kind), n) if every_round else 1
        size += results * (BESIDE_DECISION + len(head.order))
        spare = spare_size(ticket_at(header.ticket), n) if header.ticket else stride_of(BANDIT, n)
        room = max(room, workspace_size(n) + spare + int(live.size))
    output, space, aged = np.empty(size), np.empty(room), [0.0]
    # A call of its own keeps these arrays alive while the loop uses views of them.
    written, failed = _play_all(headers, numbers, every_round, quota_at(quota), output, space, aged)
    return output[:written], failed, np.array(aged)[1:]


@compiled_apart
def _play_all(
    headers: Any, all_numbers: Array, every_round: bool, quota: Quota, output: Array, space: Array, aged: list[float]
) -> tuple[int, bool]:
    read = written = failed = 0
    output, space = cells_at(output.ctypes.data, len(output)), cells_at(space.ctypes.data, len(space))
    for header in headers:
        head, numbers = head_at(header.stream), cells_at(all_numbers.ctypes.data + CELL * read, header.size)
        read += header.size
        if not head.rows:  # It holds the place of a message that is already answered.
            continue
        rules, pending, ticket = rules_at(int(_live_row(head).rules)), head.pending, ticket_at(header.ticket)
        seq, brings = (float(header.seq // SEQ_BASE), float(header.seq % SEQ_BASE)), header.brings
        time = header.time if rules.wait else math.nan
        if header.has_seq and seq <= (head.seq_high, head.seq_low):
            header.fault, header.last_seq = DUPLICATE, int(head.seq_high) * SEQ_BASE + int(head.seq_low)
        elif header.file and _was_published(head.files, header.file, header.file_seq):
            header.fault = PUBLISHED_BEFORE
        elif brings:
            header.fault = refusal(rules, pending, quota, int(head.kind), ticket, brings, numbers, time)
        if math.isinf(time) and not header.fault:
            header.fault = BAD_TIME
        if header.fault:
            failed = 1
            continue

        if brings == ISSUED and ticket.status == RESULT:  # Its loss came first, so the draw is an ordinary round.
            numbers[DRAW_LOSS], brings = ticket.sent[DRAW_LOSS], 0
        message, results = Unpacked(numbers, ticket, brings, header.portfolio > 0, every_round), output[written:]
        fault, header.round, size = _play_rows(header, head, message, space, results)
        header.fault, written, failed = fault, written + size, failed | fault | header.shadow_failures
        if fault:
            continue
        if header.has_seq:
            head.seq_high, head.seq_low = seq
        if header.file:
            _note_published(head.files, header.file, header.file_seq)
        opens = header.brings and not ticket.status
        if header.brings and not opens:
            close_ticket(pending, quota, ticket)
        start = latest(pending, time) if rules.wait else math.nan
        if not math.isnan(time):
            now, start = advance(pending, time)
            _expire(header, head, quota, now, start, space, results[:size], aged)
            failed |= header.shadow_failures
        if opens:
            if brings == RESULT:
                ticket.sent[DRAW_LOSS] = numbers[0]
            open_ticket(pending, quota, ticket, brings, start)
    return written, failed != 0


@compiled_apart
def _play_rows(header: Any, head: Head, message: Unpacked, space: Array, results: Array) -> tuple[int, int, int]:
    """Returns as `play_rounds` does for the live learner."""
    row, written = _live_row(head), 0
    live, backup = cells_at(address_of(row), int(row.size)), space[len(space) - int(row.size) :]
    space = space[: len(space) - len(backup)]
    copy(live, backup)
    for learner in range(int(head.rows)):
        if not row.failed:
            own = results[:0] if learner else results
            fault, at, size = play_rounds(head, row, message, space, own)
            if fault and not learner:
                copy(backup, live)
                return fault, at, 0
            row.failed, written = fault, written + size
            header.shadow_failures += fault != OK
        row = row_at(address_of(row) + CELL * int(row.size))
    head.relisted = False
    return OK, 0, written


@compiled_apart
def _expire(
    header: Any, head: Head, quota: Quota, now: float, start: float, space: Array, result: Array, aged: list[float]
) -> None:
    """End the tickets that have waited too long, and bring the message's result up to date with what that taught."""
    live, pending = _live_row(head), head.pending
    rules = rules_at(int(live.rules))
    while pending.oldest and not math.isnan(now):
        ticket = ticket_at(int(pending.oldest))
        if now - rules.wait <= ticket.time <= start + rules.wait:
            break
        aged.append(pending.oldest)
        if not ticket.time < now:  # It has no time, or a wild one.
            restart(pending, ticket, start)
            continue
        if head.kind == BANDIT and ticket.status == ISSUED and len(rules.default_loss):
            miss = Unpacked(rules.default_loss, ticket, RESULT, False, False)
            _play_rows(header, head, miss, space, result[:0])
            report(live.ledger, head.order, result[-_FIGURES], result[-1], result)
        close_ticket(pending, quota, ticket)
        pending.expired += 1
        quota.expired += 1


@compiled
def _was_published(files: Array, file: int, seq: int) -> bool:
    found = False
    for i in range(len(files)):
        found |= files[i, 0] == file and files[i, 1] >= seq
    return found


@compiled
def _note_published(files: Array, file: int, seq: int) -> None:
    """The file goes first, and the others move back into its place, or off the end."""
    moving = float(file), float(seq)
    for i in range(len(files)):
        moving, files[i, 0], files[i, 1] = (files[i, 0], files[i, 1]), moving[0], moving[1]
        if moving[0] == file:
            break


@compiled
def _live_row(head: Head) -> Row:
    return row_at(address_of(head) + CELL * int(head.size))  # type: ignore[no-any-return]


@compiled_apart
def tally_row(cells: Array) -> None:
    row = row_at(cells.ctypes.data)
    tally(rules_at(int(row.rules)), row.ledger)


@compiled_apart
def copy_runs(runs: Any, source: Array, target: Array, back: bool) -> None:
    """Each run is a start in the source, a start in the target and a length; or if `back`, the other way round."""
    for run in runs:
        start, to = (run[1], run[0]) if back else (run[0], run[1])
        copy(source[start : start + run[2]], target[to:])
