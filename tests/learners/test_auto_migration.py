"""Streams that version 1 of `auto` stored. Each line of auto-1.jsonl has one, with the last answer that it gave."""

import json
from base64 import b64decode
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from hedgerow import Stream
from tests.playing import engine_for, send

LINES = [json.loads(line) for line in Path(__file__).with_name("auto-1.jsonl").read_text().splitlines()]
STORED = {line["stream"]: line for line in LINES}
PLAIN = ("steady", "switched", "forecasts")


def history(name):
    """The 2,000 rounds that were stored, and 300 more: losses, or the errors of forecasts."""
    random = np.random.default_rng(0)
    if name == "forecasts":
        return random.normal(size=(2300, 4)) * [2, 1, 4, 1.4]
    losses = random.random((2300, 4)) + np.array([0.6, 0, 0.9, 0.3])
    if name == "switched":
        losses[1700:] = losses[1700:, ::-1] + np.array([0, 0, 0.1, 0])
    return losses


def message(name, row):
    return {"forecasts": row.tolist(), "outcome": 0} if name == "forecasts" else {"losses": row.tolist()}


def resumed(name, learner="auto"):
    engine = engine_for(learner, snapshots={b"default": b64decode(STORED[name]["snapshot"])})
    assert not engine.takeovers
    return engine


@pytest.mark.parametrize("name", PLAIN)
def test_the_ledger_and_the_decision_are_as_they_were(name):
    (summary,), last = resumed(name).summaries(), STORED[name]["answer"]
    assert summary.rounds == 2000
    for field in ("decision", "regret", "bound", "instability"):
        assert getattr(summary, field) == approx(last[field], rel=1e-12)


@pytest.mark.parametrize("name", PLAIN)
def test_it_goes_on_with_the_same_ranking_and_no_jump(name):
    before = np.array(STORED[name]["answer"]["decision"])
    answers = send(resumed(name), *(message(name, row) for row in history(name)[2000:]))
    decisions = np.array([answer["decision"] for answer in answers])
    assert (decisions[:10].argsort() == before.argsort()).all()
    assert abs(decisions[0] - before).max() < 0.05
    assert (decisions.argmax(axis=1) == before.argmax()).all()


@pytest.mark.parametrize("name", ["steady", "switched"])
def test_the_bound_goes_on_from_the_first_round_and_holds_against_an_adversary(name):
    engine, hedge, past = resumed(name), Stream("hedge"), history(name)[:2000]
    hedge.run(past)
    answer, widest = STORED[name]["answer"], np.ptp(past, axis=1).max()
    for t in range(2001, 2500):
        loss = np.eye(4)[np.argmax(answer["decision"])]
        (answer,) = send(engine, loss.tolist())
        assert answer["regret"] <= answer["bound"] == approx(hedge.update(loss).bound + widest * (t**0.5 + 1))


@pytest.mark.parametrize("name", ["close", "skewed"])
def test_a_stream_that_had_settled_on_a_narrow_lead_stays_there(name):
    random = np.random.default_rng(0)
    if name == "close":
        losses = random.random((20_300, 4)) + np.array([0.02, 0, 0.03, 0.01])
    else:
        losses = random.lognormal([0.2, 0, 0.4, 0.3], 1.5, (5300, 4))
    assert min(answer["decision"][1] for answer in send(resumed(name), *losses[-300:].tolist())) > 0.95


def test_a_capped_stream_finds_the_best_decision_within_its_cap_and_its_bound_holds():
    losses = np.random.default_rng(0).random((5000, 5)) + np.array([0, 0.05, 0.1, 0.3, 0.5])
    engine, last = resumed("capped", "auto:cap=0.4"), STORED["capped"]["answer"]
    answers = send(engine, *losses[2000:].tolist())
    assert answers[-1]["decision"] == approx([0.4, 0.4, 0.2, 0, 0], abs=0.01)
    assert answers[-1]["regret"] < last["regret"] + 10
    assert answers[-1]["bound"] < last["bound"] + 100
    for _ in range(2000):
        answers += send(engine, [float(share > 0.2) for share in answers[-1]["decision"]])
    assert all(answer["regret"] <= answer["bound"] for answer in answers)
