"""Answers and state are the same, bit for bit, however messages are batched and wherever a restart falls."""

import random
import tracemalloc

import pytest
from hedgerow_regret_matching import RegretMatching

from tests.playing import engine_for, send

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


def without_source(answers):
    return [answer | {"source": None} for answer in answers]


@pytest.mark.parametrize(
    "setup",
    [
        {"learner": "hedge:loss_range=0/1", "shadows": ["omd:loss_range=0/0.9", "ftl:floor=0.2"], "streams": 4},
        {"learner": "ftrl:max_move=0.1,cap=0.6,sample=true", "patterns": {"s1": "ftl", "s2": "omd:domain=box"}},
        {"learner": RegretMatching(loss_range=(0, 1)), "state_bytes": 3200},
    ],
    ids=["shadows", "patterns", "plain"],
)
@pytest.mark.parametrize("seed", range(8))
def test_batches_and_restarts_change_nothing(setup, seed):
    rng = random.Random(seed)
    messages = [any_message(rng, seq) for seq in range(1500)]
    keys = [b"s%d" % rng.randrange(6) for _ in messages]
    alone = engine_for(**setup)
    expected = without_source([send(alone, m, keys=[key])[0] for key, m in zip(keys, messages, strict=True)])
    assert 200 < sum("reason" in answer for answer in expected) < 1300

    whole = engine_for(**setup)
    assert without_source(send(whole, *messages, keys=keys)) == expected
    assert (whole.checkpoint(), whole.shadow_failures) == (alone.checkpoint(), alone.shadow_failures)

    stored, answers = {}, []
    while (start := len(answers)) < len(messages):
        engine, end = engine_for(**setup, snapshots=stored), start + rng.randrange(1, 200)
        answers += send(engine, *messages[start:end], keys=keys[start:end])
        stored |= engine.checkpoint()
    assert without_source(answers) == expected


def test_streams_that_come_and_go_leave_nothing_behind():
    engine, keys = engine_for(), [b"%d" % (i // 2) for i in range(10_000)]
    send(engine, [0, 1], {"reset": True})
    tracemalloc.start()
    send(engine, *[[0, 1], {"reset": True}] * 5000, keys=keys)
    engine.checkpoint()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 200_000  # Their rows took 2 MB.


def test_a_stream_whose_first_message_fails_in_the_loop_is_not_opened():
    engine = engine_for("hedge:loss_range=0/1")
    answers = send(engine, {"losses": [0, 5], "seq": 1}, {"losses": [0, 1, 1], "seq": 1})
    assert [answer.get("round") for answer in answers] == [None, 2]
