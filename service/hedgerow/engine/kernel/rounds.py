"""One message on one row: score, charge, step and publish, for each of its rounds."""

import math
from typing import NamedTuple

import numpy as np

from hedgerow.engine.kernel.bandit import score_draw, score_simulated
from hedgerow.engine.kernel.forecasts import forecast_loss, score_forecasts
from hedgerow.engine.kernel.late import issue, score_ticket
from hedgerow.engine.kernel.losses import score_losses
from hedgerow.engine.kernel.memory import Head, Ledger, Row, Ticket
from hedgerow.engine.kernel.pending import ISSUED, RESULT
from hedgerow.engine.kernel.portfolio import rebalance, score_relatives
from hedgerow.engine.kernel.publishing import publish, tally
from hedgerow.engine.kernel.rules import NOBODY_PRESENT, OK, RAISED, WRONG_KIND, Rules, rules_at
from hedgerow.engine.kernel.scoring import Score, Workspace, fill, standing, unscored, workspace_in, workspace_size
from hedgerow.engine.kernel.stepping import judge_members, member_count, step
from hedgerow.engine.messages import BANDIT, FORECASTS, LOSSES, NO_FEEDBACK
from hedgerow.sdk import Array, Feedback, compiled
from hedgerow.sdk.vectors import copy, dot

# A result holds the round, then the decision, and then these.
FIGURES = ("loss", "regret", "bound", "instability", "forecast")
BESIDE_DECISION = 1 + len(FIGURES)


class Unpacked(NamedTuple):
    """A message, as the rows see it."""

    numbers: Array
    ticket: Ticket
    brings: int
    """To the ticket, or 0 if there is none."""
    portfolio: bool
    every_round: bool
    """Whether each round gets a result."""


@compiled
def play_rounds(head: Head, row: Row, message: Unpacked, space: Array, results: Array) -> tuple[int, int, int]:
    """Returns the fault, which of several rounds had it, and the size of the results."""
    numbers, ticket, brings, portfolio, every_round = message
    rules, ledger, order = rules_at(int(row.rules)), row.ledger, head.order
    kind, n = int(head.kind) if len(numbers) or brings else NO_FEEDBACK, len(ledger.decision)
    if not int(rules.kinds) >> kind & 1:
        return WRONG_KIND, 0, 0
    stride, written = len(numbers) if brings else stride_of(kind, n), 0
    count = 1 if len(numbers) <= stride else len(numbers) // stride
    for index in range(count):
        given = numbers[index * stride : (index + 1) * stride]
        work = workspace_in(space, n, kind == FORECASTS, head.relisted > 0 and not index, portfolio)
        if len(work.listed):
            work.listed[:] = 0.0
            for column in order:
                work.listed[int(column)] = 1.0
        question = kind == FORECASTS and brings != RESULT and math.isnan(given[-1])
        played = brings == RESULT and ticket.status == ISSUED if brings else kind != NO_FEEDBACK and not question
        score = _learn(rules, row, kind, given, ticket, brings, work, space) if played else unscored(OK)
        fault, forecast = score.fault or publish(rules, row, work, played), score.forecast
        if question and not fault:
            forecast = fill(standing(ledger), given[:-1], work)
            fault = NOBODY_PRESENT if math.isnan(forecast) else OK
        if fault:
            return fault, index + 1 if count > 1 else 0, 0
        if played:
            _look_ahead(rules, ledger, kind, score.outcome, work)
        elif brings == ISSUED:
            issue(rules, row, kind, ticket, given, order, forecast, work)
        if every_round or index == count - 1:
            tally(rules, ledger)
            if len(results):
                written += report(ledger, order, rules.sign * score.paid + 0.0, forecast, results[written:])
    return OK, 0, written


@compiled
def _learn(
    rules: Rules, row: Row, kind: int, numbers: Array, ticket: Ticket, brings: int, work: Workspace, space: Array
) -> Score:
    """Charge the decision that was used, and only then let the learner see the round."""
    ledger, used, delay = row.ledger, row.ledger.decision, 0
    if brings:
        score = score_ticket(rules, row, kind, ticket, numbers, work, space[workspace_size(len(used)) :])
        used, delay = work.target, max(int(ledger.rounds - ticket.round), 0)
    elif len(work.relatives):
        score = score_relatives(rules, standing(ledger), numbers, work)
    elif kind == LOSSES:
        score = score_losses(rules, standing(ledger), numbers, work)
    elif kind == FORECASTS:
        score = score_forecasts(rules, standing(ledger), numbers, work)
    elif kind == BANDIT:
        score = score_draw(rules, ledger, numbers, used[int(numbers[0])], work)
    else:
        score = score_simulated(rules, ledger, numbers, work)
    if score.fault:
        return score
    _charge(ledger, score, used, work)
    if kind == BANDIT and score.action < 0:  # Its action was removed while the result was on its way.
        return score

    members = work.members[: member_count(rules, row, kind) if brings else judge_members(rules, row, kind, work)]
    feedback = Feedback(
        loss=work.loss,
        own_loss=work.loss if kind == LOSSES and not len(work.relatives) else work.own_loss,
        errors=work.errors,
        action=score.action,
        probability=score.probability,
        awake=ledger.awake,
        paid=score.price,
        sent=work.sent,
        members=members,
        delay=delay,
        relatives=work.relatives,
    )
    ledger.learner_bound, raised = step(rules, row, feedback)
    return unscored(RAISED) if raised else score


@compiled
def _charge(ledger: Ledger, score: Score, used: Array, work: Workspace) -> None:
    decision_sum, excess_loss, excess = ledger.decision_sum, ledger.excess_loss, work.excess
    for i in range(len(used)):
        decision_sum[i] += used[i]
        excess_loss[i] += excess[i]
    if len(work.relatives):
        copy(ledger.decision, work.estimate)
    ledger.rounds += 1
    ledger.total_loss += score.paid
    ledger.squared_error += score.error * score.error
    ledger.scale += score.size
    ledger.lookahead -= score.counted
    if ledger.adjusted:
        # The learner's theorem is about its own point; what ours paid beyond that goes on top.
        ledger.carried += max(score.price - dot(ledger.own_decision, work.loss), 0.0)


@compiled
def _look_ahead(rules: Rules, ledger: Ledger, kind: int, outcome: float, work: Workspace) -> None:
    """Price the round again at the decision that followed it."""
    if kind == FORECASTS:
        ledger.lookahead += forecast_loss(rules, dot(ledger.decision, work.errors), outcome)
    elif len(work.relatives):
        ledger.lookahead -= math.log(dot(ledger.decision, work.relatives))
        rebalance(ledger, work.estimate, work.relatives)
    else:
        ledger.lookahead += dot(ledger.decision, work.loss if kind == LOSSES else work.estimate)


@compiled
def report(ledger: Ledger, order: Array, paid: float, forecast: float, result: Array) -> int:
    decision, n = ledger.decision, len(order)
    result[0] = ledger.rounds + 1
    for i in range(n):
        result[1 + i] = decision[np.uint64(np.int64(order[i]))]
    for i, figure in enumerate((paid, ledger.regret, ledger.bound, ledger.instability, forecast)):
        result[1 + n + i] = figure
    return BESIDE_DECISION + n


@compiled
def stride_of(kind: int, n: int) -> int:
    """How many numbers a round has."""
    return n if kind == LOSSES else 3 if kind == BANDIT else n + 1
