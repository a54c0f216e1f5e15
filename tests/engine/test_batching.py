"""Answers and state are the same, bit for bit, however messages are batched and wherever a restart falls."""

import gc
import random
import tracemalloc

import pytest
from hedgerow_regret_matching import RegretMatching

from tests.playing import checkpoint, engine_for, send

NAMES = list("abcdef")


def any_message(rng, seq):
    names = rng.sample(NAMES, rng.choice([2, 3, 3, 3]))

    def values():
        numbers = [rng.choice([rng.random()] * 12 + [None, 2.0]) for _ in names]
        return dict(zip(names, numbers, strict=True)) if rng.random() < 0.6 else numbers

    message = rng.choice(
        [{"losses": values()}] * 12
        + [{"rounds": [values(), values(), {rng.choice(NAMES): 0.5}]}, {"actions": names}] * 2
        + [{"actions": names, "losses": values()}, {"remove": names[:1]}, {"reset": True}, {"oops": 1}]
        + [{"forecasts": values()}, {"forecasts": values(), "outcome": 0.5}]
    )
    return message | ({"seq": seq // 20, "id": seq} if rng.random() < 0.3 else {})


def any_message_or_ticket(rng, seq, kind):
    """Mostly of one kind of feedback, with few names for tickets, so that they often collide."""
    plain, name = any_message(rng, seq), rng.choice(NAMES)
    values = plain.get("losses") or {name: 0.5, "a": 0.25}
    halves = {
        "losses": [{}, {"losses": values}],
        "forecasts": [{"forecasts": values}, {"outcome": 0.5}],
        "bandit": [{"action": name, "probability": 0.5}, {"loss": rng.choice([rng.random()] * 9 + [2])}],
    }[kind]
    ticket = rng.choice(halves) | {"ticket": rng.randrange(6)} | ({"seq": seq // 20} if rng.random() < 0.1 else {})
    keeps_kind = not plain.keys() & {"losses", "rounds", "forecasts"} or rng.random() < 0.02
    message = plain if keeps_kind and rng.random() < (0.05 if "reset" in plain else 0.7) else ticket
    return message | rng.choice([{"time": seq}] * 20 + [{}, {"time": 1e9}, {"time": 0}, {"time": "never"}])


def without_source(answers):
    return [answer | {"source": None} for answer in answers]


@pytest.mark.parametrize(
    "setup",
    [
        {"learner": "hedge:loss_range=0/1", "shadows": ["omd:loss_range=0/0.9", "ftl:floor=0.2"], "streams": 4},
        {"learner": "ftrl:max_move=0.1,cap=0.6,sample=true", "patterns": {"s1": "ftl", "s2": "omd:domain=box"}},
        {"learner": RegretMatching(loss_range=(0, 1)), "state_bytes": 3900},
    ],
    ids=["shadows", "patterns", "plain"],
)
@pytest.mark.parametrize("seed", range(8))
def test_batches_and_restarts_change_nothing(setup, seed):
    rng = random.Random(seed)
    messages = [any_message(rng, seq) for seq in range(1500)]
    keys = [b"s%d" % rng.randrange(6) for _ in messages]
    assert_independent_of_batches_and_restarts(setup, rng, messages, keys)


@pytest.mark.parametrize(
    ("kind", "setup"),
    [
        ("losses", {"learner": "auto:loss_range=0/1", "shadows": ["auto:max_move=0.1", "ftl"], "tickets": 3}),
        ("losses", {"learner": "hedge:wait=40s", "state_bytes": 9000}),
        ("forecasts", {"learner": "auto:wait=60s", "shadows": ["hedge"]}),
        ("bandit", {"learner": "exp3:wait=30s,default_loss=1,loss_range=0/1", "shadows": ["exp3"], "tickets": 4}),
    ],
)
@pytest.mark.parametrize("seed", range(4))
def test_nor_do_they_with_tickets(kind, setup, seed):
    rng = random.Random(seed)
    messages = [any_message_or_ticket(rng, seq, kind) for seq in range(1500)]
    keys = [b"s%d" % rng.randrange(3) for _ in messages]
    answers = assert_independent_of_batches_and_restarts(setup, rng, messages, keys)
    assert sum("ticket" in answer and answer.get("loss") is not None for answer in answers) > 40


def assert_independent_of_batches_and_restarts(setup, rng, messages, keys):
    alone = engine_for(**setup)
    expected = without_source([send(alone, m, keys=[key])[0] for key, m in zip(keys, messages, strict=True)])
    assert 200 < sum("reason" in answer for answer in expected) < 1300

    whole = engine_for(**setup)
    assert without_source(send(whole, *messages, keys=keys)) == expected
    final = checkpoint(alone)
    assert (checkpoint(whole), whole.shadow_failures) == (final, alone.shadow_failures)

    stored, answers = {}, []
    while (start := len(answers)) < len(messages):
        engine, end = engine_for(**setup, snapshots=stored), start + rng.randrange(1, 200)
        answers += send(engine, *messages[start:end], keys=keys[start:end])
        stored |= checkpoint(engine)
    assert without_source(answers) == expected
    assert {key for key in stored if stored[key]} == {key for key in final if final[key]}
    return answers


def test_streams_that_come_and_go_leave_nothing_behind():
    engine, keys = engine_for(), [b"%d" % (i // 2) for i in range(10_000)]
    send(engine, [0, 1], {"reset": True})
    tracemalloc.start()
    send(engine, *[{"ticket": 1, "actions": ["a", "b"]}, {"reset": True}] * 5000, keys=keys)
    checkpoint(engine)
    gc.collect()  # Also empties Python's free lists.
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 100_000  # Their rows took 2 MB.


def test_a_stream_whose_first_message_fails_in_the_loop_is_not_opened():
    engine = engine_for("hedge:loss_range=0/1")
    answers = send(engine, {"losses": [0, 5], "seq": 1}, {"losses": [0, 1, 1], "seq": 1})
    assert [answer.get("round") for answer in answers] == [None, 2]
