"""The one loop. It plays messages in their order: on the stream's live learner, and then on each shadow.

A message is all or nothing. If it fails, the live learner's row is copied back, which is the engine's only undo.
"""

import math
from typing import Any

import numpy as np

from hedgerow.engine.kernel.bandit import score_draw, score_simulated
from hedgerow.engine.kernel.forecasts import forecast_loss, score_forecasts
from hedgerow.engine.kernel.losses import score_losses
from hedgerow.engine.kernel.memory import SEQ_BASE, Head, Ledger, Row, head_at, row_at
from hedgerow.engine.kernel.publishing import publish, tally
from hedgerow.engine.kernel.rules import DUPLICATE, NOBODY_PRESENT, OK, RAISED, WRONG_KIND, Rules, rules_at
from hedgerow.engine.kernel.scoring import WORKSPACE_VECTORS, Score, Workspace, fill, unscored, workspace_in
from hedgerow.engine.kernel.stepping import members_of, step
from hedgerow.engine.limits import MAX_MEMBERS
from hedgerow.engine.messages import BANDIT, FORECASTS, LOSSES, NO_FEEDBACK
from hedgerow.sdk import Array, Feedback, compiled
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.vectors import copy, dot
from hedgerow.sdk.views import CELL, address_of, cells_at

# A header gives a stream's address and counts the message's numbers. The loop fills in the last three fields:
# `round` is the one at fault, if the message has several.
HEADER = np.dtype([(name, np.int64) for name in ("stream", "size", "has_seq", "seq", "fault", "round", "last_seq")])

# A result holds the round, then the decision, and then these.
FIGURES = ("loss", "regret", "bound", "instability", "forecast")
_BESIDE_DECISION = 1 + len(FIGURES)


@compiled_apart
def play(headers: Any, numbers: Array, every_round: bool) -> tuple[Array, int, int]:
    """Returns the results of the messages that were accepted, how many were not, and how many shadows failed."""
    size = room = 0
    for header in headers:
        head = head_at(header.stream)
        if not head.rows:
            continue
        live = _live_row(head)
        n = len(live.ledger.decision)
        results = header.size // _stride(int(head.kind), n) if every_round else 1
        size, room = (
            size + results * (_BESIDE_DECISION + len(head.order)),
            max(room, WORKSPACE_VECTORS * n + int(live.size)),
        )
    output, space = np.empty(size), np.empty(room + MAX_MEMBERS)
    # A call of its own keeps these arrays alive while the loop uses views of them.
    written, faults, shadow_failures = _play_all(headers, numbers, every_round, output, space)
    return output[:written], faults, shadow_failures


@compiled_apart
def _play_all(headers: Any, all_numbers: Array, every_round: bool, output: Array, space: Array) -> tuple[int, int, int]:
    read = written = faults = shadow_failures = 0
    output, space = cells_at(output.ctypes.data, len(output)), cells_at(space.ctypes.data, len(space))
    for header in headers:
        head, numbers = head_at(header.stream), cells_at(all_numbers.ctypes.data + CELL * read, header.size)
        read += header.size
        if not head.rows:  # It holds the place of a message that is already answered.
            continue
        seq = float(header.seq // SEQ_BASE), float(header.seq % SEQ_BASE)
        if header.has_seq and seq <= (head.seq_high, head.seq_low):
            header.fault, header.last_seq = DUPLICATE, int(head.seq_high) * SEQ_BASE + int(head.seq_low)
            faults += 1
            continue

        row = _live_row(head)
        live, backup = cells_at(address_of(row), int(row.size)), space[len(space) - int(row.size) :]
        copy(live, backup)
        for learner in range(int(head.rows)):
            if not row.failed:
                results = output[:0] if learner else output[written:]
                fault, at, size = _play_rounds(head, row, numbers, every_round, space, results)
                if fault and not learner:
                    header.fault, header.round = fault, at
                    break
                row.failed, shadow_failures, written = fault, shadow_failures + (fault != OK), written + size
            row = row_at(address_of(row) + CELL * int(row.size))
        if header.fault:
            copy(backup, live)
            faults += 1
            continue
        head.relisted = False
        if header.has_seq:
            head.seq_high, head.seq_low = seq
    return written, faults, shadow_failures


@compiled
def _play_rounds(
    head: Head, row: Row, numbers: Array, every_round: bool, space: Array, results: Array
) -> tuple[int, int, int]:
    """One message on one row. Returns the fault, which of several rounds had it, and the size of the results."""
    rules, ledger, order = rules_at(int(row.rules)), row.ledger, head.order
    kind, n = int(head.kind) if len(numbers) else NO_FEEDBACK, len(ledger.decision)
    if not int(rules.kinds) >> kind & 1:
        return WRONG_KIND, 0, 0
    stride, written = _stride(kind, n), 0
    count = 1 if len(numbers) <= stride else len(numbers) // stride
    for index in range(count):
        given = numbers[index * stride : (index + 1) * stride]
        work = workspace_in(space, n, kind == FORECASTS, head.relisted > 0 and not index)
        if len(work.listed):
            work.listed[:] = 0.0
            for column in order:
                work.listed[int(column)] = 1.0
        question = kind == FORECASTS and math.isnan(given[-1])
        played = kind != NO_FEEDBACK and not question
        score = _learn(rules, row, kind, given, work) if played else unscored(OK)
        fault, forecast = score.fault or publish(rules, row, work, played), score.forecast
        if question and not fault:
            forecast = fill(ledger, given[:-1], work)
            fault = NOBODY_PRESENT if math.isnan(forecast) else OK
        if fault:
            return fault, index + 1 if count > 1 else 0, 0
        if played:
            _look_ahead(rules, ledger, kind, work)
        if every_round or index == count - 1:
            tally(rules, ledger)
            if len(results):
                written += _report(ledger, order, score.paid, forecast, results[written:])
    return OK, 0, written


@compiled
def _learn(rules: Rules, row: Row, kind: int, numbers: Array, work: Workspace) -> Score:
    """Charge the standing decision, and only then let the learner see the round."""
    ledger = row.ledger
    if kind == LOSSES:
        score = score_losses(rules, ledger, numbers, work)
    elif kind == FORECASTS:
        score = score_forecasts(rules, ledger, numbers, work)
    elif kind == BANDIT:
        score = score_draw(rules, ledger, numbers, work)
    else:
        score = score_simulated(rules, ledger, numbers, work)
    if score.fault:
        return score

    decision, decision_sum = ledger.decision, ledger.decision_sum
    for i in range(len(decision)):
        decision_sum[i] += decision[i]
    ledger.rounds += 1
    ledger.total_loss += score.paid
    if ledger.adjusted:
        # The learner's theorem is about its own point; what ours paid beyond that goes on top.
        ledger.carried += max(score.price - dot(ledger.own_decision, work.loss), 0.0)

    own_loss = work.loss if kind == LOSSES else work.own_loss
    action, probability, awake = score.action, score.probability, ledger.awake
    points, n = members_of(rules, row), len(decision)
    members = work.members[: len(points) // n if kind in (LOSSES, FORECASTS) else 0]
    for k in range(len(members)):
        members[k] = dot(points[k * n : (k + 1) * n], work.loss if kind == LOSSES else work.errors)
    feedback = Feedback(
        work.loss, own_loss, work.errors, action, probability, awake, score.price, work.sent, members, 0
    )
    ledger.learner_bound, raised = step(rules, row, feedback)
    return unscored(RAISED) if raised else score


@compiled
def _look_ahead(rules: Rules, ledger: Ledger, kind: int, work: Workspace) -> None:
    """Price the round again at the decision that followed it. Scoring has subtracted the first price."""
    if kind == FORECASTS:
        ledger.lookahead += forecast_loss(rules, dot(ledger.decision, work.errors))
    else:
        ledger.lookahead += dot(ledger.decision, work.loss if kind == LOSSES else work.estimate)


@compiled
def _report(ledger: Ledger, order: Array, paid: float, forecast: float, result: Array) -> int:
    decision, n = ledger.decision, len(order)
    result[0] = ledger.rounds + 1
    for i in range(n):
        result[1 + i] = decision[np.uint64(np.int64(order[i]))]
    for i, figure in enumerate((paid, ledger.regret, ledger.bound, ledger.instability, forecast)):
        result[1 + n + i] = figure
    return _BESIDE_DECISION + n


@compiled
def _stride(kind: int, n: int) -> int:
    """How many numbers a round has."""
    return n if kind == LOSSES else 3 if kind == BANDIT else n + 1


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
