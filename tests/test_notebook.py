import copy
import math
import pickle
from datetime import datetime

import numpy as np
import pytest

from hedgerow import Rejected, Stream
from hedgerow.errors import UsageError
from hedgerow_learners.hedge import Hedge
from tests.playing import play

LOSSES = np.random.default_rng(0).random((50, 3))
LOSSES[::7, 1] = math.nan


@pytest.mark.parametrize("learner", ["hedge", "omd:max_move=0.1"])
def test_an_array_and_single_rounds_give_the_workers_answers_exactly(learner):
    answers = play(learner, *[[None if math.isnan(x) else x for x in row] for row in LOSSES.tolist()])
    whole, single = Stream(learner), Stream(learner)
    trace, decisions = whole.run(np.asfortranarray(LOSSES)), [single.update(row) for row in LOSSES]
    assert trace.decisions.tolist() == [d.decision for d in decisions] == [a["decision"] for a in answers]
    assert trace.regret.tolist() == [d.regret for d in decisions] == [a["regret"] for a in answers]
    assert [d.bound for d in decisions] == [a["bound"] for a in answers]
    assert whole.summary() == single.summary()


def test_an_arrays_columns_are_the_awake_actions_in_their_listed_order():
    stream = Stream("ftl", actions=["a", "b", "c"])
    stream.send(actions=["c", "a"])
    assert stream.run([[0, 1]]).decisions.tolist() == [[1, 0]]
    assert stream.summary().decision == {"c": 1, "a": 0}


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda s: s.update([0, math.inf]), "past the limit"),
        (lambda s: s.update(np.array([0, -math.inf])), "past the limit"),
        (lambda s: s.update(np.array([0.0, 1, 2])), "3 values for 2"),
        (lambda s: s.update({"a": np.float32("inf")}), "past the limit"),
        (lambda s: s.update([True, False]), "bool"),
        (lambda s: s.update([0, object()]), "object"),
        (lambda s: s.send(id=1), "needs one of"),
        (lambda s: s.run([[0, 1], [0, math.inf]]), "round 2.*limit"),
        (lambda s: s.run([[0, 1], [math.nan, math.nan]]), "round 2.*present"),
        (lambda s: s.run([[0, 1, 2]]), "3 values for 2"),
        (lambda s: s.send(forecasts=[0, 1], outcome=math.nan), "outcome"),
        (lambda s: s.run([["0", "1"]]), "not str"),
        (lambda s: s.run([[0, 1], [0]]), "one length"),
        (lambda s: s.run([0, 1]), "a row a round"),
        (lambda s: s.run([[0, 1]], [1, 2]), "one outcome"),
        (lambda s: s.run([[0, 1]], [1]), "takes losses"),
    ],
)
def test_bad_input_raises_its_cause_and_changes_nothing(attempt, cause):
    stream = Stream()
    stream.update([0, 1])
    before = stream.summary()
    with pytest.raises(Rejected, match=cause):
        attempt(stream)
    assert stream.summary() == before


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda stream: pickle.loads(pickle.dumps(stream))])
def test_a_copy_goes_on_as_the_stream_would_and_leaves_it_alone(duplicate):
    stream = Stream("omd", actions=["a", "b", "c"], name="s")
    stream.run(LOSSES)
    twin = duplicate(stream)
    assert twin.update([0, 1, 1]) == stream.update([0, 1, 1])
    assert twin.summary().rounds == len(LOSSES) + 1


def test_nan_leaves_a_field_out_as_null_does():
    assert Stream().send(losses=[0, 1], id=math.nan, seq=math.nan) == Stream().update([0, 1])


@pytest.mark.parametrize("moment", [datetime.fromisoformat, np.datetime64, lambda text: np.datetime64(text, "ns")])
def test_a_copy_has_the_open_tickets_and_times_may_be_dates(moment):
    stream = Stream("hedge:wait=1h", actions=["a", "b"])
    for name, time in enumerate(["09:00", "10:10", "10:30"]):
        stream.send(ticket=name, time=moment(f"2027-03-01T{time}"))
    copied = pickle.loads(pickle.dumps(stream))
    assert (copied.summary().open_tickets, copied.summary().expired_tickets) == (2, 1)
    assert copied.send(ticket=1, losses=[0, 1]) == stream.send(ticket=1, losses=[0, 1])


def test_a_wrong_keyword_raises():
    with pytest.raises(TypeError, match="'outcomes'; did you mean 'outcome'"):
        Stream().send(forecasts=[1, 2], outcomes=3)


def test_a_saved_stream_goes_on_with_its_learner_and_its_tickets(tmp_path):
    stream = Stream("omd:eta=0.1", actions=["a", "b", "c"], name="é")
    stream.send(ticket=1)
    stream.run(LOSSES)
    stream.save(tmp_path / "s.jsonl")
    assert Stream.load(tmp_path / "s.jsonl").send(ticket=1, losses=[1, 2, 3]) == stream.send(ticket=1, losses=[1, 2, 3])
    assert Stream.load(tmp_path / "s.jsonl", "ftl").summary().learner == "ftl"


def test_load_asks_for_what_the_file_does_not_say(tmp_path):
    for name in "xy":
        stream = Stream(Hedge(eta=0.5), name=name)
        stream.update([0, 1])
        stream.save(tmp_path / name)
    (both := tmp_path / "both").write_text((tmp_path / "x").read_text() + (tmp_path / "y").read_text())
    with pytest.raises(UsageError, match="2 streams"):
        Stream.load(both)
    with pytest.raises(UsageError, match="same `learner`"):
        Stream.load(both, name="y")
    assert Stream.load(both, Hedge(eta=0.5), "y").update([0, 1]) == stream.update([0, 1])
