"""What holds for every combination, on every input."""

import itertools

import numpy as np
import psutil
import pytest
from pytest import approx

from hedgerow import Stream
from hedgerow.catalog import discover
from hedgerow.conformance import check
from hedgerow.errors import UsageError

DEFAULTS = ["hedge", "ftrl", "omd", "ftl"] + [
    f"{name}:regularizer={regularizer}"
    for name in ("ftrl", "omd")
    for regularizer in ("entropy", "log-barrier", "tsallis")
]
RATES = ["", "eta=0.5", "eta=1e300", "rate=sqrt", "rate=sqrt,eta=2", "horizon=100"]
DOMAINS = ["", "floor=0.02,cap=0.3", "cap=0.5", "prior=5/1/1/2/1", "domain=box,low=-2,high=3", "domain=ball,radius=4"]


def spec(learner, *options):
    name, _, first = learner.partition(":")
    return f"{name}:{','.join(filter(None, [first, *options]))}"


def runs(learner):
    try:
        discover().create(learner)
    except UsageError:
        return False
    return True


def combinations(learner):
    steps = ["", "stabilize=true", "stabilize=false"]
    return filter(runs, (spec(learner, *options) for options in itertools.product(RATES, DOMAINS, steps)))


def least_cost(learner, sums):
    """The cost of the best fixed decision, by filling the cheapest actions first."""
    if "ball" in learner:
        return -4 * np.hypot.reduce(sums)
    if "box" in learner:
        return np.minimum(-2 * sums, 3 * sums).sum()
    _, floor, cap = discover().create(learner).feasible
    extra = np.diff(np.minimum((cap - floor) * np.arange(6), 1 - 5 * floor))
    return np.sort(sums) @ (floor + extra)


def assert_feasible(learner, points):
    assert np.isfinite(points).all(), learner
    if "ball" in learner:
        assert np.linalg.norm(points, axis=-1).max() <= 4 + 1e-12, learner
        return
    _, low, high = discover().create(learner).feasible
    assert low <= points.min() and points.max() <= high, learner
    assert "box" in learner or abs(points.sum(-1) - 1).max() < 1e-12, learner


@pytest.mark.parametrize("learner", DEFAULTS)
def test_decisions_are_feasible_and_regret_is_under_its_bound_at_every_scale(learner):
    random = np.random.default_rng(0)
    shapes = [
        random.normal(size=(60, 5)),
        random.integers(0, 2, (60, 5)),
        random.normal(size=(60, 5)) * 10.0 ** random.integers(-30, 1, (60, 5)),
        np.repeat(random.random((3, 5)), 20, axis=0),
    ]
    for combination in combinations(learner):
        for scale in (1e-300, 1.0, 1e99):
            stream = Stream(combination)
            for losses in shapes:
                trace = stream.run(losses * scale)
                assert_feasible(combination, trace.decisions)
                assert not (trace.regret > trace.bound + 1e-10 * scale).any(), (combination, scale)
                assert np.isfinite(trace.regret).all() and np.isfinite(trace.instability).all()
                # The log-barrier's reach can be infinite, and the textbook bound overflows at such a rate.
                assert "log-barrier" in learner or "1e300" in combination or np.isfinite(trace.bound).all(), (
                    combination,
                    scale,
                )


@pytest.mark.parametrize("learner", DEFAULTS)
def test_regret_is_under_its_bound_against_an_adversary_who_sees_each_decision(learner):
    for combination in combinations(learner):
        stream = Stream(combination, actions=list("abcde"))
        x, paid, sums = np.array(list(stream.summary().decision.values())), 0.0, np.zeros(5)
        for turn in range(50):
            loss = np.eye(5)[x.argmax()] if turn % 10 else -turn * np.eye(5)[x.argmin()]
            paid, sums = paid + x @ loss, sums + loss
            answer = stream.update(loss)
            x = np.array(list(answer.decision.values()))
            assert answer.regret == approx(paid - least_cost(combination, sums), abs=1e-9), combination
            assert answer.bound is None or answer.regret <= answer.bound + 1e-9, combination


@pytest.mark.parametrize("learner", [*DEFAULTS, "hedge:share=0.1", "hedge:discount=0.9", "omd:rate=sqrt"])
def test_defaults_do_not_depend_on_units_offsets_or_column_order(learner):
    random = np.random.default_rng(1)
    losses, order = random.integers(0, 64, (80, 6)) / 64, random.permutation(6)
    expected = Stream(learner).run(losses).decisions
    for changed in (losses * 1e-300, losses * 3e99, losses + 1e12 * random.integers(-5, 5, (80, 1))):
        assert Stream(learner).run(changed).decisions == approx(expected, abs=1e-7)
    assert Stream(learner).run(losses[:, order]).decisions == approx(expected[:, order], abs=1e-7)


@pytest.mark.parametrize("learner", DEFAULTS)
def test_one_action_and_equal_losses_leave_nothing_to_regret(learner):
    for n in (1, 3):
        trace = Stream(learner).run(np.repeat([[7.0], [-1e100], [0]], n, axis=1))
        assert trace.decisions == approx(1 / n)
        assert not trace.regret.any() and trace.instability == approx(0)


def test_ten_million_rounds_take_no_more_memory_than_the_first_million():
    stream, random, peaks = Stream("hedge"), np.random.default_rng(2), []
    paid, sums = 0.0, np.zeros(3)
    for _ in range(100):
        losses = random.random((100_000, 3))
        trace = stream.run(losses + 1e6)
        paid, sums = paid + (trace.loss - 1e6).sum(), sums + losses.sum(0)
        peaks.append(psutil.Process().memory_info().rss)
    summary = stream.summary()
    assert summary.rounds == 10_000_000
    assert summary.regret == approx(paid - sums.min(), abs=1e-3) and summary.regret < summary.bound
    assert max(peaks) - max(peaks[:10]) < 2**25


@pytest.mark.parametrize(
    "learner",
    [
        *discover().learners,
        *DEFAULTS[4:],
        "hedge:share=0.05,floor=0.05",
        "ftrl:discount=0.9,max_move=0.1,sample=true",
        "omd:domain=ball",
        "ftl:domain=box,low=-1",
        "hedge:loss=pinball,quantile=0.9,cap=0.6",
        "omd:prior=0/1/0,loss_range=-1/1",
    ],
)
def test_every_built_in_conforms(learner):
    check(learner)
