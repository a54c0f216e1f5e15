"""The right answers, from the definitions. It shares nothing with Hedgerow or the peers."""

import numpy as np
import orjson

FIELDS = ("round", "loss", "regret", "bound", "instability")


class WrongAnswer(AssertionError):
    pass


class Reference:
    """AdaHedge as in de Rooij, van Erven, Grünwald and Koolen (2014), on many streams at once: a row a stream."""

    def __init__(self, streams, actions):
        self.round = np.ones((streams, 1))
        self.paid, self.gaps, self.instability, self.delay_cost = np.zeros((4, streams, 1))
        self.seen, self.suffered = np.zeros((2, streams, actions))
        self.weights = np.full((streams, actions), 1 / actions)

    def standing(self, paid=np.nan):
        """FIELDS and then the decision."""
        regret, bound = self.paid - _min(self.suffered), 2 * self.gaps + self.delay_cost
        return np.hstack([self.round, paid + 0 * self.paid, regret, bound, self.instability, self.weights])

    def play(self, losses, issued=None):
        """NaN is an absent action, which is charged what the others cost. A ticket has the weights it was `issued`."""
        present = ~np.isnan(losses)
        paid = _sum(self.weights * np.where(present, losses, 0)) / _sum(self.weights * present)
        losses = np.where(present, losses, paid)
        return self._learn(losses, paid, paid if issued is None else _sum(issued * losses), losses)

    def combine(self, forecasts, outcome, issued=None):
        """Squared loss, learned through its gradient."""
        error = _sum(self.weights * forecasts) - outcome
        charged = error if issued is None else _sum(issued * forecasts) - outcome
        return self._learn(2 * error * forecasts, error**2, charged**2, (forecasts - outcome) ** 2)

    def _learn(self, gradient, standing_cost, paid, suffered):
        reach, mix_loss = np.log(gradient.shape[1]), _min(gradient)
        if self.gaps.all():
            eta = reach / self.gaps
            mix_loss = mix_loss - np.log(_sum(self.weights * np.exp(-eta * (gradient - mix_loss)))) / eta
        self.gaps = self.gaps + _sum(self.weights * gradient) - mix_loss
        self.seen = self.seen + gradient
        weights = np.exp(-reach / self.gaps * (self.seen - _min(self.seen)))
        weights /= _sum(weights)
        self.instability = self.instability + _sum(abs(weights - self.weights)) / 2
        self.round, self.weights = self.round + 1, weights
        self.paid, self.suffered = self.paid + paid, self.suffered + suffered
        self.delay_cost = self.delay_cost + paid - standing_cost
        return self.standing(paid)


def check(answers, streams, expected, hedge=True):
    """Each answer must be its row of `expected`. Of another learner than Hedge, ask its round and a distribution."""
    rows, seen = [], []
    for answer in map(orjson.loads, answers):
        row = np.array([*map(answer.get, FIELDS), *_weights(answer["decision"])], float)
        rows.append(row if hedge else _outline(row))
        seen.append(answer["stream"])
    if seen != streams:
        raise WrongAnswer(f"{len(seen)} answers do not follow the streams of the {len(streams)} messages")
    compare(np.array(rows), expected if hedge else np.array(list(map(_outline, expected))))


def compare(given, expected):
    if len(wrong := np.argwhere(~np.isclose(given, expected, rtol=1e-7, atol=1e-9, equal_nan=True))):
        row, column = wrong[0]
        raise WrongAnswer(f"answer {row} has {given[row, column]} in column {column}, not {expected[row, column]}")


def _outline(row):
    weights = row[len(FIELDS) :]
    return row[0], weights.sum(), abs(weights).sum()


def _weights(decision):
    return [decision[name] for name in sorted(decision)] if isinstance(decision, dict) else decision


def _sum(rows):
    return rows.sum(1, keepdims=True)


def _min(rows):
    return rows.min(1, keepdims=True)
