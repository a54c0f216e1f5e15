"""Scoring bandit feedback, real or simulated."""

import math

from hedgerow.engine.kernel.losses import score_losses
from hedgerow.engine.kernel.memory import Ledger
from hedgerow.engine.kernel.rules import OK, OUT_OF_RANGE, Rules
from hedgerow.engine.kernel.scoring import Score, Workspace, fill, standing, unscored
from hedgerow.sdk import Array, compiled
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.vectors import copy, dot

DRAW_LOSS = 1
"""Its place among a draw's numbers."""


@compiled_apart
def score_draw(rules: Rules, ledger: Ledger, numbers: Array, share: float, work: Workspace) -> Score:
    """Its numbers are the action's column, its loss and its probability. `share` is what this learner gave it."""
    action, seen, probability = int(numbers[0]), rules.sign * numbers[1], numbers[2]
    if not rules.least_loss <= numbers[1] <= rules.most_loss:
        return unscored(OUT_OF_RANGE)
    _weigh(ledger, seen, share / probability)

    # The estimate is unbiased, and the mean loss as its baseline makes it blind to offsets.
    baseline = ledger.total_loss / ledger.rounds if ledger.rounds else seen
    estimate, excess, awake = work.estimate, work.excess, ledger.awake
    for i in range(len(estimate)):
        estimate[i] = (seen - baseline) / probability if i == action else 0.0
    expected = share * ((seen - baseline) / probability)
    # A shadow did not make the choice, so what it would have paid is an estimate too.
    paid = seen - baseline if rules.live else expected
    for i in range(len(estimate)):
        excess[i] = (estimate[i] - paid) * awake[i]
    price = _reveal(rules, ledger, action, seen, work)
    charged = seen if rules.live else baseline + paid
    return Score(OK, charged, price, expected, 0.0, math.nan, 0.0, math.nan, action, probability)


@compiled_apart
def score_simulated(rules: Rules, ledger: Ledger, numbers: Array, work: Workspace) -> Score:
    """Its numbers are all the losses, which the ledger counts, and a number in [0, 1) that draws the one to reveal."""
    losses, chance = numbers[:-1], numbers[-1]
    score = score_losses(rules, standing(ledger), losses, work)
    if score.fault:
        return score
    copy(work.loss, work.estimate)
    fill(standing(ledger), losses, work)
    weights, action = work.scratch, -1
    for i in range(len(weights)):
        if weights[i] > 0 and chance >= 0:
            action, chance = i, chance - weights[i]
    price = _reveal(rules, ledger, action, rules.sign * losses[action], work)
    return Score(OK, score.paid, price, score.counted, score.size, math.nan, 0.0, math.nan, action, weights[action])


@compiled
def _weigh(ledger: Ledger, seen: float, weight: float) -> None:
    """Running means, as West (1979) updates them, so that a large offset costs no precision."""
    square = weight * weight
    if square > 0:
        ledger.weight += weight
        ledger.weighted_mean += weight / ledger.weight * (seen - ledger.weighted_mean)
        ledger.square_weight += square
        surprise = seen - ledger.square_weighted_mean
        ledger.square_weighted_mean += square / ledger.square_weight * surprise
        ledger.square_weighted_spread += square * surprise * (seen - ledger.square_weighted_mean)


@compiled
def _reveal(rules: Rules, ledger: Ledger, action: int, seen: float, work: Workspace) -> float:
    """Show the learner one loss, also scaled to [0, 1]. Returns the price of that."""
    ledger.lowest_loss, ledger.highest_loss = min(ledger.lowest_loss, seen), max(ledger.highest_loss, seen)
    low, high = ledger.lowest_loss, ledger.highest_loss
    if rules.has_range:
        low, high = (rules.least_loss, rules.most_loss) if rules.sign > 0 else (-rules.most_loss, -rules.least_loss)
    for i in range(len(work.loss)):
        work.loss[i] = work.own_loss[i] = work.sent[i] = 0.0
    work.own_loss[action] = work.sent[action] = seen
    work.loss[action] = (seen - low) / (high - low) if high > low else 0.0
    return dot(ledger.decision, work.loss)
