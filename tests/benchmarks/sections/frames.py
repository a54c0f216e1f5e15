"""`hedgerow.replay` on a million rows in a thousand streams, beside a group-by with a NumPy loop."""

import time

import numpy as np
import pandas as pd
import polars as pl

import hedgerow
from tests.benchmarks.peers.adahedge import AdaHedge
from tests.benchmarks.reference import compare
from tests.benchmarks.report import Table, times
from tests.benchmarks.workload import losses

STREAMS, ACTIONS = 1000, [f"action-{number}" for number in range(10)]


def measure(_bootstrap, scale):
    days = max(int(1000 * scale), 2)
    columns = {
        "shop": np.tile([f"shop-{number}" for number in range(STREAMS)], days),
        "day": np.datetime64("2020-01-01", "us") + np.timedelta64(1, "D") * np.arange(days).repeat(STREAMS),
    } | dict(zip(ACTIONS, losses(days * STREAMS, len(ACTIONS)).T, strict=True))
    frames = {"pandas": pd.DataFrame(columns), "Polars": pl.DataFrame(columns)}
    peer, expected = _seconds(lambda: _group_by(frames["pandas"]), 1)
    rows = [["pandas group-by, with a NumPy loop of AdaHedge and its ledger", peer, times(1)]]
    for library, frame in frames.items():
        for keywords in ({"learner": "hedge"}, {"learner": "auto"}, {"learner": "hedge", "delay": 5}):
            hedgerow.replay(frame.head(10), by="shop", **keywords)
            seconds, result = _seconds(lambda f=frame, k=keywords: hedgerow.replay(f, by="shop", **k), 2)
            if keywords == {"learner": "hedge"}:
                compare(result[[f"decision.{name}" for name in ACTIONS]].to_numpy(), expected)
            given = ", ".join(f"{name}={value!r}" for name, value in keywords.items())
            rows.append([f"`replay({given})`, {library}", seconds, times(peer / seconds)])
    yield Table("frames", [f"{days * STREAMS:,} rows", "CPU-seconds", "Lead"], rows)


def _group_by(frame):
    decisions = np.empty((len(frame), len(ACTIONS)))
    for _, group in frame.groupby("shop"):
        learner = AdaHedge()
        learner.open(len(ACTIONS))
        for row, round_losses in zip(group.index, group[ACTIONS].to_numpy(), strict=True):
            learner.play(round_losses)
            decisions[row] = learner.weights
    return decisions


def _seconds(work, repeats):
    best = np.inf
    for _ in range(repeats):
        started = time.process_time()
        result = work()
        best = min(best, time.process_time() - started)
    return best, result
