"""Absent, sleeping, joining and removed actions."""

import math

import numpy as np
import pytest
from hedgerow_regret_matching import RegretMatching
from pytest import approx

from tests.playing import HALVING, engine_for, play, send

ABC = {"actions": ["a", "b", "c"]}


def test_actions_open_a_stream_without_a_round():
    (answer,) = play("hedge", ABC)
    assert (answer["round"], answer["loss"], answer["regret"], answer["instability"]) == (1, None, 0, 0)


@pytest.mark.parametrize("losses", [{"a": 0, "b": 1, "c": None}, {"a": 0, "b": 1}, [0, 1, None]])
def test_an_absent_action_is_charged_what_the_others_cost(losses):
    last = play(HALVING, ABC, {"losses": losses})[-1]
    weights = np.array([1, 0.5, math.sqrt(0.5)])
    assert (last["round"], last["loss"], last["regret"]) == (2, 0.5, 0.5)
    assert list(last["decision"].values()) == approx(weights / weights.sum())


def test_present_actions_without_probability_are_scored_equally():
    assert play("ftl", [0, 9, 9], [None, 1, 3])[-1]["loss"] == 2


def test_a_sleeping_action_is_left_out_and_keeps_its_history():
    answers = play(HALVING, {"losses": {"a": 0, "b": 1, "c": 1}}, {"actions": ["c", "b"]}, ABC)
    assert list(answers[1]["decision"].items()) == [("c", 0.5), ("b", 0.5)]
    assert (answers[2]["round"], answers[2]["decision"]) == (2, approx({"a": 0.5, "b": 0.25, "c": 0.25}))
    assert answers[2]["instability"] == approx(1 / 6 + 0.5 + 0.5)


def test_positions_follow_the_listed_order_and_a_sleepers_loss_does_not_count():
    answers = play(HALVING, ABC, {"actions": ["c", "a"]}, [0, 1], {"losses": {"b": -50, "a": 0, "c": 0}}, [0, 1, 2])
    assert answers[2]["decision"] == answers[3]["decision"] == approx({"c": 2 / 3, "a": 1 / 3})
    assert answers[3]["regret"] == approx(0.5)
    assert "reset" in answers[4]["detail"]
    assert play(HALVING, ABC, {"actions": ["a"]}, {"losses": {"b": 1}})[-1]["reason"] == "actions"


def test_a_newcomer_joins_with_zero_regret_and_counts_from_the_next_round():
    answers = play(HALVING, {"losses": {"a": 0, "b": 2}}, {"losses": {"a": 0, "b": 0, "c": -9}}, {"losses": {"c": 4}})
    assert (answers[1]["loss"], answers[1]["regret"]) == (0, 1)
    assert answers[1]["decision"] == approx({"a": 4 / 7, "b": 1 / 7, "c": 2 / 7})
    assert answers[2]["loss"] == 4


def test_a_removed_action_is_forgotten():
    answers = play(HALVING, {"losses": {"a": 0, "b": 1, "c": 2}}, {"remove": ["a"]}, ABC, {"remove": ["x"]})
    assert answers[1]["decision"] == approx({"b": 2 / 3, "c": 1 / 3})
    assert answers[1]["regret"] == approx(0)
    assert answers[1]["instability"] - answers[0]["instability"] == approx(4 / 7)
    assert answers[2]["decision"] == approx({"a": 0.4, "b": 0.4, "c": 0.2})
    assert "'x'" in answers[3]["detail"]
    assert "reset" in play("hedge", ABC, {"remove": ["a", "b", "c"]})[-1]["detail"]


def test_floors_and_caps_bind_the_published_decision_while_others_sleep():
    last = play("hedge:eta=9,floor=0.1,cap=0.6", ABC, [0, 1, 1], {"actions": ["a", "b"]})[-1]
    assert last["decision"] == approx({"a": 0.6, "b": 0.4})


def test_a_box_has_a_fixed_set_of_coordinates():
    changes = [0, None, 1], {"actions": ["a"]}, {"losses": {"a": 0, "b": 0, "c": 0, "d": 0}}, {"remove": ["a"]}
    assert all("fixed set" in answer["detail"] for answer in play("omd:domain=box", ABC, *changes)[1:])


def test_names_and_positions_do_not_mix_on_a_stream_opened_by_position():
    assert "reset" in play("hedge", [0, 1], {"losses": {"a": 0, "b": 1}})[-1]["detail"]


@pytest.mark.parametrize(
    "learner",
    ["hedge", "hedge:eta=2", "hedge:share=0.1", "hedge:cap=0.7", "ftrl", "omd", "ftl", "auto", RegretMatching()],
    ids=str,
)
@pytest.mark.parametrize("churn", [False, True], ids=["sleep", "churn"])
def test_the_ledger_is_right_and_bounds_hold_while_actions_come_and_go(learner, churn):
    random, engine = np.random.default_rng(0), engine_for(learner)
    regret = dict.fromkeys("abcde", 0.0)
    decision, instability = send(engine, {"actions": list(regret)})[0]["decision"], 0.0
    for turn in range(300):
        if turn % 7 == 3:
            regret |= {f"n{turn}": 0.0} if churn else {}
            message = {"actions": random.choice(list(regret), 3, replace=False).tolist()}
        elif churn and turn % 11 == 5 and (gone := next(iter(regret))) not in decision:
            message = {"remove": [gone]}
            del regret[gone]
        else:
            losses = {name: decision[name] + random.random() / 3 for name in list(decision)[turn % 2 :]}
            mass = sum(decision[name] for name in losses)
            paid = np.average(list(losses.values()), weights=[decision[name] if mass else 1 for name in losses])
            regret |= {name: regret[name] + paid - loss for name, loss in losses.items()}
            message = {"losses": losses}
        (answer,) = send(engine, message)
        new = answer["decision"]
        instability += sum(abs(new.get(name, 0) - decision.get(name, 0)) for name in new | decision) / 2
        decision, (best, second) = new, sorted(regret.values())[:-3:-1]
        assert sum(decision.values()) == approx(1)
        assert answer["regret"] == approx(0.7 * best + 0.3 * second if "cap=0.7" in answer["learner"] else best)
        assert answer["instability"] == approx(instability)
        assert answer["bound"] is None or answer["regret"] <= answer["bound"] + 1e-9
    proven = learner in ("hedge", "hedge:eta=2") or (not churn and learner != "hedge:share=0.1")
    assert (answer["bound"] is not None) == proven


def test_a_name_cannot_be_listed_and_removed_at_once_but_can_be_swapped_for_another():
    opening = {"losses": {"a": 0, "b": 1}}
    answers = play(HALVING, opening, {"remove": ["a"], "actions": ["a", "b"]}, {"remove": ["a"], "actions": ["b", "c"]})
    assert answers[1]["reason"] == "actions"
    assert answers[2]["decision"] == approx({"b": 1 / (1 + 2**0.5), "c": 1 / (1 + 2**-0.5)})


@pytest.mark.parametrize(
    ("learner", "b"),
    [(HALVING, 2 / 3), ("omd:regularizer=entropy,eta=0.6931471805599453", 2 / 3), ("ftrl:eta=1", 1), ("ftl", 1)],
)
def test_when_a_runaway_leader_sleeps_the_others_are_still_told_apart(learner, b):
    answers = play(learner, ABC, [0, 5000, 5001], {"actions": ["b", "c"]})
    assert answers[2]["decision"] == approx({"b": b, "c": 1 - b})


@pytest.mark.parametrize("learner", ["omd", "omd:regularizer=entropy", "omd:regularizer=tsallis", "hedge:share=0.1"])
def test_a_learner_without_sums_gives_a_newcomer_an_equal_share(learner):
    before, after = play(learner, {"losses": {"a": 0, "b": 1}}, ABC)
    assert after["decision"] == approx({"c": 1 / 3} | {name: p * 2 / 3 for name, p in before["decision"].items()})


def test_a_newcomer_is_where_a_sleeper_would_be_even_if_max_move_held_the_decision_back():
    learner, rounds = HALVING + ",max_move=0.01", {"rounds": [[0, 1]] * 10}
    slept = play(learner, ABC, {"actions": ["a", "b"]}, rounds, ABC)
    assert play(learner, {"actions": ["a", "b"]}, rounds, ABC)[-1]["decision"] == approx(slept[-1]["decision"])


def test_a_horizon_is_tuned_once_there_is_a_choice():
    answers = play("hedge:horizon=100", {"losses": {"a": 1}}, {"actions": ["a", "b"]}, [0, 1])
    assert answers[-1]["decision"]["b"] == approx(1 / (1 + math.exp(math.sqrt(math.log(2) / 100))))


@pytest.mark.parametrize("learner", ["hedge", "omd:regularizer=entropy", "auto", "exp3"])
def test_every_action_can_be_replaced_at_once(learner):
    def feedback(better, worse):
        if learner == "exp3":
            return [{"action": name, "loss": loss, "probability": 0.5} for name, loss in ((better, 0), (worse, 1))] * 9
        return [{"losses": {better: 0, worse: 1}}]

    swap = {"actions": ["c", "d"], "remove": ["a", "b"]}
    engine = engine_for(learner)
    assert send(engine, {"actions": ["a", "b"]}, *feedback("a", "b"), swap)[-1]["decision"] == {"c": 0.5, "d": 0.5}
    assert send(engine, *feedback("d", "c"))[-1]["decision"]["d"] > 0.6
