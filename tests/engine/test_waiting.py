"""`wait`, `default_loss`, and the times that they go by."""

import json
import random

import pytest

from hedgerow.catalog import discover
from hedgerow.errors import UsageError
from tests.playing import checkpoint, engine_for, ledgers, play, send

AB = {"actions": ["a", "b"]}
T = 1_700_000_000
CLICKS = "tsallis-inf:wait=10s,default_loss=1"


def opened(*times, first=0):
    return [{"ticket": number, "time": time} | AB for number, time in enumerate(times, first)]


def still_open(engine, names):
    """Found out by settling them."""
    answers = send(engine, *({"ticket": name, "losses": [0, 0]} for name in names))
    return [answer["ticket"] for answer in answers if "decision" in answer]


def test_tickets_older_than_wait_are_dropped_and_counted():
    engine = engine_for("hedge:wait=10s")
    send(engine, *opened(0, 4, 5, 15, 16))
    summary = ledgers(engine)["hedge:wait=10s"]
    assert (summary.rounds, summary.open_tickets, summary.expired_tickets) == (0, 3, 2)
    assert still_open(engine, range(5)) == [2, 3, 4]


def test_without_wait_nothing_expires_and_time_is_not_read():
    engine = engine_for("hedge")
    send(engine, *opened(0, 1e9, 2e9, "teatime", {"any": "thing"}))
    assert still_open(engine, range(5)) == [0, 1, 2, 3, 4]


def test_a_draw_with_no_result_is_settled_at_default_loss_in_the_answer_that_ends_it():
    def draw(name, action, time):
        return {"ticket": name, "action": action, "probability": 0.5, "time": time}

    start = [AB, draw(1, "a", 0), draw(2, "b", 1), draw(3, "a", 2), {"ticket": 2, "loss": 0, "time": 10.5}]
    expired = play(CLICKS, *start, draw(4, "b", 11))[-1]
    reported = play(CLICKS, *start, {"ticket": 1, "loss": 1, "time": 5})[-1]
    assert (expired["round"], expired["loss"], expired["ticket"]) == (3, None, 4)
    assert expired | {"ticket": 1, "loss": 1, "choice": None} == reported | {"choice": None}
    assert expired["decision"]["b"] > 0.5


def test_a_loss_whose_draw_never_comes_is_dropped():
    engine = engine_for(CLICKS)
    send(engine, AB, {"ticket": 1, "loss": 0, "time": 0}, AB | {"time": 11}, AB | {"time": 12})
    summary = ledgers(engine)[CLICKS]
    assert (summary.rounds, summary.open_tickets, summary.expired_tickets) == (0, 0, 1)


def test_clicks_alone_find_the_better_banner():
    rng, engine, rates = random.Random(0), engine_for("tsallis-inf:wait=60s,default_loss=1"), {"a": 0.02, "b": 0.1}
    decision, clicks, shown = send(engine, AB)[0]["decision"], {}, []
    for second in range(8000):
        (action,) = rng.choices(list(decision), decision.values())
        if rng.random() < rates[action]:
            clicks.setdefault(second + rng.randrange(50), []).append(second)
        draw = {"ticket": second, "action": action, "probability": decision[action], "time": second}
        results = [{"ticket": name, "loss": 0, "time": second} for name in clicks.pop(second, [])]
        decision = send(engine, draw, *results)[-1]["decision"]
        shown.append(action)
    assert shown[4000:].count("b") > 3200


@pytest.mark.parametrize("wild", [1_700_000_000_000, "9999-01-01", 1_700_003_600, 1_700_000_014, 0, -1e300, 1e300])
@pytest.mark.parametrize("place", range(7))
def test_one_wild_time_ends_no_other_ticket_and_does_not_stop_them_ending(wild, place):
    engine, times = engine_for("hedge:wait=10s"), [1_700_000_000 + second for second in range(6)]
    messages = opened(*times)
    messages.insert(place, {"ticket": "wild", "time": wild} | AB)
    send(engine, *messages, *opened(1_700_000_007, 1_700_000_008, first=6))
    stored = checkpoint(engine)
    assert still_open(engine_for("hedge:wait=10s", snapshots=stored), range(8)) == list(range(8))
    send(engine, *(AB | {"time": 1_700_000_010 + second} for second in range(27)))
    assert still_open(engine, [*range(8), "wild"]) == []


def test_after_a_long_silence_the_second_message_ends_what_came_before_it():
    engine = engine_for("hedge:wait=10m")
    send(engine, *opened("2027-03-01T09:00", "2027-03-02T09:00"))
    assert still_open(engine_for("hedge", snapshots=checkpoint(engine)), [0, 1]) == [0, 1]
    send(engine, *opened("2027-03-02T10:05+01:00", first=2))
    assert still_open(engine, range(3)) == [1, 2]


def test_a_producer_that_lags_ends_no_ticket_early():
    engine = engine_for("hedge:wait=100s")
    for second in range(1000, 1050):
        send(engine, *opened(second, second, first=2 * second), *[AB | {"time": second - 900}] * 2)
    assert len(still_open(engine, range(2000, 2100))) == 100


@pytest.mark.parametrize("times", [(0, T, T + 1), (T, 0, T + 1), (T, T + 1, 1e12), (T - 7200, T, T + 1)])
@pytest.mark.parametrize("waited_before", [False, True])
def test_tickets_from_before_wait_get_a_whole_one_whatever_the_first_times(times, waited_before):
    first = engine_for("hedge:wait=1h")
    send(first, *[AB | {"time": 5}] * 2 if waited_before else [AB])
    second = engine_for("hedge", snapshots=(stored := checkpoint(first)))
    send(second, *opened(None, None))
    engine = engine_for("hedge:wait=1h", snapshots=stored | checkpoint(second))
    send(engine, *(AB | {"time": time} for time in times[waited_before and times[0] < T :]), AB | {"time": T + 2})
    assert still_open(engine, [0, 1]) == [0, 1]


def test_expiry_recovers_from_a_run_of_times_in_milliseconds():
    engine = engine_for("hedge:wait=10s")
    send(engine, *opened(*(1000 * T + number for number in range(5))), *opened(*range(T, T + 30), first=5))
    assert still_open(engine, range(35)) == list(range(23, 35))


@pytest.mark.parametrize("times", [range(T, T - 2000, -20), [time for n in range(100) for time in (T + 20 * n, 0)]])
def test_no_times_take_a_stream_far_past_max_tickets(times):
    engine = engine_for("hedge:wait=10s", tickets=5)
    send(engine, *opened(*times))
    assert ledgers(engine)["hedge:wait=10s"].open_tickets <= 13


def test_a_record_without_time_goes_by_its_timestamp():
    engine, values = engine_for("hedge:wait=10s"), [json.dumps(m).encode() for m in opened(None, None, None, 16)]
    list(engine.process([None] * 4, values, lambda _: {}, [0, 4_000, 15_000, 0].__getitem__))
    assert still_open(engine, range(4)) == [2, 3]


@pytest.mark.parametrize("time", ["teatime", True, [1], 10**400, None])
def test_under_wait_a_ticket_with_no_readable_time_is_rejected(time):
    (answer,) = play("hedge:wait=1m", *opened(time))
    assert answer["reason"] == "invalid" and "`time`" in answer["detail"] and "ISO 8601" in answer["detail"]


def test_a_rejected_message_moves_no_time():
    engine = engine_for("hedge:wait=10s,loss_range=0/1")
    bad = [{"losses": [0, 5]}, {"rounds": [[0, 1], {"c": 0, "a": 0}, [5, 5, 5]]}, {"ticket": 0}]
    answers = send(engine, *opened(0), *(message | {"time": time} for time in (9, 18, 27) for message in bad))
    assert all("reason" in answer for answer in answers[1:])
    assert still_open(engine, [0]) == [0]


def test_wait_frees_a_stream_that_is_full_of_tickets_from_before_it():
    full = engine_for("hedge", tickets=3)
    send(full, *opened(None, None, None))
    engine = engine_for("hedge:wait=10s", snapshots=checkpoint(full), tickets=3)
    assert not engine.takeovers
    answers = send(engine, *opened(0, 1, 2, 30, 31, 32, first=3))
    assert ["decision" in answer for answer in answers] == [True, True, False, True, True, True]
    assert still_open(engine, range(9)) == [6, 7, 8]


def test_a_draw_that_expires_after_a_removal_teaches_its_own_action():
    draws = [{"ticket": name, "action": name, "probability": 0.3, "time": 0} for name in "xab"]
    start = [{"actions": ["x", "a", "b"]}, *draws, {"ticket": "b", "loss": 0, "time": 9}]
    last = play(CLICKS, *start, {"remove": ["x"], "time": 15}, AB | {"time": 16}, AB | {"time": 17})[-1]
    assert last["round"] == 4 and last["decision"]["a"] < 0.5


@pytest.mark.parametrize(("text", "seconds"), [("90s", 90), ("10m", 600), ("1.5h", 5400), ("7d", 604_800), ("5", 5)])
def test_durations(text, seconds):
    assert discover().create(f"hedge:wait={text}").wait.total_seconds() == seconds


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("hedge:wait=soon", "such as 90s"),
        ("hedge:wait=0s", "greater than"),
        ("exp3:default_loss=1", "needs wait"),
        ("hedge:wait=1m,default_loss=1", "bandit"),
        ("exp3:wait=1m,default_loss=2,loss_range=0/1", "outside loss_range"),
    ],
)
def test_options_that_cannot_work_are_refused(spec, cause):
    with pytest.raises(UsageError, match=cause):
        discover().create(spec)
