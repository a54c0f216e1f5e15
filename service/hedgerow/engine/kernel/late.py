"""Late feedback: what a ticket keeps of each learner, and the scoring of its result.

The ledger is charged with the decision that was issued, while the learner is taught at the one that stands now.
The difference between the two is the price of delay, and is added to the bound (Joulani, György and Szepesvári 2013).
"""

import math

from hedgerow.engine.kernel.bandit import DRAW_LOSS, score_draw
from hedgerow.engine.kernel.forecasts import score_forecasts
from hedgerow.engine.kernel.losses import score_losses
from hedgerow.engine.kernel.memory import Ledger, Row, Ticket, layout_at
from hedgerow.engine.kernel.portfolio import score_relatives
from hedgerow.engine.kernel.rules import NOBODY_PRESENT, OK, Rules
from hedgerow.engine.kernel.scoring import Issued, Score, Workspace, standing, workspace_in, workspace_size
from hedgerow.engine.kernel.stepping import judge_members, members_of
from hedgerow.engine.messages import BANDIT, FORECASTS, LOSSES
from hedgerow.sdk import Array, compiled
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.domains import SIMPLEX
from hedgerow.sdk.vectors import copy, dot

# The columns of a layout's `issuers`.
SPEC, IDENTITY, START, MEMBERS = range(4)


@compiled_apart
def issue(
    rules: Rules, row: Row, kind: int, ticket: Ticket, numbers: Array, order: Array, forecast: float, work: Workspace
) -> None:
    """Keep the row's standing decision and what its members issue, for the awake actions in their `order`.

    A draw keeps only its own action's probability.
    """
    ledger, issuers = row.ledger, layout_at(int(ticket.layout)).issuers
    columns, own, n = numbers[:1] if kind == BANDIT else order, _issuer(rules, issuers), len(ledger.decision)
    # The live learner goes first, and stands in for any shadow that fails.
    for issuer in range(own, len(issuers) if rules.live else own + 1):
        _gather(ledger.decision, columns, ticket.issued[int(issuers[issuer, START]) :])
    ticket.round = ledger.rounds
    if kind == BANDIT:
        copy(numbers, ticket.sent)
    elif kind == FORECASTS:
        _gather(numbers, order, ticket.sent)
        for i in range(n):
            work.scratch[i] = work.sent[i] - forecast

    points, kept = members_of(rules, row), ticket.issued[int(issuers[own, START]) + len(columns) :]
    for k in range(int(issuers[own, MEMBERS])):
        if kind == FORECASTS:
            kept[k] = dot(points[k * n : (k + 1) * n], work.scratch)
        else:
            _gather(points[k * n : (k + 1) * n], order, kept[k * len(order) :])


@compiled
def _gather(source: Array, columns: Array, target: Array) -> None:
    for i in range(len(columns)):
        target[i] = source[int(columns[i])]


@compiled
def spare_size(ticket: Ticket, n: int) -> int:
    """How much room `score_ticket` needs."""
    width = int(layout_at(int(ticket.layout)).width)
    return workspace_size(width) + 2 * width + n + 2


@compiled_apart
def score_ticket(
    rules: Rules, row: Row, kind: int, ticket: Ticket, numbers: Array, work: Workspace, spare: Array
) -> Score:
    """The numbers are the result: the losses in the ticket's columns, an outcome, or a draw's loss.

    If the stream's columns are no longer the ticket's, the ticket's column for each follows, or NaN.
    The decision that is charged is left in `work.target`.
    """
    ledger, layout = row.ledger, layout_at(int(ticket.layout))
    width, n = int(layout.width), len(ledger.decision)
    kept = ticket.issued[int(layout.issuers[_issuer(rules, layout.issuers), START]) :]
    if kind == BANDIT:
        copy(ticket.sent, spare)
        spare[DRAW_LOSS] = numbers[0]
        copy(ledger.decision, work.target)
        return score_draw(rules, ledger, spare, kept[0], work)

    then = workspace_in(spare, width, kind == FORECASTS, False, len(work.relatives) > 0)
    rest = spare[workspace_size(width) :]
    awake, given, now = rest[:width], rest[width : 2 * width + 1], rest[2 * width + 1 : 2 * width + n + 2]
    decision, columns = kept[:width], numbers[width if kind == LOSSES else 1 :]
    awake[:], given[width], now[n] = 1.0, numbers[0], numbers[0]
    copy(numbers[:width] if kind == LOSSES else ticket.sent, given)
    charged = _score(rules, kind, Issued(decision, awake, 0.0), given, then)
    if charged.fault:
        return charged

    for i in range(n):
        column = _column(columns, i)
        now[i] = given[column] if column >= 0 else math.nan
    taught = _score(rules, kind, standing(ledger), now, work)
    if taught.fault == NOBODY_PRESENT:  # Those who took part have all left, so the others tie.
        now[:n] = charged.forecast
        if math.isnan(charged.forecast):
            now[:n] = min(max(rules.sign * charged.paid, rules.least_loss), rules.most_loss)
        taught = _score(rules, kind, standing(ledger), now, work)
    if taught.fault:
        return taught

    price = -math.inf
    for i in range(n):
        column = _column(columns, i)
        excess, work.target[i] = (then.excess[column], decision[column]) if column >= 0 else (0.0, 0.0)
        price, work.excess[i] = max(price, work.excess[i] - excess), excess
    dearer = charged.paid - taught.paid
    _carry(ledger, price if rules.domain == SIMPLEX else dearer)
    _recall_members(rules, row, kind, ticket, columns, taught.price if kind == LOSSES else charged.error, work)
    counted, size = taught.counted + dearer, max(charged.size, taught.size)
    return Score(
        OK, charged.paid, taught.price, counted, size, charged.forecast, charged.error, charged.outcome, -1, 1.0
    )


@compiled_apart
def _score(rules: Rules, kind: int, issued: Issued, numbers: Array, work: Workspace) -> Score:
    if len(work.relatives):
        return score_relatives(rules, issued, numbers[:-1], work)
    if kind == LOSSES:
        return score_losses(rules, issued, numbers[:-1], work)
    return score_forecasts(rules, issued, numbers, work)


@compiled
def _column(columns: Array, i: int) -> int:
    return i if not len(columns) else -1 if math.isnan(columns[i]) else int(columns[i])


@compiled
def _carry(ledger: Ledger, price: float) -> None:
    """Delay may also pay. That is a credit, in which an action that joins later has no share."""
    ledger.carried += max(price, 0.0)
    ledger.credit += min(price, 0.0)


@compiled
def _issuer(rules: Rules, issuers: Array) -> int:
    """A shadow that is newer than the ticket goes on from the live learner's ledger, and so from its decision."""
    alike = 0
    for issuer in range(1, 0 if rules.live else len(issuers)):
        if issuers[issuer, SPEC] == rules.spec:
            return issuer
        if issuers[issuer, IDENTITY] == rules.identity:
            alike = issuer
    return alike


@compiled
def _recall_members(
    rules: Rules, row: Row, kind: int, ticket: Ticket, columns: Array, level: float, work: Workspace
) -> None:
    """Judge the members by what they issued, or as they stand if another learner issued the ticket.

    The ticket gives each one's distance from `level`: the standing decision's price, or the issued forecast's error.
    """
    count, width = judge_members(rules, row, kind, work), int(layout_at(int(ticket.layout)).width)
    kept, members, loss = _members_kept(rules, ticket, count), work.members, work.loss
    for k in range(count if len(kept) else 0):
        if kind == FORECASTS:
            members[k] = level + kept[k]
        elif not len(columns):
            members[k] = dot(kept[k * width : (k + 1) * width], loss)
        else:
            members[k] = level
            for i in range(len(columns)):
                column = _column(columns, i)
                members[k] += kept[k * width + column] * (loss[i] - level) if column >= 0 else 0.0


@compiled
def _members_kept(rules: Rules, ticket: Ticket, count: int) -> Array:
    """From this learner's own part, or else from that of one which learned the same. Empty if there is none."""
    layout = layout_at(int(ticket.layout))
    issuers, own = layout.issuers, _issuer(rules, layout.issuers)
    for turn in range(len(issuers) if count else 0):
        issuer = issuers[(own + turn) % len(issuers)]
        kept = ticket.issued[int(issuer[START] + layout.width) :]
        if issuer[IDENTITY] == rules.identity and issuer[MEMBERS] == count and not math.isnan(kept[0]):
            return kept
    return ticket.issued[:0]
