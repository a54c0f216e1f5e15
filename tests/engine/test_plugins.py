"""A plugin that misbehaves is named, and harms nothing else."""

import math

import numpy as np
import pytest
from hedgerow_regret_matching import RegretMatching
from pytest import approx

from hedgerow.catalog import discover
from hedgerow.conformance import ConformanceError, check
from hedgerow.errors import UsageError
from hedgerow.sdk import Learner, State, compiled
from tests.playing import engine_for, play, send


class Fragile(RegretMatching):
    name = "fragile"
    fault: str

    def step(self, state, feedback, decision):
        bound = super().step(state, feedback, decision)
        if feedback.loss.max() == 13:
            decision[:] = 1 / 0 if self.fault == "raise" else float(self.fault)
        return bound


@pytest.mark.parametrize(("fault", "detail"), [("raise", "ZeroDivisionError"), ("nan", "NaN"), ("0.7", "outside")])
def test_a_failing_step_rejects_its_message_and_leaves_the_stream_as_it_was(fault, detail):
    messages = [0, 1], {"rounds": [[1, 0], [0, 13]], "seq": 1}, [3, 1], {"losses": [2, 0], "seq": 1}
    answers = send(engine_for(Fragile(fault=fault)), *messages, keys=[None, None, b"other", None])
    assert answers[1]["reason"] == "learner" and "fragile" in answers[1]["detail"] and detail in answers[1]["detail"]
    assert answers[2]["round"] == 2
    assert answers[3] == play(Fragile(fault=fault), messages[0], messages[3])[-1]


class Still(Learner):
    name = "still"

    def start(self, decision):
        return State(np.zeros((0, len(decision))), np.zeros(0))

    def step(self, state, feedback, decision):
        feedback.loss[:] = 99


@compiled
def refuse_thirteen(constants, state, feedback, decision):
    if feedback.loss[1] == 13:
        raise ValueError("unlucky")
    return math.nan


class Compiled(Still):
    step = refuse_thirteen


def test_a_compiled_step_that_raises_is_contained_too():
    assert [answer.get("reason") for answer in play(Compiled(), [0, 1], [0, 13], [0, 1])] == [None, "learner", None]


def test_a_plugin_needs_no_state_or_bound_and_cannot_touch_the_ledger():
    engine = engine_for(Still())
    assert send(engine, [0, 1])[0]["bound"] is None
    assert next(engine.summaries()).lookahead_regret == 0.5


def test_a_plugin_gets_floors_and_a_bound_that_allows_for_them():
    last = play(RegretMatching(floor=0.1), *[[0, 1]] * 50)[-1]
    assert (last["decision"], last["regret"]) == (approx([0.9, 0.1]), approx(0.4))
    assert last["regret"] <= last["bound"]


class BadStart(Still):
    def start(self, decision):
        return State(np.zeros(3), np.zeros(0))


def test_a_start_of_the_wrong_shape_is_named():
    assert "still raised TypeError('start must give" in play(BadStart(), [0, 1])[0]["detail"]


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(package, source):
        (tmp_path / f"{package}.py").write_text(source)
        info = tmp_path / f"{package}-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[hedgerow]\n{package} = {package}\n")
        monkeypatch.syspath_prepend(tmp_path)
        discover.cache_clear()

    yield install
    discover.cache_clear()


def offering(name):
    return f"""
from hedgerow_regret_matching import RegretMatching, hookimpl
class Mine(RegretMatching):
    name = {name!r}
@hookimpl
def hedgerow_learners():
    return [Mine]
"""


def test_plugins_that_fail_to_load_or_clash_are_named_and_the_rest_work(install):
    install("broken", "import missing_dependency")
    install("silent", "")
    for package, name in [("usurper", "hedge"), ("twin_a", "twin"), ("twin_b", "twin"), ("fine", "fine")]:
        install(package, offering(name))
    catalog = discover()
    assert (catalog.learners["hedge"].package, catalog.learners["fine"].package) == ("hedgerow", "fine")
    for words in (
        "broken failed to load: ModuleNotFound",
        "silent failed",
        "hedgerow and usurper",
        "twin_a and twin_b",
    ):
        assert any(words in problem for problem in catalog.problems)
    with pytest.raises(UsageError, match="twin_a and twin_b"):
        catalog.create("twin")


class Boastful(RegretMatching):
    def step(self, state, feedback, decision):
        return super().step(state, feedback, decision) / 100


class Wild(RegretMatching):
    def step(self, state, feedback, decision):
        decision -= feedback.loss


class Secretive(RegretMatching):
    _rounds: int = 0

    def step(self, state, feedback, decision):
        self._rounds += 1
        decision[:] = np.eye(len(decision))[self._rounds % len(decision)]


class Prying(RegretMatching):
    _first: int = 0

    def step(self, state, feedback, decision):
        # It compares notes between streams, through the one thing that they share.
        self._first = self._first or len(decision)
        decision[:] = np.eye(len(decision))[self._first % len(decision)]


@pytest.mark.parametrize(
    ("learner", "broken"),
    [(Boastful, "its bound"), (Wild, "feasibility"), (Secretive, "restores"), (Prying, "no peeking")],
)
def test_the_conformance_check_names_what_a_learner_breaks(learner, broken):
    with pytest.raises(ConformanceError, match=f"^{broken}"):
        check(learner())
