"""Rewards, percentage and log losses, portfolios, and estimates from a bandit log."""

import math
import random

import numpy as np
import pytest
from pytest import approx

from tests.playing import HALVING, checkpoint, engine_for, ledgers, play, send

AB = {"actions": ["a", "b"]}
REWARDS = np.random.default_rng(0).random((40, 3)) + np.array([0, 1, 0.5])


def as_messages(kind, table):
    rows = table.tolist()
    if kind == "losses":
        return [{"losses": row} for row in rows]
    if kind == "late":
        settling = ({"ticket": turn, "losses": row} for turn, row in enumerate(rows))
        return [*({"ticket": turn, "actions": list("abc")} for turn in range(len(rows))), *settling]
    draws = ({"action": "abc"[turn % 3], "loss": row[turn % 3], "probability": 0.3} for turn, row in enumerate(rows))
    return [{"actions": list("abc")}, *draws]


@pytest.mark.parametrize(
    ("learner", "kind"),
    [("auto", "losses"), ("auto", "late"), ("omd:domain=box", "late"), ("ftl", "losses"), ("exp3", "bandit")],
)
def test_rewards_are_learned_as_their_negatives_and_reported_as_they_were_sent(learner, kind):
    spec = f"{learner},maximize=true" if ":" in learner else f"{learner}:maximize=true"
    rewarded, charged = engine_for(spec, ["hedge", "tsallis-inf"]), engine_for(learner, ["hedge", "tsallis-inf"])
    answers = zip(send(rewarded, *as_messages(kind, REWARDS)), send(charged, *as_messages(kind, -REWARDS)), strict=True)
    for ours, theirs in answers:
        assert ours == theirs | {"learner": spec, "loss": theirs["loss"] and -theirs["loss"]}
    for ours, theirs in zip(ledgers(rewarded).values(), ledgers(charged).values(), strict=True):
        assert (ours.total_loss, ours.regret, ours.decision) == (-theirs.total_loss, theirs.regret, theirs.decision)


def test_under_maximize_the_range_and_default_loss_are_rewards_too():
    spec, draw = "exp3:maximize=true,loss_range=0/1,wait=1s,default_loss=0", {"action": "a", "probability": 0.5}
    click = {"action": "b", "probability": 0.5, "loss": 1}
    *_, missed, negative = play(
        spec, AB, click, draw | {"ticket": 1, "time": 0}, *[AB | {"time": 5}] * 2, click | {"loss": -1}
    )
    assert (missed["round"], negative["reason"]) == (3, "range") and missed["decision"]["b"] > 0.5
    assert "leave out maximize" in play("ftl:maximize=true", {"forecasts": [1, 2], "outcome": 1})[0]["detail"]


def test_a_stream_that_turns_to_maximize_counts_its_whole_past_as_rewards():
    first = engine_for("ftl")
    send(first, [1, 0], [1, 0], [1, 0])
    engine = engine_for("ftl:maximize=true", snapshots=first.checkpoint())
    (answer,) = send(engine, [1, 0])
    assert (answer["decision"], answer["regret"]) == ([1, 0], 4 - 0.5)
    assert answer["regret"] <= answer["bound"] and ledgers(engine)["ftl:maximize=true"].total_loss == 0.5


@pytest.mark.parametrize(
    ("loss", "forecasts", "outcome", "paid", "best", "slopes"),
    [
        ("percentage", [-11, -20], -10, 0.55, 0.1, [1.1, 2]),
        ("log", [0.9, 0.5], 1, -math.log(0.7), -math.log(0.9), [-0.9 / 0.7, -0.5 / 0.7]),
        ("log", [1, 0.2], 0, -math.log(0.4), -math.log(0.8), [1 / 0.4, 0.2 / 0.4]),
    ],
)
def test_other_losses_of_a_forecast(loss, forecasts, outcome, paid, best, slopes):
    (answer,) = play(f"hedge:eta=1,loss={loss}", {"forecasts": forecasts, "outcome": outcome})
    assert (answer["loss"], answer["regret"]) == approx((paid, paid - best))
    assert answer["decision"][0] == approx(1 / (1 + math.exp(slopes[0] - slopes[1])))


@pytest.mark.parametrize(
    ("loss", "forecasts", "outcome"), [("percentage", [1, 2], 0), ("log", [70, 20], 1), ("log", [0.7, 0.2], 0.5)]
)
def test_numbers_that_the_loss_is_not_defined_for_are_rejected(loss, forecasts, outcome):
    (answer,) = play(f"hedge:loss={loss}", {"forecasts": forecasts, "outcome": outcome})
    assert answer["reason"] == "range" and f"loss={loss}" in answer["detail"]


@pytest.mark.parametrize("learner", ["auto", "hedge", "omd"])
def test_the_bound_holds_for_the_log_loss_of_forecasters_that_are_sure_and_wrong(learner):
    rng = random.Random(0)
    rounds = [
        {"forecasts": [rng.randrange(2), 0.7, rng.random()], "outcome": int(rng.random() < 0.7)} for _ in range(300)
    ]
    answers = play(f"{learner}:loss=log", *rounds)
    assert all(answer["regret"] <= answer["bound"] + 1e-9 for answer in answers)
    assert answers[-1]["decision"][1] > 0.4


@pytest.mark.parametrize("delay", [0, 3])
@pytest.mark.parametrize("learner", ["auto", "hedge", "omd:cap=1"])
def test_a_portfolio_reports_its_wealth_and_its_regret_to_the_best_asset(learner, delay):
    relatives, engine = np.exp(np.random.default_rng(0).normal(0, 0.1, (50, 3))), engine_for(learner)
    held, wealth = [], 1.0
    for day in range(len(relatives) + delay):
        if day < len(relatives):
            held.append(list(send(engine, {"ticket": day, "actions": list("abc")})[0]["decision"].values()))
        if day >= delay:
            (answer,) = send(engine, {"ticket": day - delay, "relatives": relatives[day - delay].tolist()})
            wealth *= (growth := held[day - delay] @ relatives[day - delay])
            assert (answer["loss"], answer["forecast"]) == approx((-math.log(growth), growth))
            assert answer["regret"] == approx(math.log(relatives[: day - delay + 1].prod(axis=0).max() / wealth))
            assert answer["regret"] <= answer["bound"]
    assert ledgers(engine)[learner].wealth == approx(wealth)


def test_a_portfolio_learns_from_the_gradient_and_counts_what_it_trades():
    engine = engine_for(HALVING)
    (answer,) = send(engine, {"relatives": {"up": 3, "flat": 1}})
    assert answer["decision"] == approx({"up": 2 / 3, "flat": 1 / 3})
    summary = ledgers(engine)[HALVING]
    assert (summary.wealth, summary.turnover) == approx((2, 3 / 4 - 2 / 3))
    assert summary.lookahead_regret == approx(math.log(3) - math.log(7 / 3))
    assert send(engine, {"relatives": [0, 1]})[0]["reason"] == "range"
    assert play("omd:domain=box", {"relatives": [1, 1]})[0]["reason"] == "feedback"


@pytest.mark.parametrize("offset", [0, 1e9])
def test_a_bandit_log_gives_each_learner_a_self_normalised_estimate(offset):
    rng, engine = np.random.default_rng(0), engine_for("exp3")
    decision, weights, losses = send(engine, AB)[0]["decision"], [], []
    for _ in range(200):
        action, probability = ("a", 0.8) if rng.random() < 0.8 else ("b", 0.2)
        weights.append(decision[action] / probability)
        losses.append(rng.normal(action == "a"))
        decision = send(engine, {"action": action, "probability": probability, "loss": offset + losses[-1]})[0][
            "decision"
        ]
    weights, mean = np.array(weights), np.average(losses, weights=weights)
    estimate = ledgers(engine_after_restart(engine))["exp3"].estimate
    assert estimate.loss - offset == approx(mean, abs=1e-5)
    assert estimate.standard_error == approx(np.linalg.norm(weights * (losses - mean)) / weights.sum(), rel=1e-4)
    assert estimate.effective_rounds == approx(weights.sum() ** 2 / (weights**2).sum())


def engine_after_restart(engine):
    restored = engine_for(None, snapshots=checkpoint(engine))
    send(restored, AB)
    return restored
