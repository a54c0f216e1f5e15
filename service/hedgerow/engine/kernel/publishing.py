"""From the learner's own point to the published decision, its regret and its bound."""

import math

import numpy as np

from hedgerow.engine.kernel.memory import Ledger, Row
from hedgerow.engine.kernel.rules import INFEASIBLE, NO_ROOM, NOT_A_SIMPLEX, OK, Rules, domain_of
from hedgerow.engine.kernel.scoring import Workspace
from hedgerow.sdk import Array, compiled
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.domains import SIMPLEX, TOLERANCE, Domain, cheapest, contains, distance, is_empty
from hedgerow.sdk.leader import fit
from hedgerow.sdk.vectors import copy, dot, exp, total
from hedgerow.sdk.views import address_of, cells_at


@compiled
def publish(rules: Rules, row: Row, work: Workspace, played: bool) -> int:
    """Make the next decision. Returns the fault, if there is one."""
    ledger, domain, listed = row.ledger, domain_of(rules), work.listed
    decision, own, awake = ledger.decision, ledger.own_decision, ledger.awake
    inside = contains(domain, own, 0.0)
    if not (inside or contains(Domain(SIMPLEX, 0.0, 1.0) if domain.shape == SIMPLEX else domain, own, TOLERANCE)):
        return INFEASIBLE
    if len(listed):
        ledger.asleep = len(listed) - total(listed)
        if ledger.asleep and domain.shape != SIMPLEX:
            return NOT_A_SIMPLEX
        if is_empty(domain, int(total(listed))):
            return NO_ROOM

    ledger.adjusted = not inside or ledger.asleep > 0 or rules.max_move < math.inf
    present, target = listed if len(listed) else awake, work.target if ledger.adjusted else own
    if ledger.adjusted:
        copy(own, target)
        if ledger.asleep and dot(own, present) < 1e-200:
            _rank_the_awake(rules, row, present, target)
        _confine(domain, target, present)
    if rules.max_move < math.inf:
        start = decision.copy()
        if len(listed) and domain.shape == SIMPLEX:
            _exchange_members(start, target, awake, listed)
        _confine(domain, start, present)
        _hold_back(domain, start, target, rules.max_move if played else 0.0, work.scratch)

    ledger.instability += distance(domain, decision, target, work.scratch)
    copy(target, decision)
    copy(listed, awake)
    return OK


@compiled
def tally(rules: Rules, ledger: Ledger) -> None:
    """Bring regret and its bound up to date."""
    paid = 0.0 if rules.domain == SIMPLEX else ledger.total_loss
    ledger.regret = paid - cheapest(domain_of(rules), ledger.excess_loss)
    bound = ledger.carried + ledger.credit + ledger.learner_bound
    ledger.bound = bound if rules.proves_bound and math.isfinite(bound) else math.nan
    ledger.over_bound = ledger.regret > ledger.bound + TOLERANCE * (ledger.scale + abs(ledger.bound))


@compiled_apart
def _rank_the_awake(rules: Rules, row: Row, awake: Array, weights: Array) -> None:
    """The sleepers hold all the probability. Weigh the others by their log-weights, or else follow their leader."""
    cells, n, at = cells_at(address_of(row), int(row.size)), len(awake), int(rules.log_weights)
    start = min(max(at + int(cells[at] + rules.log_weights_row * n), 0), len(cells) - n)
    logs = cells[start : start + n] if at else row.ledger.excess_loss
    sign, best = 1 if rules.log_weights else -1, -math.inf
    for i in range(len(awake)):
        best = max(best, sign * logs[i]) if awake[i] else best
    for i in range(len(awake)):
        behind = best - sign * logs[i] if awake[i] else math.inf
        weights[i] = exp(-behind) if sign > 0 else behind <= 1e-13 * row.ledger.scale


@compiled_apart
def _confine(domain: Domain, x: Array, awake: Array) -> None:
    """Give sleepers nothing, and keep the others within K."""
    if total(awake) == len(x):
        fit(domain, x)
        return
    mass, count = dot(x, awake), 0
    shares = np.empty(int(total(awake)))
    for i in range(len(x)):
        if awake[i]:
            shares[count] = x[i] / mass if mass > 0 else 1 / len(shares)
            count += 1
    fit(domain, shares)
    for i in range(len(x) - 1, -1, -1):
        count -= int(awake[i])
        x[i] = shares[count] if awake[i] else 0.0


@compiled_apart
def _exchange_members(x: Array, target: Array, awake: Array, listed: Array) -> None:
    """Entering and leaving are exempt from max_move; shifts among those who stay are not."""
    staying, room = dot(x, listed), dot(target, awake)
    for i in range(len(x)):
        x[i] = x[i] / staying * room if awake[i] and listed[i] and staying > 0 else target[i]


@compiled_apart
def _hold_back(domain: Domain, start: Array, target: Array, limit: float, scratch: Array) -> None:
    way = distance(domain, start, target, scratch)
    if way > limit:
        for i in range(len(start)):
            target[i] = start[i] + (target[i] - start[i]) * (limit / way)
