"""`fixed` stays at its prior, whatever it is sent."""

import pytest
from pytest import approx

from hedgerow import Stream
from tests.playing import engine_for, send


@pytest.mark.parametrize(
    ("message", "loss"),
    [
        ({"losses": [8, 0, 4]}, 7),
        ({"forecasts": [8, 0, 4], "outcome": 5}, 4),
        ({"action": "a", "loss": 9, "probability": 0.75}, 9),
    ],
)
def test_it_never_moves(message, loss):
    stream = Stream("fixed:prior=3/0/1", ["a", "b", "c"])
    for _ in range(3):
        answer = stream.send(**message)
        assert answer.decision == {"a": 0.75, "b": 0, "c": 0.25}
        assert (answer.loss, answer.bound, answer.instability) == (approx(loss), None, 0)


def test_a_newcomer_gets_the_mean_weight_and_a_sleeper_gets_its_own_back():
    stream = Stream("fixed:prior=3/1", ["a", "b"])
    assert stream.update({"a": 1, "b": 0, "c": 0}).decision == approx({"a": 3 / 6, "b": 1 / 6, "c": 2 / 6})
    assert stream.send(actions=["b", "c"]).decision == approx({"b": 1 / 3, "c": 2 / 3})
    assert stream.send(actions=["a", "b", "c"]).decision == approx({"a": 3 / 6, "b": 1 / 6, "c": 2 / 6})


def test_those_who_stay_share_equally_if_they_had_no_weight():
    stream = Stream("fixed:prior=1/0/0", ["a", "b", "c"])
    stream.send(remove=["a"])
    assert stream.update({"b": 1, "c": 0}).decision == {"b": 0.5, "c": 0.5}


def test_it_takes_a_stream_over_and_returns_it_to_the_prior():
    engine = engine_for("ftl")
    send(engine, [1, 0])
    (answer,) = send(engine_for("fixed:prior=3/1", snapshots=engine.checkpoint()), [1, 0])
    assert answer["decision"] == [0.75, 0.25]
