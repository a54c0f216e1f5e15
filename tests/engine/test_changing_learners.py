"""Shadows, learners by pattern, and a change of learner."""

from dataclasses import dataclass

import numpy as np
import pytest
from hedgerow_regret_matching import RegretMatching
from pytest import approx

from hedgerow.engine.learners.selection import Learners
from hedgerow.errors import StateError
from hedgerow.sdk import State
from tests.playing import HALVING, engine_for, ledgers, play, send

LOSSES = (np.random.default_rng(0).random((120, 3)) + np.repeat([[0, 0.3, 0.5], [0.5, 0, 0]], 60, axis=0)).tolist()


def after(engine, messages, *learners):
    """The last answer of `engine`, and an engine of another learners that has restored its state."""
    last = send(engine, *messages)[-1]
    return last, engine_for(*learners, snapshots=engine.checkpoint())


def test_shadows_learn_as_they_would_live_and_leave_the_answers_alone():
    engine = engine_for("hedge", ["omd", "ftl"])
    assert send(engine, *LOSSES) == play("hedge", *LOSSES)
    for learner, summary in ledgers(engine).items():
        last = play(learner, *LOSSES)[-1]
        assert (summary.regret, summary.decision) == (last["regret"], last["decision"])


def test_a_shadow_skips_what_the_live_learner_rejects():
    engine = engine_for("hedge:loss_range=0/1", ["omd"])
    send(engine, [0, 1], [0, 9], [1, 0])
    assert ledgers(engine)["omd"].rounds == 2


def test_a_failing_shadow_is_switched_off_for_that_stream_and_counted():
    engine = engine_for("hedge", ["omd:loss_range=0/1", "ftl"])
    answers = send(engine, [0, 9], [0, 1], [0, 1], keys=[b"default", b"default", b"other"])
    assert [answer["round"] for answer in answers] == [2, 3, 2]
    assert (list(ledgers(engine)), engine.shadow_failures) == (["hedge", "ftl"], 1)


@pytest.mark.parametrize("opened", [[], [{"actions": ["a", "b"]}]], ids=["opening", "open"])
def test_a_shadow_that_fails_before_a_name_joins_in_the_same_message_stays_off_and_is_counted(opened):
    engine = engine_for("hedge", ["ftl:loss_range=0/1", "omd"])
    answer = send(engine, *opened, {"rounds": [{"a": 5, "b": 0}, {"a": 0, "b": 0, "c": 0}]})[-1]
    assert (answer["round"], list(ledgers(engine)), engine.shadow_failures) == (3, ["hedge", "omd"], 1)


def test_a_shadow_is_not_blamed_for_a_message_that_is_rejected_in_the_end():
    engine = engine_for("hedge", ["ftl:loss_range=0/1"])
    answers = send(engine, {"actions": ["a", "b"]}, {"rounds": [{"a": 5, "b": 0}, {"c": None}]})
    assert (answers[1]["reason"], engine.shadow_failures) == ("actions", 0)
    assert [summary.rounds for summary in ledgers(engine).values()] == [0, 0]


def test_a_shadow_that_could_never_get_feedback_is_left_out():
    learners = Learners("exp3", ["hedge", "tsallis-inf"])
    assert (learners.left_out, [each.spec for each in learners.shadows]) == (["hedge"], ["tsallis-inf"])


def test_the_first_matching_pattern_chooses_the_learner():
    engine = engine_for("hedge", patterns={"eu.web": "ftl", "eu.*": "omd"})
    answers = send(engine, *[[0, 1]] * 3, keys=[b"eu.web", b"eu.api", b"us.web"])
    assert [answer["learner"] for answer in answers] == ["ftl", "omd", "hedge"]


def test_a_new_learner_takes_over_near_the_standing_decision_and_the_totals_go_on():
    last, engine = after(engine_for(HALVING), [[0, 1]] * 3, "hedge:eta=0.001")
    (answer,) = send(engine, [1, 0])
    assert engine.takeovers == [(HALVING, "hedge:eta=0.001")]
    assert (answer["round"], answer["loss"], answer["regret"]) == (5, approx(8 / 9), approx(last["regret"] - 1 / 9))
    assert answer["decision"] == approx([8 / 9, 1 / 9], abs=0.01)
    assert answer["instability"] == approx(last["instability"] + 8 / 9 - answer["decision"][0])


@pytest.mark.parametrize("shadowed", [False, True], ids=["afresh", "promoted"])
@pytest.mark.parametrize("learner", ["hedge", "ftrl:floor=0.1", "omd:regularizer=tsallis", "omd:domain=box,low=-1"])
def test_regret_and_its_bound_span_a_change_of_learner(learner, shadowed):
    first = engine_for("ftl", [learner] * shadowed)
    answers = send(first, *LOSSES[:60])
    answers += send(engine_for(learner, snapshots=first.checkpoint()), *LOSSES[60:])
    sums = np.sum(LOSSES, axis=0)
    best = (
        -sums.sum() if "box" in learner else 0.1 * sums.sum() + 0.7 * sums.min() if "floor" in learner else sums.min()
    )
    assert answers[-1]["regret"] == approx(sum(answer["loss"] for answer in answers) - best)
    assert all(answer["regret"] <= answer["bound"] + 1e-9 for answer in answers)


def test_a_promoted_shadow_keeps_what_it_learned_and_the_old_learner_can_shadow_it():
    _, engine = after(engine_for("ftl", ["hedge"]), LOSSES[:60], "hedge", ["ftl"])
    assert send(engine, *LOSSES[60:])[-1]["decision"] == play("hedge", *LOSSES)[-1]["decision"]
    assert ledgers(engine)["ftl"].regret == play("ftl", *LOSSES)[-1]["regret"]


def test_a_new_shadow_starts_from_the_live_totals():
    last, engine = after(engine_for("hedge"), LOSSES, "hedge", ["omd"])
    send(engine, [1, 1, 1])
    assert ledgers(engine)["omd"].regret == last["regret"] and not engine.takeovers


def test_respelling_a_learner_or_changing_what_it_publishes_is_no_takeover():
    _, engine = after(engine_for("ftrl:eta=0.5,floor=0.1"), LOSSES[:60], "ftrl:floor=.1, eta=.50,sample=true")
    assert send(engine, *LOSSES[60:])[-1]["decision"] == play("ftrl:eta=0.5,floor=0.1", *LOSSES)[-1]["decision"]
    assert not engine.takeovers


def test_a_learner_with_no_feasible_decision_for_a_stored_stream_is_refused():
    with pytest.raises(StateError, match=r"'default' cannot be taken over .* floor=0\.4"):
        after(engine_for("hedge"), LOSSES, "hedge:floor=0.4")


class Newer(RegretMatching):
    version = 2


class Migrating(Newer):
    def start(self, decision):
        return Regrets(np.zeros(len(decision)))

    def migrate(self, version, stored):
        return Regrets(stored["vectors"][0]) if version == 1 else None

    def step(self, state, feedback, decision):
        super().step(State(state.regret[None], np.zeros(1)), feedback, decision)


@dataclass
class Regrets:
    regret: np.ndarray


def test_a_plugin_can_carry_its_older_state_over():
    _, engine = after(engine_for(RegretMatching()), LOSSES[:60], Migrating())
    assert not engine.takeovers
    assert send(engine, *LOSSES[60:])[-1]["decision"] == play(RegretMatching(), *LOSSES)[-1]["decision"]


def test_a_plugin_takes_over_its_older_state_and_refuses_its_newer():
    _, engine = after(engine_for(RegretMatching()), LOSSES, Newer())
    assert engine.takeovers
    with pytest.raises(StateError, match="newer version of regret-matching"):
        after(engine, LOSSES, RegretMatching())


@pytest.mark.parametrize("shadows", [[], ["hedge"]])
def test_negative_regret_from_before_a_takeover_is_no_credit_against_a_newcomer(shadows):
    history = {"actions": ["a", "b"]}, {"rounds": [[0, 1]] * 100 + [[1, 0]] * 100}
    last, engine = after(engine_for("omd", shadows), history, "hedge")
    (answer,) = send(engine, {"actions": ["a", "b", "c"]})
    assert last["regret"] < -50 and answer["bound"] >= answer["regret"] == 0


@pytest.mark.parametrize("learner", ["hedge:eta=0.1,discount=0.9", "hedge:eta=0.1,share=0.05"])
def test_a_learner_that_forgets_also_forgets_what_it_took_over(learner):
    _, engine = after(engine_for("hedge"), [[0, 1]] * 100, learner)
    answers = send(engine, *[[1, 0]] * 500)
    assert answers[0]["decision"][0] > 0.9
    assert answers[-1]["decision"] == approx(play(learner, *[[1, 0]] * 500)[-1]["decision"])


@pytest.mark.parametrize(("old", "new"), [("exp3", "tsallis-inf"), ("tsallis-inf", "exp3")])
def test_a_bandit_learner_takes_over_near_the_standing_decision_and_can_leave_it(old, new):
    def route(engine, best, rounds):
        shares, (answer,) = [], send(engine, {"actions": ["a", "b"]})
        for noise in np.random.default_rng(1).random(rounds):
            choice = answer["choice"]
            pull = {"action": choice, "loss": noise + (choice != best), "probability": answer["decision"][choice]}
            (answer,) = send(engine, pull)
            shares.append(answer["decision"]["a"])
        return shares

    first = engine_for(old)
    assert route(first, "a", 1000)[-1] > 0.95
    shares = route(engine_for(new, snapshots=first.checkpoint()), "b", 1500)
    assert shares[0] > 0.9 and shares[-1] < 0.1


def test_auto_takes_over_near_the_standing_decision_and_can_leave_it():
    _, engine = after(engine_for("hedge"), [[0, 1]] * 100, "auto")
    answers = send(engine, [1, 1], [0.4, 0.5], *[[1, 0]] * 20)
    assert min(answer["decision"][0] for answer in answers[:2]) > 0.95 and answers[-1]["decision"][0] < 0.05


def test_with_no_learner_given_a_stored_stream_keeps_its_own_and_others_get_auto():
    first = engine_for("omd:eta=0.5", patterns={"mine": "ftl"})
    send(first, [0, 1], [0, 1], [0, 1], {"reset": True, "seq": 1}, keys=[b"kept", b"mine", b"moved", b"reset"])
    engine = engine_for(None, patterns={"moved": "hedge"}, snapshots=first.checkpoint())
    answers = send(engine, *[[1, 0]] * 5, keys=[b"kept", b"mine", b"moved", b"reset", b"new"])
    assert [answer["learner"] for answer in answers] == ["omd:eta=0.5", "ftl", "hedge", "auto", "auto"]
    assert engine.takeovers == [("omd:eta=0.5", "hedge")]
    assert answers[0]["decision"] == approx([0.5, 0.5])


def test_a_stream_whose_learner_is_not_installed_is_refused_rather_than_taken_over():
    first = engine_for(RegretMatching())
    send(first, [0, 1])
    with pytest.raises(StateError, match=r"cannot keep its learner.*regret-matching.*--learner"):
        engine_for(None, snapshots=first.checkpoint())


def test_a_shadow_that_takes_other_feedback_is_left_out_and_has_not_failed():
    shadows, draw = ["hedge", "exp3"], {"action": "a", "loss": 1, "probability": 0.5}
    first = engine_for("fixed", shadows)
    send(first, {"actions": ["a", "b"]}, draw)
    second = engine_for("fixed", shadows, snapshots=first.checkpoint())
    send(second, draw)
    assert list(ledgers(second)) == ["fixed", "exp3"]
    assert first.shadow_failures == second.shadow_failures == 0
