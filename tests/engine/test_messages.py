"""Every record gets one answer, and a rejected one changes nothing."""

import itertools
import json
import random

import pytest
from pytest import approx

from hedgerow.engine.engine import Engine
from hedgerow.engine.learners.selection import Learners
from hedgerow.engine.messages import Message
from tests.playing import HALVING, engine_for, play, send


def test_a_decision_has_exactly_the_documented_fields():
    assert play("ftl", {"stream": "s", "losses": [0, 1], "note": "ignored"}) == [
        {"stream": "s", "learner": "ftl", "round": 2, "decision": [1, 0]}
        | {"loss": 0.5, "regret": 0.5, "bound": 0.5, "instability": 0.5}
    ]


def test_names_may_come_in_any_order():
    last = play(HALVING, {"losses": {"eu": 0, "us": 1}}, {"losses": {"us": 1, "eu": 0}})[-1]
    assert (last["round"], last["regret"]) == (3, approx(1 / 2 + 1 / 3))
    assert last["decision"] == approx({"eu": 0.8, "us": 0.2})


def test_streams_are_independent_and_named_by_key_then_field_then_default():
    messages = {"losses": [1, 0]}, {"stream": "b", "losses": [0, 1]}, [0, 0], {"stream": "a", "losses": [0, 0]}
    answers = send(engine_for(), *messages, keys=[b"a", None, b"", b"a"])
    assert [(a["stream"], a["round"]) for a in answers] == [("a", 2), ("b", 2), ("default", 2), ("a", 3)]
    assert answers[1]["decision"] == approx([2 / 3, 1 / 3])


def test_rounds_are_answered_once_as_the_last_of_them_would_be():
    rounds = [{"a": 0, "b": 1}, {"a": 1, "c": 0}, [0.5, None, 0.25], {"d": 3, "a": 0, "b": 2}, {"d": 0, "c": 1}]
    one_by_one = play("hedge", *[{"losses": losses} for losses in rounds])
    assert play("hedge", {"rounds": rounds, "id": 4}) == [one_by_one[-1] | {"id": 4}]


def test_a_retry_counts_once_even_across_a_reset():
    retry = {"losses": [0, 1], "seq": 7}
    answers = play(HALVING, retry, retry, retry | {"seq": 9, "id": "x"}, {"reset": True, "id": 0}, retry, [0, 0, 0])
    assert [answer.get("reason") for answer in answers] == [None, "duplicate", None, None, "duplicate", None]
    assert (answers[2]["decision"], answers[2]["id"]) == (approx([0.8, 0.2]), "x")
    assert answers[3] == {"stream": "default", "reset": True, "id": 0}
    assert (answers[5]["round"], answers[5]["instability"]) == (2, 0)


def test_a_reset_deletes_the_snapshot():
    engine = engine_for()
    send(engine, [0, 1], {"reset": True})
    assert (engine.checkpoint(), engine.store.open_count) == ({b"default": None}, 0)


BAD = [
    (None, "malformed", "no value"),
    (b"{", "malformed", "JSON"),
    (b'{"losses": [NaN, 1]}', "malformed", "NaN"),
    (b'{"losses": [0, 1], "id": "\xff"}', "malformed", "UTF-8"),
    (b'{"x": ' + b"[" * 100_000, "malformed", "nested"),
    (b'"text"', "invalid", "Expected"),
    ({"losses": ["0", 1]}, "invalid", "losses[0]"),
    ({"losses": {"eu": 1, "us": "x"}}, "invalid", "losses['us']"),
    ({"rounds": [[0, 1], {"eu": 1e101}]}, "limit", "rounds[1]['eu']"),
    ({"losses": [True, 0]}, "invalid", "bool"),
    ({"losses": []}, "invalid", "losses"),
    ({"loses": [0, 1]}, "invalid", "`losses`"),
    ({"losses": [0, 1], "seq": 1.5}, "invalid", "seq"),
    ({"losses": [0, 1], "reset": True}, "invalid", "separate"),
    ({"action": "a", "loss": 1}, "invalid", "probability"),
    ({"action": "a", "loss": 1, "probability": 0}, "invalid", "probability"),
    ({"losses": [None, None]}, "actions", "present"),
    ({"rounds": [[0, 1], [None, None]]}, "actions", "round 2"),
    ({"rounds": [[0, 1], [0]]}, "actions", "reset"),
    ({"rounds": [{"a": 0}, {"b": 1}, {"c": None}]}, "actions", ""),
    ({"actions": ["a", "a"]}, "actions", ""),
    ({"losses": [1e308, 0, 0]}, "limit", "1e+100"),
    (b'{"losses": [1e999, 0]}', "limit", "losses[0]"),
    ({"forecasts": [1, 2], "outcome": 1e51}, "limit", "1e+50"),
    ({"losses": [0, 1], "id": "é" * 129}, "limit", "256"),
    ({"losses": [0, 1], "stream": "s" * 257}, "limit", "256"),
    ({"losses": [0] * 10_001}, "limit", "10000"),
]


@pytest.mark.parametrize(("message", "reason", "detail"), BAD, ids=range(len(BAD)))
def test_a_bad_message_is_rejected_with_its_cause_and_changes_nothing(message, reason, detail):
    answers = play(HALVING, message, [0, 1], message, [0, 1])
    for index in (0, 2):
        assert (answers[index]["reason"], answers[index]["source"]) == (reason, {"line": index})
        assert detail in answers[index]["detail"]
    assert answers[1::2] == play(HALVING, [0, 1], [0, 1])


def test_a_fault_in_rounds_is_counted_from_the_first():
    (answer,) = play("hedge", {"rounds": [{"a": 1}, {"a": 1}, {"a": 1, "b": 2}, {"a": None}]})
    assert answer["detail"].startswith("round 4 of these: no action")


PLAIN = {"losses": [0, 1]}
PULL = {"action": "a", "loss": 1, "probability": 0.5}
FORECAST = {"forecasts": [0, 1], "outcome": 1}
CHANGES = {"stream": "other", "losses": [1, 0], "rounds": [[0, 1]], "actions": ["b", "a"], "remove": ["a"]}
CHANGES |= {"reset": True, "id": 1, "seq": 1, "forecasts": [1, 0], "outcome": 0, "action": "b", "loss": 9}
CHANGES |= {"probability": 0.1, "ticket": 1, "time": "never", "relatives": [1, 2], "publish_seq": [1, 1]}


@pytest.mark.parametrize("field", Message.__struct_fields__)
def test_every_field_counts_on_a_stream_that_is_used_to_messages_without_it(field):
    usual = PULL if field in PULL else FORECAST if field in FORECAST else PLAIN
    history = {"actions": ["a", "b"]}, usual | {"loss": 0}, usual

    def answers(message):
        engine = engine_for("exp3" if usual is PULL else "hedge:wait=1m")
        return send(engine, *history, message, message, keys=[b"s"] * 5)

    assert answers(usual | {field: CHANGES[field]}) != answers(usual)


def test_a_rejection_shows_its_stream_its_id_and_the_start_of_the_input():
    value = json.dumps({"stream": "s", "id": "x", "losses": ["?"] * 1000}).encode()
    (answer,) = play("hedge", value)
    assert (answer["stream"], answer["id"], answer["value"]) == ("s", "x", value[:200].decode())


def test_a_key_must_be_text_agree_with_the_field_and_be_there_if_required():
    answers = send(engine_for(), [0, 1], {"stream": "b", "losses": [0, 1]}, keys=[b"\xff", b"a"])
    answers += send(Engine(Learners("hedge"), keys_required=True), [0, 1])
    assert [(a["stream"], a["reason"]) for a in answers] == [(None, "key"), ("a", "key"), (None, "key")]


def test_mangled_messages_never_crash_the_engine_and_rejected_ones_leave_no_trace():
    seeds = [
        {"losses": {"a": 0.5, "b": None, "c": 2}, "id": "x", "seq": 1},
        {"rounds": [[0, 1, 2], {"a": 1e99, "d": 1}], "stream": "default"},
        {"actions": ["c", "a"], "losses": [1, 2]},
        {"forecasts": {"a": 1, "b": 2}, "outcome": 3},
        {"action": "a", "loss": 1, "probability": 0.5},
        {"remove": ["b"], "reset": False},
        {"reset": True},
    ]
    rng, values = random.Random(0), []
    for _ in range(20_000):
        value = bytearray(json.dumps(rng.choice(seeds)).encode())
        for _ in range(rng.randrange(3)):
            at = rng.randrange(len(value))
            value[at : at + rng.randrange(3)] = rng.choices(b'019e-.,:"[]{}abn\\u\xff\x00', k=rng.randrange(3))
        values.append(bytes(value))
    fuzzed, clean = engine_for("hedge"), engine_for("hedge")
    answers = send(fuzzed, *values)
    accepted = [(value, answer) for value, answer in zip(values, answers, strict=True) if "reason" not in answer]
    assert 2000 < len(accepted) < 18_000
    assert send(clean, *[value for value, _ in accepted]) == [answer for _, answer in accepted]
    assert fuzzed.checkpoint() == clean.checkpoint()


@pytest.mark.parametrize("width", [1, 15, 16, 33, 70_000 // 9])
def test_answers_carry_any_text_and_every_float_exactly(width):
    names = ["\x00\x01\x02\x03", ",", "null", "%b", "é" * 128]
    numbers = [-2.2250738585072014e-308, 5e-324, -1e100, 1e16, 123456789012345680.0, -0.00001234567890123457, 0.0]
    cases = list(itertools.product(names, numbers))
    messages = [{"losses": [number] * width, "id": name} for name, number in cases]
    answers = send(engine_for("ftl"), *messages, keys=[name.encode() for name, _ in cases])
    assert [(answer["stream"], answer["id"], answer["loss"]) for answer in answers] == [(n, n, x) for n, x in cases]
    assert [repr(answer["round"]) for answer in answers[:7]] == list("2345678")
    assert answers[-1]["decision"] == approx([1 / width] * width)


def test_seq_is_compared_exactly_over_its_whole_range():
    seqs = [-(2**63), -(2**63), -1, 0, 2**32 - 1, 2**32, 2**63 - 2, 2**63 - 1, 2**63 - 2]
    answers = play("hedge", *[{"losses": [0, 1], "seq": seq} for seq in seqs])
    assert [index for index, answer in enumerate(answers) if "reason" in answer] == [1, 8]
    assert answers[-1]["detail"] == f"`seq` {2**63 - 2} is not above the stream's last, {2**63 - 1}"


def test_any_text_can_name_an_action():
    names = ['a",', "100%", "%b", '"],[', "a,b", "\n\x00", "é", ""]
    (answer,) = play("hedge", {"losses": dict.fromkeys(names, 1)})
    assert answer["decision"] == approx(dict.fromkeys(names, 1 / 8))


@pytest.mark.parametrize(
    ("message", "field", "meant"),
    [
        *(
            ({"forecasts": [1, 2], name: 3}, name, "outcome")
            for name in ("Outcome", "outcomes", "actual", "y", "outcom")
        ),
        ({"actions": ["a", "b"], "Losses": [0, 1]}, "Losses", "losses"),
        ({"action": "a", "probability": 0.5, "los": 1}, "los", "loss"),
        ({"ticket": 1, "reward": 1}, "reward", "loss"),
        ({"loses": {"a": 1}}, "loses", "losses"),
    ],
)
def test_a_message_that_plays_no_round_for_a_misspelt_field_is_rejected_naming_it(message, field, meant):
    for before in ([], [{"actions": ["a", "b"], "note": 1}]):
        answer = play("hedge", *before, message)[-1]
        assert answer["reason"] == "invalid" and f"'{field}' is not a field" in answer["detail"]
        assert f"`{meant}`" in answer["detail"]


@pytest.mark.parametrize(
    "extra",
    [
        {"store": 7, "horizon": 3, "round": 5, "host": 1, "lots": 2, "outcome_id": 9, "time": 4, "count": 1},
        {"target": "sales", "actual": None},
        {"outcome": 1, "actual": 5},
    ],
)
def test_harmless_extra_fields_stay_ignored(extra):
    usual = {"forecasts": [1, 2]} | ({"outcome": 1} if "outcome" in extra else {})
    assert play("hedge", usual | extra) == play("hedge", usual)


def test_what_a_file_has_published_before_is_a_duplicate_until_a_reset():
    def rows(file, *numbers, **fields):
        return [{"losses": {"a": 0, "b": 1} | fields, "publish_seq": [file, number]} for number in numbers]

    engine = engine_for()
    send(engine, *rows(1, 1, 2), *rows(2, 1), *rows(3, 1), *rows(4, 1))
    engine = engine_for(snapshots=engine.checkpoint())
    answers = send(engine, *rows(1, 1, 2, 3), *rows(1, 3, new=1), *rows(5, 1), *rows(3, 1), *rows(2, 1))
    assert [answer.get("round", answer.get("reason")) for answer in answers] == [
        *("duplicate", "duplicate", 7, "duplicate"),
        *(8, "duplicate", 9),
    ]
    assert send(engine, {"reset": True}, *rows(2, 1))[-1]["round"] == 2
