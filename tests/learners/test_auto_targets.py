"""Where a default must be safe: late results, bursts, equal actions, noise, outliers and bandit feedback."""

import numpy as np
import pytest
from pytest import approx

from hedgerow import Stream
from tests.benchmarks import quality_games as games
from tests.benchmarks.quality import behind_uniform, geometric_mean, over_the_peers


def seeded(count):
    return map(np.random.default_rng, range(count))


def daily(random, days=150, actions=5):
    """Noise that lasts a day of 24 rounds, and how many rounds are known when each day is decided."""
    table = random.normal(size=(days, actions)).repeat(24, axis=0) + random.normal(0, 0.2, (24 * days, actions))
    return table, np.arange(24 * days) // 24 * 24


def test_a_day_ahead_it_does_not_trust_what_only_works_within_the_day():
    errors, known = daily(np.random.default_rng(0))
    outcomes, mean = np.zeros(len(errors)), games.rmse(errors.mean(axis=1))
    prompt = Stream("auto").run(errors, outcomes)
    assert games.rmse(prompt.forecast) < 0.8 * mean
    assert games.rmse((prompt.decisions[known[24:] - 1] * errors[24:]).sum(axis=1)) > 1.15 * mean
    assert games.rmse(games.play_late("auto", errors, known, outcomes)) < 1.03 * mean


def test_late_losses_go_to_the_action_that_is_best_in_the_long_run():
    # Yesterday's winner is seldom the first action, which is best by 0.7 on average.
    losses, known = daily(np.random.default_rng(1))
    losses[:, 0] -= 0.7
    prompt = Stream("auto").run(losses).decisions
    assert (prompt[known[1200:] - 1] * losses[1200:]).sum(axis=1).mean() > losses[1200:, 0].mean() + 0.25
    assert games.play_late("auto", losses, known)[1200:].mean() < losses[1200:, 0].mean() + 0.05


def test_a_long_delay_costs_little_more_than_the_rounds_that_it_hides():
    losses = np.random.default_rng(2).random((4000, 3)) + np.array([0, 0.2, 0.2])
    paid = games.play_late("auto", losses, np.maximum(np.arange(4000) - 1000, 0))
    assert (paid - losses[:, 0])[1000:].sum() < 0.1 * 3000 * 0.2 * 2 / 3


@pytest.mark.parametrize("kind", games.BURSTS)
def test_under_bursts_it_is_level_with_boa_and_ml_prod(kind):
    ratios = np.array([over_the_peers(kind(random, 8000)) for random in seeded(6)])
    assert max(map(geometric_mean, ratios.T)) < 1.05


@pytest.mark.parametrize("wild", [slice(None), 5, 2], ids=["the outcome", "the worst forecaster", "the best"])
@pytest.mark.parametrize("when", [0, 500])
def test_one_wild_round_of_forecasts_does_not_stop_it_learning(wild, when):
    errors = np.random.default_rng(3).normal(size=(3000, 6)) * [1, 1, 1, 1, 1, 3]
    errors[1000:, 2] /= 10
    errors[when, wild] += 1e9
    assert Stream("auto").run(errors, np.zeros(3000)).decisions[-1, 2] > 0.9


def one_good_forecaster(rounds):
    """Inverse variance gives the first 0.87 of the weight."""
    random = np.random.default_rng(0)
    return random.normal(size=(rounds, 4)) * [0.5, 2, 2, 3] + random.normal(0, 0.5, (rounds, 1))


def test_one_glitch_is_forgiven_soon_and_a_second_is_remembered():
    errors = one_good_forecaster(9000)
    errors[[1000, 4000], 0] += 9999
    share = Stream("auto").run(errors, np.zeros(9000)).decisions[:, 0]
    assert share[1600:4000].min() > 0.8
    assert share[4000:].max() < 0.01


def test_any_record_of_faults_ends():
    errors = one_good_forecaster(26_000)
    errors[[1000, 4000], 0] += 1e9
    assert Stream("auto").run(errors, np.zeros(26_000)).decisions[-1000:, 0].min() > 0.5


def test_a_wild_outcome_gives_a_newcomer_no_advantage():
    random, stream, outcomes = np.random.default_rng(0), Stream("auto", list("abc")), np.zeros(1100)
    outcomes[1000] = 9999
    stream.run(random.normal(size=(1100, 3)), outcomes)
    stream.send(actions=list("abcd"))
    trace = stream.run(random.normal(size=(2000, 4)) * [1, 1, 1, 3], np.zeros(2000))
    assert games.rmse(trace.forecast) < 1.1 * (3 + 1 / 9) ** -0.5


def test_rare_timeouts_count_in_full():
    for random in seeded(6):
        latency = random.random((3000, 2)) * 10 + np.array([100, 110])
        timeouts = random.random(3000) < 0.01
        latency[timeouts, 0] = 30_000
        assert Stream("auto").run(latency).loss[timeouts].sum() < 5 * 30_000


def test_a_rare_large_loss_is_borne_where_it_is_worth_it():
    random = np.random.default_rng(0)
    latency = random.random((10_000, 2)) * 10 + np.array([100, 110])
    latency[500::1000, 0] = 4000
    assert Stream("auto").run(latency).decisions[5000:, 0].mean() > 0.9


def test_quiet_spells_count_for_as_little_as_they_cost():
    busy = (np.arange(10_000) // 50 % 2 == 0)[:, None]
    for random in seeded(3):
        losses = np.where(
            busy, random.normal([0, 30, 30], 100, (10_000, 3)), random.normal([0.5, 0, 0], 1, (10_000, 3))
        )
        assert Stream("auto").run(losses).regret[-1] < 0.04 * games.uniform_regret(losses)


def test_biases_that_change_after_a_long_calm_are_cancelled_again():
    errors = np.random.default_rng(0).normal([1, -2, 3, -1], 0.2, (22_000, 4))
    errors[20_000:] += [2, 0, -1, 4]
    # Any blend that cancels the biases has an RMSE of at least 0.1, and one forecaster's noise alone is 0.2.
    assert games.rmse(Stream("auto").run(errors, np.zeros(22_000)).forecast[20_000:]) < 0.19


@pytest.mark.parametrize("rates", [[0.01, 0.05], [0.001, 0.01], [0.3, 0.9]])
def test_the_log_loss_finds_the_true_probability(rates):
    random = np.random.default_rng(1)
    truth = random.choice(rates, 10_000)
    outcomes = 1.0 * (random.random(10_000) < truth)
    paid = Stream("auto:loss=log").run(np.column_stack([truth, truth / 5, truth / 30]), outcomes).loss
    assert paid.mean() < 1.03 * -np.log(np.where(outcomes, truth, 1 - truth)).mean()


def test_the_log_loss_follows_drift_and_survives_a_forecaster_that_is_certain_and_wrong():
    random = np.random.default_rng(2)
    truth = random.choice([0.1, 0.8], 12_000)
    outcomes = 1.0 * (random.random(12_000) < truth)
    forecasts = np.column_stack([truth, 1 - truth, truth > 0.5])
    forecasts[10_000:, :2] = forecasts[10_000:, 1::-1]
    paid = Stream("auto:loss=log").run(forecasts, outcomes).loss
    assert paid[10_500:].mean() < 1.1 * -np.log(np.where(outcomes, truth, 1 - truth))[10_500:].mean()


def test_a_first_loss_of_a_billion_does_not_hide_the_sixty_rounds_after_it():
    assert Stream("auto").run([[1e9, 1, 1]] + [[2, 2, 1]] * 60).decisions[-1, 2] > 0.99


@pytest.mark.parametrize("noise", games.NOISES)
def test_between_equal_actions_movement_fades(noise):
    moved = np.array([Stream("auto").run(games.NOISES[noise](each, (20_000, 4))).instability for each in seeded(10)])
    assert moved[:, -1].mean() / 20_000 < 0.003
    assert (moved[:, -1] - moved[:, 9_999]).mean() < moved[:, 9_999].mean() / 2


def test_a_month_of_equal_actions_does_not_hide_a_change():
    losses = np.random.default_rng(4).random((44_000, 3))
    losses[43_200:, 1] -= 0.3
    assert Stream("auto").run(losses).decisions[-200:, 1].mean() > 0.9


def test_on_returns_that_revert_it_stays_with_the_uniform_mix():
    # Each day undoes a part of the last, so following any leader loses steadily, as `hedge` shows.
    tables = [(noise := games.returns(random, 4001))[1:] - 0.3 * noise[:-1] for random in seeded(10)]
    ours, hedge = (np.mean([behind_uniform(learner, table) for table in tables]) for learner in ("auto", "hedge"))
    assert ours < 2 < hedge


def test_equally_good_forecasters_are_combined_as_well_as_by_their_mean():
    runs = [(random.normal(size=(5000, 6)), random.normal(size=5000)) for random in seeded(10)]
    assert np.mean([behind_uniform("auto", *run) for run in runs]) < 2


def test_the_pinball_loss_finds_the_quantile():
    outcomes = np.random.default_rng(5).random(3000)
    trace = Stream("auto:loss=pinball,quantile=0.9").run(np.tile([0.0, 1.0], (3000, 1)), outcomes)
    assert trace.forecast[-1000:].mean() == approx(0.9, abs=0.03)


@pytest.mark.parametrize("options", ["", ":floor=0.02,cap=0.5"])
def test_on_bandit_feedback_it_is_tsallis_inf(options):
    losses = games.switching(np.random.default_rng(6))[:600]
    ours, theirs = (games.play_bandit(name + options, losses, seed=0, delay=3) for name in ("auto", "tsallis-inf"))
    assert ours == approx(theirs, abs=1e-12)
    assert Stream("auto" + options, ["a", "b"]).send(action="a", loss=1, probability=0.5).bound is None


def over_even_rebalancing(log_returns):
    """In log wealth."""
    stream, relatives = Stream("auto"), np.exp(log_returns)
    for row in relatives:
        stream.send(relatives=row)
    return np.log(stream.summary().wealth) - np.log(relatives.mean(axis=1)).sum()


@pytest.mark.parametrize("market", ["trends go on", "trends turn"])
def test_a_portfolio_finds_out_whether_to_back_winners_or_losers(market):
    for random in seeded(3):
        noise = random.normal(0, 0.02, (1501, 8))
        returns = noise[1:] + np.linspace(0, 0.003, 8) if market == "trends go on" else noise[1:] - 0.3 * noise[:-1]
        assert over_even_rebalancing(returns) > 0.3


def test_a_capped_portfolio_fills_up_with_the_next_best_asset():
    stream = Stream("auto:cap=0.5")
    for returns in np.random.default_rng(0).normal([0.01, 0.005, -0.005, -0.01], 0.01, (1000, 4)):
        answer = stream.send(relatives=np.exp(returns))
    assert answer.decision == approx([0.5, 0.5, 0, 0], abs=0.01)


def test_a_portfolio_keeps_about_a_fifth_of_even_rebalancings_wealth_even_through_a_crash():
    for random in seeded(5):
        returns = random.normal(0, 0.02, (500, 4))
        returns[200:260, 0] -= 0.2
        assert over_even_rebalancing(returns) > np.log(0.18)


def test_a_worse_newcomer_does_not_lead_for_having_had_no_timeouts_yet():
    time = np.arange(1000)
    losses = np.c_[1.0 + time % 2, 2.0 - time % 2]
    losses[time % 100 == 30, 0] = losses[time % 100 == 80, 1] = 1000
    stream = Stream("auto", actions=["a", "b"])
    stream.run(losses)
    stream.send(actions=["a", "b", "c"])
    assert stream.run(np.c_[losses, 6 + (time % 100 == 55) * 1000]).decisions[500:, 2].mean() < 1 / 3


def test_an_absent_forecaster_is_not_blamed_for_the_glitch_of_another():
    forecasts = np.random.default_rng(0).normal(size=(800, 4)) * [1, 2, 2, 2]
    forecasts[500, 3], forecasts[500, 0] = 1e6, np.nan
    weights = Stream("auto").run(forecasts, outcomes=np.zeros(800)).decisions[700]
    assert weights[0] > 0.5  # Its share of the inverse variances is 2/3 without the fourth.
    assert weights[3] < 0.01


@pytest.mark.parametrize("size", [1e-3, 1e-6])
def test_a_near_tie_in_the_first_round_does_not_lock_in_an_action(size):
    regrets = []
    for seed in range(12):
        losses = np.random.default_rng(seed).normal([0, 0.3, 0.3, 0.3], size=(3000, 4))
        losses[0] *= size
        regrets.append(0.3 * (1 - Stream("auto").run(losses).decisions[:, 0]).sum())
    assert np.mean(regrets) < 45  # The uniform mix has 675.
