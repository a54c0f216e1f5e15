"""Opening and settling tickets. Expected values are worked out by hand: under HALVING a loss of 1 halves a weight."""

import pytest
from pytest import approx

from tests.playing import HALVING, checkpoint, engine_for, ledgers, play, send

AB = {"actions": ["a", "b"]}
DRAW = {"ticket": "r9", "action": "a", "probability": 0.25}


def test_losses_are_charged_to_the_decision_that_the_ticket_was_issued_with():
    _, opened, moved, settled = play(HALVING, AB, {"ticket": 7}, [1, 0], {"ticket": 7, "losses": [0, 1], "id": "x"})
    assert (opened["ticket"], opened["round"], opened["loss"]) == (7, 1, None)
    assert opened["decision"] == {"a": 0.5, "b": 0.5}
    assert moved["decision"] == approx({"a": 1 / 3, "b": 2 / 3})
    assert (settled["ticket"], settled["id"], settled["round"]) == (7, "x", 3)
    assert (settled["loss"], settled["regret"]) == approx((0.5, 0.0))
    assert settled["decision"] == approx({"a": 0.5, "b": 0.5})


def test_forecasts_issued_before_any_outcome_are_all_the_plain_mean():
    engine, days = engine_for("hedge"), range(8)
    issued = send(engine, *({"ticket": f"mar-{day}", "forecasts": {"a": 100, "b": 108}} for day in days))
    settled = send(engine, *({"ticket": f"mar-{day}", "outcome": 100} for day in reversed(days)))
    assert [answer["forecast"] for answer in issued + settled] == [104] * 16
    assert [answer["loss"] for answer in settled] == [16] * 8
    assert settled[-1]["decision"]["a"] > 0.9
    summary = ledgers(engine)["hedge"]
    assert (summary.rmse, summary.regret, summary.average) == (4, 128, {"a": 0.5, "b": 0.5})


@pytest.mark.parametrize("learner", ["tsallis-inf", "exp3"])
def test_a_draw_and_its_loss_in_either_order_make_the_round_that_one_message_would(learner):
    start = [
        AB,
        *(
            {"action": name, "loss": loss, "probability": 0.5}
            for name, loss in [("a", 1), ("b", 2), ("a", 1), ("b", 3)]
        ),
    ]
    whole = play(learner, *start, {"action": "a", "probability": 0.25, "loss": 0.3})[-1]
    for halves in ([DRAW, {"ticket": "r9", "loss": 0.3}], [{"ticket": "r9", "loss": 0.3}, DRAW]):
        first, second = play(learner, *start, *halves)[-2:]
        assert (first["round"], first["loss"], first["ticket"]) == (5, None, "r9")
        assert second == whole | {"ticket": "r9"}


@pytest.mark.parametrize(
    "messages",
    [
        [{"ticket": 1}, {"ticket": 1}],
        [{"ticket": 1, "losses": [0, 1]}],
        [{"ticket": 1}, {"ticket": "1", "losses": [0, 1]}],
        [{"ticket": 1}, {"ticket": 1, "losses": [0, 1]}, {"ticket": 1, "losses": [0, 1]}],
        [{"ticket": 1}, {"reset": True}, AB, {"ticket": 1, "losses": [0, 1]}],
        [{"ticket": 1, "outcome": 1}],
        [{"ticket": 1, "forecasts": [1, 2]}, {"ticket": 1, "forecasts": [1, 2]}],
        [DRAW, DRAW],
        [{"ticket": 1, "loss": 0}, {"ticket": 1, "loss": 0}],
    ],
)
def test_opening_an_open_ticket_or_settling_one_that_is_not_is_rejected(messages):
    *accepted, last = play("tsallis-inf" if messages[0].keys() & {"loss", "action"} else "hedge", AB, *messages)
    assert not any("reason" in answer for answer in accepted)
    assert (last["reason"], last["ticket"]) == ("ticket", messages[-1]["ticket"])


@pytest.mark.parametrize(
    ("message", "reason", "cause"),
    [
        ({"ticket": 2, "forecasts": [1, 2], "outcome": 1}, "invalid", "a later message settles it"),
        ({"ticket": 2, "action": "a"}, "invalid", "`action` and `probability`"),
        ({"ticket": 2, "rounds": [[0, 1]]}, "invalid", "`rounds`"),
        ({"ticket": 2, "reset": True}, "invalid", "`reset`"),
        ({"ticket": 2.5}, "invalid", "ticket"),
        ({"ticket": "x" * 257}, "limit", "`ticket` has 257 bytes"),
        ({"ticket": 1, "outcome": 1}, "feedback", "takes losses"),
        ({"ticket": 1, "losses": [0, 1, 2]}, "actions", "3 values for 2"),
        ({"ticket": 1, "losses": [0, 1, 2], "actions": ["a", "b"]}, "actions", "3 values for 2"),
        ({"ticket": 1, "losses": [None, None]}, "actions", "no action is present"),
        ({"ticket": 1, "losses": {"new": 0}}, "actions", "no action is present"),
        ({"ticket": 1, "losses": [0, 5]}, "range", "loss_range"),
        ({"ticket": 1, "losses": [0, 1], "seq": 3}, "duplicate", "`seq` 3"),
        ({"ticket": 2, "seq": 3}, "duplicate", "`seq` 3"),
    ],
)
def test_a_rejected_message_names_its_cause_and_leaves_the_tickets_as_they_were(message, reason, cause):
    engine = engine_for("hedge:loss_range=0/1")
    send(engine, AB, {"ticket": 1, "seq": 3})
    stored = checkpoint(engine)
    (rejected,) = send(engine, message)
    assert rejected["reason"] == reason and cause in rejected["detail"]
    assert stored | checkpoint(engine) == stored
    assert send(engine, {"ticket": 1, "losses": [0, 1]})[0]["loss"] == 0.5


def test_a_ticket_needs_a_decision_and_a_learner_for_its_kind():
    assert "list its `actions` first" in play("hedge", {"ticket": 1})[0]["detail"]
    assert play("hedge", {"ticket": 1} | AB)[0]["decision"] == {"a": 0.5, "b": 0.5}
    assert play("exp3", {"ticket": 1} | AB)[0]["reason"] == "feedback"
    assert play("hedge", {"ticket": 1, "loss": 0} | AB)[0]["reason"] == "feedback"
    assert play("exp3:loss_range=0/1", {"ticket": 1, "loss": 2} | AB)[0]["reason"] == "range"


def test_a_name_is_free_again_once_settled_and_belongs_to_one_stream():
    engine = engine_for()
    answers = send(engine, *[{"ticket": 1} | AB, {"ticket": 1, "losses": [1, 0]}] * 2)
    assert [answer["loss"] for answer in answers] == approx([None, 0.5, None, 1 / 3])
    answers = send(engine, {"ticket": 1} | AB, {"ticket": 1} | AB, keys=[b"one", b"other"])
    assert [answer["round"] for answer in answers] == [1, 1]


def test_tickets_of_one_round_each_get_their_own_choice():
    answers = play("omd:prior=0.8/0.2,sample=true", *({"ticket": number} | AB for number in range(1000)))
    assert 750 < [answer["choice"] for answer in answers].count("a") < 850


def test_a_list_of_losses_follows_the_order_of_the_decision_that_was_issued():
    relisted = [{"ticket": 1} | AB, {"actions": ["c", "b", "a"]}]
    for result in ({"losses": [1, 0]}, {"losses": [0, 0, 1], "actions": ["c", "b", "a"]}):
        settled = play(HALVING, *relisted, {"ticket": 1} | result)[-1]
        assert (settled["loss"], settled["regret"]) == (0.5, 0.5)
        assert settled["decision"]["a"] == approx(settled["decision"]["b"] / 2)


def test_a_removed_action_is_still_charged_and_does_not_come_back():
    opening = {"ticket": 1, "actions": ["a", "b", "c", "d"]}
    result = {"ticket": 1, "losses": {"a": 8, "b": 0, "c": 1, "d": 3, "new": 0}}
    settled = play(HALVING, opening, {"remove": ["a"]}, result)[-1]
    assert (settled["loss"], settled["regret"]) == (3, 3)
    assert list(settled["decision"]) == ["b", "c", "d", "new"]
    assert settled["decision"]["b"] == approx(2 * settled["decision"]["c"])


def test_a_ticket_whose_actions_have_all_left_is_charged_and_teaches_nothing():
    opening, replacing = {"ticket": 1, "forecasts": {"a": 1, "b": 3}}, {"actions": ["c", "d"], "remove": ["a", "b"]}
    settled = play("hedge", opening, replacing, {"ticket": 1, "outcome": 5})[-1]
    assert (settled["forecast"], settled["loss"], settled["regret"]) == (2, 9, 0)
    assert settled["decision"] == {"c": 0.5, "d": 0.5}


def test_an_action_that_has_fallen_asleep_counts_in_the_regret_of_its_tickets():
    settled = play(HALVING, {"ticket": 1} | AB, {"actions": ["b"]}, {"ticket": 1, "losses": {"a": 0, "b": 4}})[-1]
    assert (settled["loss"], settled["regret"], settled["decision"]) == (2, 2, {"b": 1})
    assert settled["bound"] >= 2


def test_a_draw_follows_its_action_through_a_removal():
    names, warm = {"actions": ["x", "a", "b"]}, {"action": "b", "loss": 0, "probability": 0.5}
    result, gone = {"ticket": "r9", "loss": 1}, {"ticket": "gone", "action": "x", "probability": 0.5}
    late = play("exp3", names, DRAW, gone, {"remove": ["x"]}, warm, result, {"ticket": "gone", "loss": 9})
    prompt = play("exp3", names, {"remove": ["x"]}, warm, {"action": "a", "probability": 0.25, "loss": 1})
    assert late[-2]["decision"] == prompt[-1]["decision"] == late[-1]["decision"]
    assert late[-2]["decision"]["a"] < 0.5
    assert (late[-1]["round"], late[-1]["loss"]) == (4, 9)


def test_shadows_are_charged_what_they_would_have_issued():
    engine = engine_for(shadows=["ftl"])
    send(engine, [1, 0], {"ticket": 1}, [0, 1], [0, 1], {"ticket": 1, "losses": [10, 4]})
    summaries = ledgers(engine)
    assert summaries["ftl"].total_loss == 0.5 + 1 + 0.5 + 4
    assert summaries[HALVING].total_loss == approx(0.5 + 2 / 3 + 0.5 + 6)


def test_a_shadow_whose_options_change_is_still_charged_its_own_decision():
    first = engine_for(shadows=["ftl"])
    send(first, [1, 0], {"ticket": 1})
    second = engine_for(shadows=["ftl:wait=1h"], snapshots=checkpoint(first))
    send(second, {"ticket": 1, "losses": [100, 0]})
    assert ledgers(second)["ftl:wait=1h"].total_loss == 0.5


def test_a_bandit_shadow_is_charged_for_the_probability_that_it_would_have_given():
    engine, pull = engine_for("tsallis-inf", shadows=["exp3"]), {"probability": 0.5, "loss": 0}
    send(engine, AB, DRAW, pull | {"action": "b"}, pull | {"action": "a", "loss": 2})
    before = ledgers(engine)["exp3"]
    assert before.decision["a"] < 0.45
    send(engine, {"ticket": "r9", "loss": 5})
    mean = before.total_loss / 2
    assert ledgers(engine)["exp3"].total_loss - before.total_loss == approx(mean + 0.5 * (5 - mean) / 0.25)


def test_a_ticket_outlives_a_change_of_learner_and_of_shadows():
    first = engine_for(shadows=["ftl"])
    send(first, [1, 0], {"ticket": 1}, [0, 1], [0, 1])
    second = engine_for("ftl", shadows=[HALVING, "omd"], snapshots=checkpoint(first))
    (settled,) = send(second, {"ticket": 1, "losses": [10, 4]})
    assert (settled["learner"], settled["loss"]) == ("ftl", approx(6))
    totals = {name: summary.total_loss for name, summary in ledgers(second).items()}
    assert totals == approx(dict.fromkeys(["ftl", HALVING, "omd"], 0.5 + 2 / 3 + 0.5 + 6))


def test_a_stream_at_max_tickets_is_told_of_wait_and_its_neighbours_go_on():
    engine = engine_for(tickets=2)
    *_, full, settled, room = send(
        engine, AB, *({"ticket": n} for n in range(3)), {"ticket": 0, "losses": [0, 1]}, {"ticket": 2}
    )
    assert full["reason"] == "limit" and "`wait`" in full["detail"] and "max_tickets" in full["detail"]
    assert (settled["round"], room["round"]) == (2, 2)
    assert send(engine, {"ticket": 0} | AB, keys=[b"other"])[0]["round"] == 1
    assert ledgers(engine)[HALVING].open_tickets == 2


def test_tickets_count_towards_max_state_bytes_until_they_end():
    engine = engine_for(state_bytes=10_000)
    answers = send(engine, AB, *({"ticket": n} for n in range(40)))
    opened = sum("ticket" in answer and "decision" in answer for answer in answers)
    assert 10 < opened < 40 and "`wait`" in answers[-1]["detail"] and "max_state_bytes" in answers[-1]["detail"]
    assert send(engine, [0, 1], keys=[b"other"])[0]["reason"] == "limit"
    answers = send(engine, {"reset": True}, AB, *({"ticket": n} for n in range(40)))
    assert sum("ticket" in answer and "decision" in answer for answer in answers) == opened
