"""What `auto` promises: a bound, invariance, and good sense on steady, drifting and wild streams."""

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import minimize

from hedgerow import Stream
from hedgerow.conformance import check
from tests.benchmarks import quality_games as games


def run(table, outcomes=None, learner="auto"):
    return Stream(learner).run(table, outcomes)


def generated(kind, seed=0):
    return kind(np.random.default_rng(seed))


@pytest.mark.parametrize("spec", ["auto", "auto:floor=0.05,cap=0.6", "auto:prior=5/1/1", "auto:loss=pinball"])
def test_it_conforms(spec):
    check(spec)


def only(action, x):
    return np.eye(len(x))[action]


ADVERSARIES = {
    "punishes the favourite": lambda x, leader, random: only(x.argmax(), x),
    "charges by weight": lambda x, leader, random: x * random.random(len(x)),
    "spares the most neglected": lambda x, leader, random: 1 - only(x.argmin(), x),
    "bites when trusted": lambda x, leader, random: only(leader, x) if x[leader] > 0.9 else 1 - only(leader, x),
    "changes scale": lambda x, leader, random: only(x.argmax(), x) * 10.0 ** random.integers(-6, 1),
}


@pytest.mark.parametrize(("n", "scale"), [(2, 1e-300), (3, 1.0), (8, 1e100)])
@pytest.mark.parametrize("adversary", ADVERSARIES)
def test_regret_stays_within_the_stated_bound_against_an_adversary(adversary, n, scale):
    random, auto, hedge = np.random.default_rng(n), Stream("auto"), Stream("hedge")
    x, behind, widest = np.full(n, 1 / n), np.zeros(n), 0.0
    for t in range(1, 601):
        loss = scale * ADVERSARIES[adversary](x, behind.argmin(), random)
        behind += loss - x @ loss
        widest = max(widest, np.ptp(loss))
        answer = auto.update(loss)
        assert answer.bound == approx(hedge.update(loss).bound + widest * (t**0.5 + 1), rel=1e-9, abs=0)
        assert -behind.min() <= answer.bound
        x = np.array(answer.decision)


def test_the_leash_holds_when_the_pool_is_fooled_for_good():
    # No member can leave so lopsided a prior, so the pool alone would have linear regret.
    losses, prior = np.tile([1.0, 0.0], (2500, 1)), ":prior=1/1e-90"
    auto, hedge = run(losses, learner="auto" + prior), run(losses, learner="hedge" + prior)
    debt = np.cumsum(auto.loss - hedge.loss)
    assert debt[-1] > 0.8 * 50
    assert (debt <= np.sqrt(np.arange(1, len(losses) + 1)) + 1).all()
    assert (auto.regret <= auto.bound).all()


@pytest.mark.parametrize("kind", [games.switching, games.heavy_tailed])
@pytest.mark.parametrize(("scale", "offset"), [(1e-300, 0), (0.3, 0), (1e95, 0), (1, 1000)])
def test_units_offsets_and_column_order_do_not_matter(kind, scale, offset):
    random, losses = np.random.default_rng(1), generated(kind)
    order, shifts = random.permutation(losses.shape[1]), offset * random.random((len(losses), 1))
    assert run(losses[:, order] * scale + shifts).decisions == approx(run(losses).decisions[:, order], abs=1e-6)


@pytest.mark.parametrize("loss", ["squared", "absolute"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-140, 0), (1e45, 0), (1, 1000)])
def test_nor_do_they_for_forecasts(loss, scale, offset):
    random, learner = np.random.default_rng(2), f"auto:loss={loss}"
    errors = random.normal(size=(400, 9)) * np.linspace(1, 3, 9)
    errors[:, 1] = errors[:, 0]
    order, outcomes = random.permutation(9), offset * random.random(400)
    changed = run(errors[:, order] * scale + outcomes[:, None], outcomes, learner)
    assert changed.decisions == approx(run(errors, np.zeros(400), learner).decisions[:, order], abs=1e-5)


def test_decisions_stay_finite_when_the_scale_leaps_about():
    random = np.random.default_rng(3)
    noise, powers = random.normal(size=(6000, 4)), random.uniform(-1, 0.3, (50, 1)).repeat(120, axis=0)
    for trace in (run(noise * 1e300**powers), run(noise * 1e160**powers, np.zeros(6000))):
        assert trace.decisions.sum(axis=1) == approx(1)
        assert (trace.regret <= trace.bound).all()


def mean_regret(kind, learner):
    return np.mean([run(generated(kind, seed), learner=learner).regret[-1] for seed in range(10)])


@pytest.mark.parametrize("kind", [games.steady, games.heavy_tailed])
def test_a_steady_stream_costs_a_small_multiple_of_what_it_costs_hedge(kind):
    assert mean_regret(kind, "auto") < 2.5 * mean_regret(kind, "hedge")


@pytest.mark.parametrize("kind", [games.drifting, games.switching])
def test_it_follows_drift_better_than_fixed_share(kind):
    assert mean_regret(kind, "auto") < min(mean_regret(kind, "hedge:share=0.01"), 0)


def test_it_notices_a_switch_after_a_long_calm():
    losses = np.random.default_rng(4).random((100_400, 3))
    losses[:100_000, 0] -= 0.3
    losses[100_000:, 1] -= 0.3
    assert run(losses).decisions[-100:, 1].mean() > 0.9


def test_it_does_not_flap_between_equal_actions():
    # Following the last round's winner would move 0.5 a round on the first, and 1 on the second.
    for losses in (np.random.default_rng(5).random((10_000, 2)), np.tile(np.eye(2), (5000, 1))):
        assert run(losses).instability[-1] < 0.02 * len(losses)


@pytest.mark.parametrize("size", [100, 1e4, 1e9, 1e100])
@pytest.mark.parametrize("victim", [0, 2])
@pytest.mark.parametrize("rounds", [slice(0, 1), slice(1000, 1001), slice(1000, 1010)])
def test_it_recovers_from_outliers_within_300_rounds(rounds, victim, size):
    losses = np.random.default_rng(6).random((1600, 3)) + np.array([0, 0.3, 0.3])
    losses[rounds, victim] = size
    assert run(losses).decisions[rounds.stop + 300 :, 0].mean() > 0.9


def test_forecasts_come_near_the_best_blend_in_hindsight():
    random = np.random.default_rng(7)
    errors = random.normal([1, -2, 0.5, 3], [0.3, 0.3, 1, 1], (2000, 4)) + random.normal(0, 0.2, (2000, 1))
    best = minimize(
        lambda x: np.mean((errors @ x) ** 2),
        np.full(4, 0.25),
        bounds=[(0, 1)] * 4,
        constraints={"type": "eq", "fun": lambda x: x.sum() - 1},
    )
    trace = run(errors, np.zeros(2000))
    assert trace.loss[100:].mean() < 1.03 * best.fun
    assert trace.decisions[-1] == approx(best.x, abs=0.03)


def test_when_the_leader_is_absent_the_runner_up_stands_in():
    losses = np.random.default_rng(8).random((300, 3)) + np.array([0, 1, 3])
    assert run(np.vstack([losses, [np.nan, 0, 1]])).loss[-1] < 0.05


def test_a_better_newcomer_takes_over_and_its_removal_is_survived():
    random, stream = np.random.default_rng(9), Stream("auto")
    for means, best in (({"a": 1, "b": 2}, "a"), ({"a": 1, "b": 2, "c": 0}, "c")):
        for _ in range(100):
            answer = stream.update({name: mean + random.random() for name, mean in means.items()})
        assert answer.decision[best] > 0.95
    stream.send(remove=["c"])
    answer = stream.update({"a": 1, "b": 2})
    assert answer.decision["a"] > 0.9
    assert answer.bound is None


@pytest.mark.parametrize(
    ("options", "best"),
    [
        (":cap=0.4", [0.4, 0.4, 0.2, 0, 0]),
        (":floor=0.1", [0.6, 0.1, 0.1, 0.1, 0.1]),
        (":floor=0.05,cap=0.5", [0.5, 0.35, 0.05, 0.05, 0.05]),
    ],
)
def test_within_floor_and_cap_it_finds_the_best_decision_and_keeps_the_stated_bound(options, best):
    losses = np.random.default_rng(0).random((5000, 5)) + np.array([0, 0.05, 0.1, 0.3, 0.5])
    auto, hedge = run(losses, learner="auto" + options), run(losses, learner="hedge" + options)
    assert auto.decisions[-1] == approx(best, abs=0.01)
    assert auto.regret[-1] < 15
    assert auto.bound[-1] == approx(hedge.bound[-1] + np.ptp(losses, axis=1).max() * (5000**0.5 + 1))


def test_what_a_cap_takes_from_the_best_forecaster_goes_to_the_next_best():
    errors = np.random.default_rng(1).normal(size=(3000, 4)) * [0.1, 1, 5, 5]
    # The other half is shared by inverse variance.
    assert run(errors, np.zeros(3000), "auto:cap=0.5").decisions[-1] == approx([0.5, 0.463, 0.019, 0.019], abs=0.03)
