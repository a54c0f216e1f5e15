"""The outcome of a contest: who did best, and whether that could be chance."""

import math
from dataclasses import dataclass, field

import numpy as np

from hedgerow.backtest.contest import Contest, Entrant
from hedgerow.engine.state.summary import Summary
from hedgerow.errors import UsageError
from hedgerow.tables.rows import Array, Codes

BATCHES = 20
"""One stream's rounds are cut into so many runs, which count as independent."""
LEAST_RATIO = 1e-3
"""So that one stream without any loss does not decide a geometric mean alone."""
ROUNDING = 1e-9


@dataclass
class Standing:
    """Totals over all streams. A figure that does not apply is None."""

    learner: str
    rank: int | None = None
    """Among the learners."""
    loss: float | None = None
    regret: float | None = None
    bound: float | None = None
    instability: float | None = None
    rmse: float | None = None
    wealth: float | None = None
    turnover: float | None = None
    relative: float | None = None
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    effective_rounds: float | None = None
    within_noise: bool | None = None
    """Of the first learner."""


@dataclass
class Ranking:
    standings: list[Standing]
    rounds: int
    streams: int
    ranked_by: str
    remarks: list[str] = field(default_factory=list)


def rank(contest: Contest) -> Ranking:
    mix = {summary.stream: summary for summary in contest.mix.player.engine.summaries() if summary.rounds}
    if not mix:
        raise UsageError(f"there is no round{f' of the stream {contest.only}' if contest.only else ''} to compare on")
    entrants = [*contest.learners, contest.mix, *filter(None, [contest.median])]
    summaries = [{each.stream: each for each in entrant.player.engine.summaries()} for entrant in entrants]
    # The median has no rounds where a stream's feedback is of another kind.
    table = [[own[name] for name in mix] for own in summaries if own.keys() >= mix.keys()]
    ranking = Ranking([], sum(summary.rounds for summary in mix.values()), len(mix), "")
    judge = _by_estimates if contest.feedback == "bandit" else _by_losses
    standings, scores = judge(contest, entrants[: len(table)], table, ranking)
    order = sorted(range(len(standings)), key=scores.__getitem__)
    for place, at in enumerate((at for at in order if at < len(contest.learners)), 1):
        standings[at].rank = place
    ranking.standings = [standings[at] for at in order]
    return ranking


def _by_losses(
    contest: Contest, entrants: list[Entrant], table: list[list[Summary]], ranking: Ranking
) -> tuple[list[Standing], list[float]]:
    sign, count = -1 if contest.scoring.maximize else 1, len(contest.learners)
    losses = np.array([[summary.total_loss for summary in summaries] for summaries in table])
    names, regrets = _regrets_of_mix(contest, [summary.stream for summary in table[0]])
    actions = losses[count] - sign * regrets
    scale = _Scale(contest, losses, actions)
    best = int(scale.scores(actions).mean(axis=1).argmin())
    standings = [_standing(entrant.name, summaries) for entrant, summaries in zip(entrants, table, strict=True)]
    standings.append(_best_action(contest, names[best], actions[best], table[count]))
    if contest.median in entrants:
        standings[-2].regret = standings[-2].bound = standings[-2].instability = None
    scores = scale.scores(np.vstack([losses, actions[best]]))
    means = _across_streams(standings, scale, scores, count)
    if ranking.streams == 1:
        first = min(range(count), key=means.__getitem__)
        for at in (at for at in range(len(entrants)) if at != first):
            standings[at].within_noise = _within_noise(_batches(entrants[at]) - _batches(entrants[first]))
    ranking.ranked_by = scale.meaning
    rounding = ROUNDING * (np.abs(losses).sum() + np.abs(regrets).sum())
    comparators = [sum(each.total_loss - sign * each.regret for each in summaries) for summaries in table[: count + 1]]
    if np.ptp(comparators) > rounding:
        ranking.remarks.append(
            "Absent actions, floors, caps or another domain give some learners their own best fixed decision to regret."
        )
    return standings, means


class _Scale:
    """Makes the losses of different streams comparable, so that each stream counts equally. Lower is better."""

    def __init__(self, contest: Contest, losses: Array, actions: Array) -> None:
        self._sign, self._mix = -1 if contest.scoring.maximize else 1, losses[len(contest.learners)]
        self._power = 0.5 if contest.feedback == "forecasts" and contest.scoring.loss == "squared" else 1
        self._unit, self._ratios, self._gaps = np.ones(len(self._mix)), False, False
        what = "reward" if contest.scoring.maximize else "RMSE" if self._power < 1 else "loss"
        if contest.feedback == "relatives":
            self.meaning = "wealth" if len(self._mix) == 1 else "the geometric mean of wealth"
        elif len(self._mix) == 1:
            self.meaning = f"total {'reward' if contest.scoring.maximize else 'loss'}"
        elif losses.min() >= 0 and (actions >= -ROUNDING * self._mix).all():
            self._ratios, self.meaning = True, f"relative: {what} over the uniform mix's, as a geometric mean"
        else:
            self._unit, self._gaps = np.abs(np.vstack([losses, actions]) - self._mix).max(axis=0), True
            self.meaning = f"relative: mean {what} minus the uniform mix's, over each stream's largest such gap"

    def scores(self, losses: Array) -> Array:
        with np.errstate(invalid="ignore", divide="ignore"):
            if self._ratios:
                scores = np.log(np.clip(losses / self._mix, LEAST_RATIO, 1 / LEAST_RATIO)) * self._power
            else:
                scores = (losses - self._mix) / self._unit
        return np.where(np.isfinite(scores), self._sign * scores, 0.0)

    def shown(self, score: float) -> float | None:
        if self._ratios:
            return math.exp(self._sign * score)
        return self._sign * score + 0.0 if self._gaps else None


def _regrets_of_mix(contest: Contest, streams: list[str]) -> tuple[list[str], Array]:
    """A row an action, and a column a stream. Where an action is absent it is charged what the mix paid."""
    by_stream, names = dict(contest.mix.player.engine.regrets()), Codes()
    rows = [names.of(list(by_stream[stream])) for stream in streams]
    regrets = np.zeros((len(names.names), len(streams)))
    for column, stream in enumerate(streams):
        regrets[rows[column], column] = list(by_stream[stream].values())
    return names.names, regrets


def _standing(name: str, summaries: list[Summary]) -> Standing:
    def total(figure: str) -> float | None:
        values = [getattr(summary, figure) for summary in summaries]
        return None if None in values else float(sum(values))

    standing = Standing(name, None, total("total_loss"), total("regret"), total("bound"), total("instability"))
    if forecasts := [summary for summary in summaries if summary.rmse is not None]:
        squares = sum((each.rmse or 0) ** 2 * each.rounds for each in forecasts)
        standing.rmse = math.sqrt(squares / sum(each.rounds for each in forecasts))
    if (turnover := total("turnover")) is not None:
        standing.wealth, standing.turnover = _wealth(standing, len(summaries)), turnover / len(summaries)
    return standing


def _best_action(contest: Contest, name: str, losses: Array, mix: list[Summary]) -> Standing:
    loss = float(losses.sum())
    loss = 0.0 if abs(loss) <= ROUNDING * sum(abs(summary.total_loss) for summary in mix) else loss
    standing = Standing(f"best fixed action ({name})", None, loss, 0.0 if len(mix) == 1 else None, None, 0.0)
    if contest.feedback == "forecasts" and contest.scoring.loss == "squared":
        standing.rmse = math.sqrt(abs(loss) / sum(summary.rounds for summary in mix))
    if contest.feedback == "relatives":
        standing.wealth, standing.turnover = _wealth(standing, len(mix)), 0.0
    return standing


def _wealth(standing: Standing, streams: int) -> float:
    with np.errstate(over="ignore"):
        return float(np.exp(-(standing.loss or 0) / streams))


def _by_estimates(
    contest: Contest, entrants: list[Entrant], table: list[list[Summary]], ranking: Ranking
) -> tuple[list[Standing], list[float]]:
    """A log shows only what its own policy drew, so each learner's loss is an estimate."""
    sign, count = -1 if contest.scoring.maximize else 1, len(contest.learners)
    standings = [_estimated(entrant.name, summaries) for entrant, summaries in zip(entrants, table, strict=True)]
    logged = [summary.total_loss / summary.rounds for summary in table[count]]
    standings.append(Standing("the log's own policy", estimate=float(np.mean(logged)), effective_rounds=ranking.rounds))
    ranking.ranked_by = f"estimated {'reward' if sign < 0 else 'loss'} a round"
    ranking.remarks.append("From low to high is a 95% interval for the estimate.")
    if ranking.streams > 1:
        # Where a learner gave no logged action any probability, nothing tells it from the log's policy.
        estimates = [
            [each.estimate.loss if each.estimate else own for each, own in zip(row, logged, strict=True)]
            for row in table
        ]
        scale = _Scale(contest, losses := np.array([*estimates, logged]), losses)
        ranking.ranked_by = scale.meaning
        return standings, _across_streams(standings, scale, scale.scores(losses), count)
    scores = [math.inf if each.estimate is None else sign * each.estimate for each in standings]
    margins = [math.inf if each.low is None else (each.estimate or 0) - each.low for each in standings[:-1]] + [0.0]
    first = min(range(count), key=scores.__getitem__)
    for at, standing in enumerate(standings):
        apart = abs(scores[at] - scores[first]) > math.hypot(margins[at], margins[first])
        standing.within_noise = None if at == first else not apart
    return standings, scores


def _estimated(name: str, summaries: list[Summary]) -> Standing:
    standing = Standing(name, instability=sum(summary.instability for summary in summaries))
    if len(estimates := [summary.estimate for summary in summaries if summary.estimate]) == len(summaries):
        standing.estimate = mean = float(np.mean([each.loss for each in estimates]))
        standing.effective_rounds = effective = sum(each.effective_rounds for each in estimates)
        # A rare loss may not yet have come with a large weight, so allow for two more rounds at an extreme.
        errors = [math.hypot(each.standard_error, 2 * each.range / each.effective_rounds) for each in estimates]
        if effective >= 2 * len(estimates) and any(errors):
            margin = _student(effective - 1) * math.hypot(*errors) / len(estimates)
            standing.low, standing.high = mean - margin, mean + margin
    return standing


def _across_streams(standings: list[Standing], scale: _Scale, scores: Array, learners: int) -> list[float]:
    """Fill in `relative` and `within_noise`, from a score for each standing and stream. Returns their means."""
    means = scores.mean(axis=1)
    first = int(means[:learners].argmin())
    for at, standing in enumerate(standings):
        standing.relative = scale.shown(means[at])
        standing.within_noise = None if at == first else _within_noise(scores[at] - scores[first])
    return list(means)


def _batches(entrant: Entrant) -> Array:
    totals = np.array([0.0] + [point.total_loss for point in entrant.curve.points])
    ends: Array = totals[np.linspace(0, len(totals) - 1, min(BATCHES + 1, len(totals))).round().astype(int)]
    return np.diff(ends)


def _within_noise(gaps: Array) -> bool | None:
    """A paired t-test at 95%. None if there is too little to tell."""
    if len(gaps) < 2 or np.isnan(gaps).any():
        return None
    return bool(abs(gaps.mean()) <= _student(len(gaps) - 1) * gaps.std(ddof=1) / math.sqrt(len(gaps)))


def _student(freedom: float) -> float:
    """The 97.5% quantile of Student's t, to within 2%."""
    return 1.96 + 2.37 / freedom + 2.8 / freedom**2 + 5.6 / freedom**4
