"""Generated streams, and games with late or bandit feedback: for the quality benchmark and the learners' tests."""

import numpy as np

from hedgerow import Stream

ROUNDS, ACTIONS = 3000, 10


def steady(random):
    """Coin flips: the first action loses 40% of rounds, the others 50%."""
    return 1.0 * (random.random((ROUNDS, ACTIONS)) < [0.4] + [0.5] * (ACTIONS - 1))


def drifting(random):
    """Unit noise around means that take a random walk, in steps of 0.03."""
    return random.normal(random.normal(0, 0.03, (ROUNDS, ACTIONS)).cumsum(axis=0))


def switching(random):
    """Coin flips: each action in turn loses 25% of rounds, the others 50%."""
    best = np.arange(ROUNDS)[:, None] * ACTIONS // ROUNDS == np.arange(ACTIONS)
    return 1.0 * (random.random((ROUNDS, ACTIONS)) < np.where(best, 0.25, 0.5))


def heavy_tailed(random):
    """Student's t with infinite variance: the first action is better by 0.5."""
    return random.standard_t(2, (ROUNDS, ACTIONS)) + 0.5 * (np.arange(ACTIONS) > 0)


def equal(random):
    """Uniform noise: there is nothing to learn."""
    return random.random((ROUNDS, ACTIONS))


STREAMS = (steady, drifting, switching, heavy_tailed, equal)


NOISES = {
    "Uniform": lambda random, shape: random.random(shape),
    "Gaussian": lambda random, shape: random.normal(size=shape),
    "Coin flips": lambda random, shape: 1.0 * (random.random(shape) < 0.5),
}


def returns(random, rounds=1000):
    """Daily losses of 20 assets with equal means: heavy tails, a common market, and calm and rough spells."""
    volatility = 0.01 * np.exp(np.convolve(random.normal(0, 0.07, rounds + 49), np.ones(50), "valid"))
    own = random.standard_t(4, (rounds, 20)) * random.uniform(0.5, 2, 20)
    return volatility[:, None] * (random.normal(size=(rounds, 1)) + own)


def _calm(random, rounds):
    """The errors of six forecasters, best first: a bias, noise of their own, and noise that they share."""
    own = random.normal(random.normal(0, 0.3, 6), np.linspace(0.6, 1.5, 6), (rounds, 6))
    return own + random.normal(0, 0.5, (rounds, 1))


def _bursts(random, rounds):
    """Yields a burst for each 2,000 rounds: its 1 to 19 rounds, and their errors, 30 to 1,000 times the usual."""
    size = 10 ** random.uniform(1.5, 3)
    for start in random.integers(200, rounds - 20, rounds // 2000):
        length = random.integers(1, 20)
        yield slice(start, start + length), size * random.normal(random.normal(), 0.5, length)


def wild_outcome(random, rounds):
    """The outcome is wild."""
    errors = _calm(random, rounds)
    for when, wild in _bursts(random, rounds):
        errors[when] -= wild[:, None]
    return errors


def wild_sensor(random, rounds):
    """The outcome is wild, and the forecasts are averages of past outcomes."""
    level = np.convolve(random.normal(size=rounds + 124), 0.95 ** np.arange(100), "valid")
    seen = level + 3 * np.sin(np.arange(len(level)) * np.pi / 12) + random.normal(0, 0.5, len(level))
    for when, wild in _bursts(random, rounds):
        seen[when] += wild
    past = np.lib.stride_tricks.sliding_window_view(seen[:-1], 25)
    forecasts = past[:, -1], past[:, -24], past[:, -2:].mean(1), past[:, -5:].mean(1), np.median(past, axis=1)
    return np.column_stack(forecasts) - seen[25:, None]


def _wild_forecasters(random, rounds, suspects):
    errors = _calm(random, rounds)
    for when, wild in _bursts(random, rounds):
        errors[when, random.choice(suspects)] += wild
    return errors


def wild_best(random, rounds):
    """The best forecaster is wild."""
    return _wild_forecasters(random, rounds, [0])


def wild_pair(random, rounds):
    """One of the same two forecasters is wild."""
    return _wild_forecasters(random, rounds, [0, 2])


def wild_any(random, rounds):
    """Any one forecaster is wild."""
    return _wild_forecasters(random, rounds, 6)


def wild_all(random, rounds):
    """All forecasters are wild, each in its own way."""
    errors, sizes = _calm(random, rounds), random.random(6)
    for when, wild in _bursts(random, rounds):
        errors[when] += wild[:, None] * sizes * random.normal(size=(len(wild), 6))
    return errors


BURSTS = (wild_outcome, wild_sensor, wild_best, wild_pair, wild_any, wild_all)


def rmse(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def standard_score(differences):
    """Their sum in standard errors, if each has mean 0 given those before it."""
    return float(differences.sum() / np.linalg.norm(differences))


def play_late(learner, table, known, outcomes=None):
    """Each row's loss or, given outcomes, its error, as issued with a ticket when `known[row]` rows had settled."""
    stream, issued, settled = Stream(learner, [str(i) for i in range(table.shape[1])]), np.empty(len(table)), 0
    for row, values in enumerate(table):
        for ticket in range(settled, known[row]):
            result = {"losses": table[ticket]} if outcomes is None else {"outcome": outcomes[ticket]}
            stream.send(ticket=ticket, **result)
        settled = known[row]
        if outcomes is None:
            issued[row] = values @ list(stream.send(ticket=row).decision.values())
        else:
            issued[row] = stream.send(ticket=row, forecasts=values).forecast - outcomes[row]
    return issued


def regret(played, losses):
    return float((played * losses).sum() - losses.sum(axis=0).min())


def uniform_regret(losses):
    return regret(1 / losses.shape[1], losses)


def play_bandit(learner, losses, seed, delay=0):
    """The decision of each round. The learner sees one drawn loss a round, out of order if `delay` are in flight."""
    random, names = np.random.default_rng(seed), [str(column) for column in range(losses.shape[1])]
    stream, pending, played = Stream(learner), [], np.empty(losses.shape)
    decision = stream.send(actions=names).decision
    for row, weights in zip(losses, played, strict=True):
        weights[:] = list(decision.values())
        drawn = weights.cumsum().searchsorted(random.random() * weights.sum(), side="right").clip(max=len(row) - 1)
        pending.append({"action": names[drawn], "loss": row[drawn], "probability": weights[drawn]})
        if len(pending) > delay:
            decision = stream.send(**pending.pop(random.integers(len(pending)))).decision
    return played
