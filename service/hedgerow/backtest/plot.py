"""The picture that `compare --plot` draws, of one stream."""

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch

from hedgerow.backtest.contest import Contest, Entrant
from hedgerow.backtest.curve import Forecast, Point
from hedgerow.backtest.ranking import Ranking
from hedgerow.errors import UsageError
from hedgerow.tables.rows import Array
from hedgerow.text import inert

PICTURES = (".png", ".svg", ".pdf")
ACTION_COLOURS = ["#66c2a5", "#fc8d62", "#8da0cb", "#e78ac3", "#a6d854", "#ffd92f", "#e5c494"]
OTHERS_COLOUR = "#cccccc"
UNSTABLE = "ftl"
"""A baseline that would flatten the others' curves, so it does not set the scale."""
STYLE: Any = {
    "text.parse_math": False,  # Names may hold dollar signs.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": "medium",
    "axes.xmargin": 0,
    "date.converter": "concise",
    "legend.frameon": False,
}


def check_path(path: Path) -> None:
    if path.suffix.lower() not in PICTURES:
        raise UsageError(f"--plot {path} must end in {', '.join(PICTURES)}")
    if not path.parent.is_dir():
        raise UsageError(f"--plot {path}: there is no folder {path.parent}")


def draw(contest: Contest, ranking: Ranking, path: Path) -> None:
    if not contest.mix.curve.points:
        raise UsageError("the first stream has no rounds to draw: choose another with --stream")
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        picture = _Picture(contest, ranking)
        figure = Figure(figsize=(13, max(7.5, 1.1 * len(contest.learners) + 1)), dpi=110, layout="constrained")
        left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=[6, 5]).flat
        picture.ledgers(left)
        picture.weights(right)
        if ranking.streams > 1 or contest.plotted != b"default":
            others = f", the first of {ranking.streams:,} (--stream shows another)" if ranking.streams > 1 else ""
            figure.suptitle(f"Stream {_label((contest.plotted or b'').decode())}{others}", x=0.01, ha="left")
        figure.savefig(path)


class _Picture:
    def __init__(self, contest: Contest, ranking: Ranking) -> None:
        self.contest, self.ranking = contest, ranking
        by_name = {entrant.name: entrant for entrant in contest.learners}
        self.learners = [by_name[each.learner] for each in ranking.standings if each.rank]
        self.styles: dict[str, Any] = {each.name: {"color": f"C{at}"} for at, each in enumerate(self.learners)}
        self.baselines = [contest.mix, *(each for each in [contest.median] if each and each.curve.points)]
        for entrant, line in zip(self.baselines, (":", "-."), strict=False):
            self.styles[entrant.name] = {"color": "dimgray", "linestyle": line}
        times = [point.time for point in contest.mix.curve.points]
        self.dated = contest.dated and times[0] < times[-1] < 1e11 and bool((np.diff(times) >= 0).all())

    def ledgers(self, figure: SubFigure) -> None:
        forecasts = any(not math.isnan(each.outcome) for each in self.contest.mix.curve.forecasts)
        first, instability, *rest = figure.subplots(2 + forecasts, height_ratios=[3, 2, 2][: 2 + forecasts])
        (self._estimates if self.contest.feedback == "bandit" else self._regrets)(first)
        self._lines(instability, {each.name: _column(each, "instability") for each in self.learners})
        instability.set_title("Instability: how far the decision has moved")
        for axes in rest:
            self._forecasts(axes)
        entrants = self.learners + self.baselines * (self.contest.feedback != "bandit")
        handles = [first.plot([], [], **self.styles[each.name])[0] for each in entrants]
        _legend(figure, handles, [_label(each.name) for each in entrants])

    def _regrets(self, axes: Axes) -> None:
        """All against the uniform mix's best action, so that they lie in the order of their losses."""
        mix, sign = self.contest.mix, -1 if self.contest.scoring.maximize else 1
        comparator = sign * _column(mix, "total_loss") - _column(mix, "regret")
        known = not np.isnan(comparator).any()
        entrants = [each for each in self.learners + self.baselines if known or each is not self.contest.median]
        entrants = [each for each in entrants if len(each.curve.points) == len(comparator)]
        regrets = {
            each.name: sign * _column(each, "total_loss") - comparator if known else _column(each, "regret")
            for each in entrants
        }
        self._lines(axes, regrets)
        for each in (each for each in self.learners if each.name in regrets):
            bounds = _column(each, "bound") + regrets[each.name] - _column(each, "regret")
            axes.plot(self._x(each.curve.points), bounds, "--", linewidth=0.7, **self.styles[each.name])
        axes.axhline(0, color="black", linewidth=0.6)
        axes.set_title("Regret to the best fixed action (lower is better), and its proven bound (dashed)")

    def _estimates(self, axes: Axes) -> None:
        standings = [each for each in reversed(self.ranking.standings) if each.estimate is not None]
        for place, each in enumerate(standings):
            colour = self.styles.get(each.learner, {"color": "black"})["color"]
            margin = None if each.low is None else (each.estimate or 0) - each.low
            axes.errorbar([each.estimate or 0], [place], xerr=margin, fmt="o", color=colour, capsize=3)
        axes.set_yticks(range(len(standings)), [_label(each.learner) for each in standings])
        axes.margins(0.1)
        axes.set_title("Estimate for a round, with a 95% interval")

    def _lines(self, axes: Axes, lines: dict[str, Array]) -> None:
        x = self._x(self.contest.mix.curve.points)
        lines = {name: values for name, values in lines.items() if len(values) == len(x)}
        for name, values in lines.items():
            axes.plot(x, values, marker="." if len(x) == 1 else None, **self.styles[name])
        learners = {each.name: lines[each.name] for each in self.learners if each.name in lines}
        candidates = [values for name, values in learners.items() if name.partition(":")[0] != UNSTABLE]
        shown = np.concatenate([[0.0], *(candidates or learners.values())])
        # A baseline may widen the scale, but not flatten the learners.
        others = np.concatenate([[0.0], *(lines[each.name] for each in self.baselines if each.name in lines)])
        reach = np.ptp(shown) or math.inf
        shown = np.concatenate([shown, others.clip(shown.min() - reach, shown.max() + reach)])
        if margin := 0.08 * np.ptp(shown):
            axes.set_ylim(shown.min() - margin * (shown.min() < 0), shown.max() + margin)
        axes.set_xlabel("" if self.dated else "round")

    def _forecasts(self, axes: Axes) -> None:
        recent = list(self.contest.mix.curve.forecasts)
        axes.plot(self._x(recent), [each.outcome for each in recent], ".-", color="black", linewidth=0.6, markersize=3)
        for entrant in (self.contest.mix, self.learners[0]):
            own = list(entrant.curve.forecasts)
            axes.plot(self._x(own), [each.forecast for each in own], linewidth=1, **self.styles[entrant.name])
        axes.set_title(f"The last {len(recent)} outcomes (black), and the forecasts of {_label(self.learners[0].name)}")
        axes.set_xlabel("" if self.dated else "round")

    def weights(self, figure: SubFigure) -> None:
        """An action has one colour in every strip. Those that never weigh much share grey."""
        totals: Counter[str] = Counter()
        for point in (point for each in self.learners for point in each.curve.points):
            totals.update(point.decision)
        heaviest = dict(totals.most_common(len(ACTION_COLOURS)))
        colours = dict(zip((action for action in totals if action in heaviest), ACTION_COLOURS, strict=False))
        strips: list[Axes] = list(figure.subplots(len(self.learners), sharex=True, squeeze=False).flat)
        for strip, each in zip(strips, self.learners, strict=True):
            series = [point.decision for point in each.curve.points]
            layers = [[point.get(action, 0) for point in series] for action in colours]
            layers.append([sum(point[action] for action in point.keys() - colours) for point in series])
            strip.stackplot(self._x(each.curve.points), layers, colors=[*colours.values(), OTHERS_COLOUR], linewidth=0)
            strip.set_title(f"Weights of {_label(each.name)}")
            strip.margins(y=0)
        strips[-1].set_xlabel("" if self.dated else "round")
        legend = [(colour, _label(action)) for action, colour in colours.items()]
        legend += [(OTHERS_COLOUR, "the others")] * (len(totals) > len(colours))
        _legend(figure, [Patch(color=colour) for colour, _ in legend], [label for _, label in legend])

    def _x(self, points: Sequence[Point | Forecast]) -> Array:
        if self.dated:
            return np.array([int(1000 * point.time) for point in points], "datetime64[ms]")
        return np.array([point.round for point in points])


def _column(entrant: Entrant, name: str) -> Array:
    return np.array([getattr(point, name) for point in entrant.curve.points])


def _legend(figure: SubFigure, handles: list[Any], labels: list[str]) -> None:
    columns = max(1, 56 // (6 + max(map(len, labels))))
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)


def _label(text: str) -> str:
    return inert(text) if len(text) <= 36 else inert(text[:35]) + "…"
