"""The Python API, beside river and plain NumPy loops, and every built-in combination beside `hedge`."""

import itertools
import time

import numpy as np
from river import base, ensemble

import hedgerow
from hedgerow.catalog import discover
from hedgerow.errors import HedgerowError
from tests.benchmarks.peers.adahedge import AdaHedge
from tests.benchmarks.reference import Reference, compare
from tests.benchmarks.report import Table, times
from tests.benchmarks.workload import losses

ACTIONS = (10, 100)
ETA = 0.1
OPTIONS = [
    ["", *(f"regularizer={name}" for name in ("entropy", "log-barrier", "tsallis"))],
    ["", f"eta={ETA}", "rate=sqrt"],
    ["", "floor=0.001,cap=0.3", "domain=box", "domain=ball"],
    ["", "share=0.01", "discount=0.99", "max_move=0.01", "stabilize=false"],
]


def measure(_bootstrap, scale):
    tables = [losses(int(20_000 * scale), actions) for actions in ACTIONS]
    adaptive, fixed = list(map(_adaptive_end, tables)), list(map(_fixed_end, tables))
    paces = {
        name: [_checked_pace(learn, *case) for case in zip(tables, ends, strict=True)]
        for name, learn, ends in [
            ("`Stream.run`, a whole array", _whole_array, adaptive),
            ("`Stream.update`, a round at a time", _round_by_round, adaptive),
            ("NumPy loop, the same AdaHedge and ledger", _numpy_adaptive, adaptive),
            ("NumPy loop, fixed rate, with a ledger", _numpy_fixed, fixed),
            ("river's `EWARegressor`, fixed rate, no ledger", _river, fixed),
        ]
    }
    ours = next(iter(paces.values()))
    rows = [[name, *row, *map(times, np.divide(ours, row))] for name, row in paces.items()]
    header = [f"{prefix}{actions} actions" for prefix in ("", "`run`'s lead, ") for actions in ACTIONS]
    yield Table("python", ["Rounds a CPU-second", *header], rows)

    rows = []
    for table in tables:
        table = table[: len(table) // 4]
        hedge, speeds = _pace(_whole_array, table), dict(_combinations(table))
        slowest = min(speeds, key=speeds.get)
        median = float(np.median(list(speeds.values())))
        rows.append(
            [table.shape[1], len(speeds), times(hedge / median), times(hedge / speeds[slowest]), f"`{slowest}`"]
        )
    yield Table("combinations", ["Actions", "Combinations", "Median cost", "Highest cost", "The slowest"], rows)


def _combinations(table):
    for name, plugin in discover().learners.items():
        if plugin.package == "hedgerow" and "losses" in plugin.learner.feedback:
            for options in itertools.product(*OPTIONS):
                spec = f"{name}:{','.join(filter(None, options))}".rstrip(":")
                try:
                    hedgerow.Stream(spec).update(table[0])
                except HedgerowError:
                    continue
                yield spec, _pace(_whole_array, table, spec)


def _pace(learn, table, *arguments):
    def seconds():
        started = time.thread_time()
        learn(table, *arguments)
        return time.thread_time() - started

    return len(table) / min(seconds() for _ in range(3))


def _checked_pace(learn, table, last_decision):
    compare(np.array([learn(table)]), last_decision)
    return _pace(learn, table)


def _adaptive_end(table):
    reference = Reference(1, table.shape[1])
    for loss in table:
        reference.play(loss[None])
    return reference.weights


def _fixed_end(table):
    weights = np.exp(-ETA * (table.sum(0) - table.sum(0).min()))
    return weights[None] / weights.sum()


def _whole_array(table, spec="hedge"):
    return hedgerow.Stream(spec).run(table).decisions[-1]


def _round_by_round(table):
    stream = hedgerow.Stream("hedge")
    for loss in table:
        answer = stream.update(loss)
    return answer.decision


def _numpy_adaptive(table):
    learner = AdaHedge()
    learner.open(table.shape[1])
    for loss in table:
        learner.play(loss)
    return learner.weights


def _numpy_fixed(table):
    regrets, weights = np.zeros(table.shape[1]), np.full(table.shape[1], 1 / table.shape[1])
    ledger, instability = [], 0.0
    for loss in table:
        regrets += weights.dot(loss) - loss
        regret = regrets.max()
        weights, before = np.exp(ETA * (regrets - regret)), weights
        weights /= weights.sum()
        instability += np.abs(weights - before).sum() / 2
        ledger.append((regret, instability))
    return weights


class _Column(base.Regressor):
    """An expert that costs river as little as one can: it predicts its own loss."""

    def __init__(self, index):
        self.index = index

    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return x[self.index]


def _river(table):
    model = ensemble.EWARegressor(list(map(_Column, range(table.shape[1]))), lambda y_true, y_pred: y_pred, ETA)
    for loss in table.tolist():
        model.learn_one(loss, 0)
    return model.weights
