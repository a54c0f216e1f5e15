"""Making a learner's row: when a stream opens, when its actions change, and when another learner takes it over."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from hedgerow.engine.kernel.memory import Ledger, Row
from hedgerow.engine.learners.configured import Configured, fixed_coordinates, no_room
from hedgerow.engine.messages import Reason
from hedgerow.engine.rejected import Rejected
from hedgerow.sdk import Array, Learner
from hedgerow.sdk.domains import SIMPLEX, cheapest, distance, is_empty
from hedgerow.sdk.leader import fit

# A takeover starts this much of the way to uniform, so that no action is shut out for ever.
FRESH_SHARE = 0.01


@lru_cache(maxsize=64)
def opening(configured: Configured, n: int) -> Array:
    if (prior := configured.learner.prior) and len(prior) != n:
        raise Rejected(Reason.ACTIONS, f"the learner's prior is for {len(prior)} actions, not {n}")
    return blank(configured, n)


def blank(configured: Configured, n: int) -> Array:
    first = _first(configured.learner, n)
    ledger = Ledger(first, first, np.zeros(n), np.zeros(n), np.ones(n), configured.learner.feasible.shape)
    ledger.sign = -1.0 if configured.learner.maximize else 1.0
    return configured.row(ledger, configured.start(first))


def regrouped(configured: Configured, row: Array, kept: Sequence[int], n: int) -> Array:
    """Keep the columns `kept`, and add newcomers up to n. They sleep until the next decision is published."""
    learner, stay = configured.learner, len(kept)
    if learner.feasible.shape != SIMPLEX:
        raise fixed_coordinates(learner)
    with configured.blamed():  # Making its state may run a plugin's code.
        old: Row = configured.row_schema.unflatten(row)
    ledger, before = old.ledger, len(old.ledger.decision)
    columns: Any = slice(stay) if stay == before else np.array(kept, int)
    if stay < before:
        ledger.instability += np.delete(ledger.decision, columns).sum() / 2
    for name, value in vars(ledger).items():
        if isinstance(value, np.ndarray):
            setattr(ledger, name, np.concatenate([value[columns], np.zeros(n - stay)]))
    ledger.asleep, ledger.adjusted = n - ledger.awake.sum(), True
    if n > stay:
        ledger.credit = 0.0

    ledger.own_decision[stay:] = ledger.own_decision[:stay].sum() / max(stay, 1)
    own = ledger.own_decision = _feasible(learner, ledger.own_decision)
    state = configured.start(own)
    if ledger.rounds or learner.prior:
        # An axis has an entry an action if its length follows their number, which takes two numbers to tell.
        other, m = (old.state, before) if before != n else (configured.start(np.full(n + 1, 1 / (n + 1))), n + 1)
        fresh, others = configured.schema.values(state), configured.schema.values(other)
        values = _moved(configured.schema.values(old.state), fresh, others, (m, n), columns) if stay else None
        with configured.blamed():
            if values is None:
                new, holds = learner.take_over(_first(learner, n), own.copy()), False
            else:
                holds = bool(learner.regroup(new := configured.schema.build(values), stay, own))
            state = configured.conforming(new, state)
        if not holds:
            ledger.carried = math.nan
    return configured.row(ledger, state)


def _moved(
    old: list[Any], fresh: list[Any], other: list[Any], sizes: tuple[int, int], columns: Any
) -> list[Any] | None:
    """The fresh values, with all that the old knew of those who stay. None if some other length has changed too."""
    for index, (was, now, probe) in enumerate(zip(old, fresh, other, strict=True)):
        if not isinstance(now, np.ndarray):
            fresh[index] = was
            continue
        part = now
        for axis, lengths in enumerate(zip(probe.shape, now.shape, strict=True)):
            if lengths == sizes:
                was = was[(slice(None),) * axis + (columns,)]
                part = part[(slice(None),) * axis + (slice(was.shape[axis]),)]
        if part.shape != was.shape:
            return None
        part[...] = was
    return fresh


def taken_over(configured: Configured, ledger: Ledger) -> Array:
    """The ledger goes on, and the learner starts afresh from near the standing decision."""
    learner, decision, awake = configured.learner, ledger.decision, int(ledger.awake.sum())
    domain, near, first = learner.feasible, decision.copy(), _first(learner, len(decision))
    if domain.shape == SIMPLEX:
        near = np.where(ledger.awake > 0, np.maximum(near, 0), 1 / awake)
        near += near.mean() * FRESH_SHARE / (1 - FRESH_SHARE)
    if turned := learner.maximize != (ledger.sign < 0):
        _turn(ledger)
    own = ledger.own_decision = _feasible(learner, near) if ledger.rounds and not turned else first
    if is_empty(domain, awake):
        raise no_room(learner, awake)
    if domain.shape != SIMPLEX and ledger.asleep:
        raise fixed_coordinates(learner)

    if (ledger.domain == SIMPLEX) != (domain.shape == SIMPLEX):
        # The two kinds of ledger keep different sums, and the old decision cannot be scored in the new set.
        ledger.excess_loss += ledger.total_loss if ledger.domain == SIMPLEX else -ledger.total_loss
        ledger.instability += distance(domain, decision, own, np.empty(len(own)))
        ledger.decision = own
    regret = (0.0 if domain.shape == SIMPLEX else ledger.total_loss) - cheapest(domain, ledger.excess_loss)
    ledger.carried, ledger.credit, ledger.learner_bound = max(regret, 0.0), min(regret, 0.0), 0.0
    ledger.domain, ledger.adjusted = domain.shape, True
    like = configured.start(first)
    with configured.blamed():
        state = configured.conforming(learner.take_over(first.copy(), own.copy()), like)
    return configured.row(ledger, state)


def _turn(ledger: Ledger) -> None:
    """What was sent as losses counts as rewards from the start, or the other way round."""
    for name in ("sign", "total_loss", "excess_loss", "lookahead", "weighted_mean", "square_weighted_mean"):
        setattr(ledger, name, -getattr(ledger, name))
    ledger.lowest_loss, ledger.highest_loss = -ledger.highest_loss, -ledger.lowest_loss


def promoted(configured: Configured, live: Ledger, row: Array) -> Array:
    """The live ledger goes on, with what the shadow of this row has learned."""
    new, old = map(configured.row_schema.unflatten, (taken_over(configured, live), row))
    ledger, shadow, domain = new.ledger, old.ledger, configured.learner.feasible
    # From here on both ledgers change alike, so the shadow's bound serves once their difference is added.
    paid = 0.0 if domain.shape == SIMPLEX else ledger.total_loss - shadow.total_loss
    difference = paid - cheapest(domain, ledger.excess_loss - shadow.excess_loss)
    ledger.carried, ledger.credit = shadow.carried + max(difference, 0.0), shadow.credit + min(difference, 0.0)
    ledger.learner_bound, ledger.own_decision = shadow.learner_bound, shadow.own_decision
    return configured.row(ledger, old.state)


def _first(learner: Learner, n: int) -> Array:
    return _feasible(learner, np.array(learner.prior) if learner.prior and len(learner.prior) == n else np.zeros(n))


def _feasible(learner: Learner, point: Array) -> Array:
    domain = learner.feasible
    if is_empty(domain, len(point)):
        raise no_room(learner, len(point))
    if domain.shape == SIMPLEX:
        point = point / mass if (mass := point.sum()) > 0 else np.full(len(point), 1 / len(point))
    fit(domain, point)
    return point
