"""Forecasts and bandit feedback."""

import numpy as np
import pytest
from pytest import approx

from hedgerow import Stream
from hedgerow.engine.learners.selection import Learners
from hedgerow.engine.simulation import BanditSimulation
from hedgerow.errors import UsageError
from tests.playing import HALVING, engine_for, ledgers, play, send


def test_a_forecast_is_made_before_its_outcome_is_seen():
    (answer,) = play("hedge", {"forecasts": {"a": 10, "b": 14}, "outcome": 11})
    assert (answer["round"], answer["forecast"], answer["loss"], answer["regret"]) == (2, 12, 1, 0)


def test_asking_gives_the_forecast_that_will_be_scored_and_plays_no_round():
    ask = {"forecasts": {"a": 3, "b": 8, "c": None}}
    first, asked, scored = play(
        "hedge", {"forecasts": {"a": 1, "b": 5, "c": 2}, "outcome": 0}, ask, ask | {"outcome": 4}
    )
    weights = first["decision"]
    assert asked == first | {"loss": None, "forecast": scored["forecast"]}
    assert asked["forecast"] == approx((3 * weights["a"] + 8 * weights["b"]) / (weights["a"] + weights["b"]))


def test_the_learner_sees_the_gradient_so_opposite_biases_cancel():
    outcomes, stream = np.random.default_rng(0).normal(size=2000), Stream("hedge")
    stream.run(np.column_stack([outcomes + 1, outcomes - 2]), outcomes)
    assert stream.summary().rmse < 0.05
    assert stream.summary().decision == approx([2 / 3, 1 / 3], abs=0.01)


@pytest.mark.parametrize(
    ("options", "penalty"),
    [
        ("loss=squared", np.square),
        ("loss=absolute", abs),
        ("loss=pinball,quantile=0.9", lambda error: np.maximum(-0.9 * error, 0.1 * error)),
    ],
)
def test_regret_is_counted_in_the_forecast_loss_and_stays_under_the_bound(options, penalty):
    random = np.random.default_rng(1)
    forecasts, outcomes = random.normal([0, 1, -1], 1, (400, 3)), random.normal(size=400)
    stream = Stream(f"hedge:{options}")
    trace = stream.run(forecasts, outcomes)
    combined = (np.vstack([np.full(3, 1 / 3), trace.decisions[:-1]]) * forecasts).sum(1)
    best = penalty(forecasts - outcomes[:, None]).cumsum(0).min(1)
    assert trace.forecast == approx(combined)
    assert trace.regret == approx(penalty(combined - outcomes).cumsum() - best)
    assert (trace.regret <= trace.bound).all()
    ahead = penalty((trace.decisions * forecasts).sum(1) - outcomes).sum()
    assert stream.summary().lookahead_regret == approx(ahead - best[-1])
    assert stream.summary().rmse == approx(np.sqrt(np.mean((combined - outcomes) ** 2)))


def test_the_pinball_loss_finds_its_quantile():
    outcomes = np.random.default_rng(2).random(5000)
    trace = Stream("hedge:loss=pinball,quantile=0.9").run(np.tile([0, 1], (5000, 1)), outcomes)
    assert trace.forecast[-1000:].mean() == approx(0.9, abs=0.03)


def test_a_stream_keeps_its_kind_of_feedback_until_it_is_reset():
    forecasts = {"forecasts": [1, 2], "outcome": 1}
    answers = play(HALVING, [0, 1], forecasts, {"reset": True}, forecasts, [0, 1])
    assert [answer.get("reason") for answer in answers] == [None, "feedback", None, None, "feedback"]


def test_a_learner_that_cannot_take_the_feedback_names_those_that_can():
    pull = {"actions": ["a", "b"], "action": "a", "loss": 1, "probability": 0.5}
    assert "auto, exp3, fixed, tsallis-inf" in play("hedge", pull)[0]["detail"]
    assert "hedge" in play("exp3", [0, 1])[0]["detail"]
    with pytest.raises(UsageError, match="exp3"):
        BanditSimulation(Learners("hedge"), 0)


def test_late_bandit_feedback_does_not_bring_back_a_removed_action():
    late = {"action": "b", "loss": 1, "probability": 0.5}
    assert play("exp3", {"actions": ["a", "b"]}, {"remove": ["b"]}, late)[-1]["reason"] == "actions"


def test_bandit_regret_and_a_shadows_loss_are_estimated_without_bias():
    random, engine = np.random.default_rng(3), engine_for("exp3", ["tsallis-inf:max_move=1e-12"])
    means, (answer,) = {"a": 1000.0, "b": 1001.0}, send(engine, {"actions": ["a", "b"]})
    pulls = random.choice(["a", "b"], 20_000, p=[0.8, 0.2]).tolist()
    messages = [{"action": a, "loss": means[a], "probability": 0.8 if a == "a" else 0.2} for a in pulls]
    answer = send(engine, *messages)[-1]
    assert (answer["bound"], answer["loss"]) == (None, means[pulls[-1]]) and answer["choice"] in means
    assert answer["regret"] == approx(0.2 * 20_000, rel=0.05)
    assert ledgers(engine)["tsallis-inf:max_move=1e-12"].total_loss - 20_000 * 1000 == approx(10_000, rel=0.05)


def test_a_bandit_trial_reports_the_true_expected_loss_and_regret():
    losses, trial = (
        np.random.default_rng(4).random((300, 3)) + np.array([0, 0.5, 0.5]),
        BanditSimulation(Learners("exp3"), 1),
    )
    answers = send(trial, *losses.tolist())
    played = np.array([[1 / 3] * 3] + [answer["decision"] for answer in answers[:-1]])
    (summary,) = trial.summaries()
    assert summary.total_loss == approx((played * losses).sum())
    assert summary.regret == answers[-1]["regret"] == approx((played * losses).sum() - losses.sum(0).min())
    assert (
        send(BanditSimulation(Learners("exp3"), 1), *losses.tolist())
        == answers
        != send(BanditSimulation(Learners("exp3"), 2), *losses.tolist())
    )


def test_asking_with_a_new_name_changes_nothing():
    opening, scored = (
        {"forecasts": {"a": 1, "b": 2}, "outcome": 1},
        {"forecasts": {"a": 1, "b": 2, "c": 99}, "outcome": 1},
    )
    _, asked, last = play("hedge", opening, {"forecasts": scored["forecasts"]}, scored)
    assert last == play("hedge", opening, scored)[-1] and asked["forecast"] == last["forecast"]


def test_a_box_takes_no_forecasts():
    answers = play("omd:domain=box", {"actions": ["a", "b"]}, {"forecasts": [1, 2]}, [0, 1])
    assert ["fixed set" in answer.get("detail", "") for answer in answers] == [False, True, False]


@pytest.mark.parametrize("learner", ["exp3", "tsallis-inf"])
def test_the_unlikeliest_bandit_feedback_leaves_a_snapshot_that_restores(learner):
    engine, pull = engine_for(learner), {"actions": ["a", "b"], "action": "a", "loss": 1e100, "probability": 1e-100}
    answers = send(engine, pull, pull | {"loss": -1e100}, pull | {"probability": 1e-101})
    assert [answer.get("reason") for answer in answers] == [None, None, "invalid"]
    assert list(engine_for(learner, snapshots=engine.checkpoint()).summaries()) == list(engine.summaries())


def test_a_bandit_trial_rejects_other_actions_and_opens_no_stream_for_a_rejection():
    trial = BanditSimulation(Learners("exp3:loss_range=0/1"), 0)
    answers = send(trial, [5, 5, 5], [0, 1], {"losses": {"a": 0, "b": 1}})
    assert [answer.get("reason") for answer in answers] == ["range", None, "actions"]
