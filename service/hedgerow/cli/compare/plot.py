"""The picture that `compare --plot` draws: regret, instability, and a strip of weights a learner."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch

from hedgerow.cli.compare.contest import Contest, Curve
from hedgerow.client import Decision, decode_answer
from hedgerow.errors import UsageError
from hedgerow.text import inert

ACTION_COLOURS = ["#66c2a5", "#fc8d62", "#8da0cb", "#e78ac3", "#a6d854", "#ffd92f", "#e5c494"]
OTHERS_COLOUR = "#cccccc"
STYLE: Any = {
    "text.parse_math": False,  # Names may hold dollar signs.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.xmargin": 0,
    "legend.frameon": False,
}

Histories = dict[str, list[Decision]]


def draw(contest: Contest, path: Path) -> None:
    histories = {_label(entrant.name): _history(entrant.curve) for entrant in contest.entrants}
    uniform = _history(contest.uniform.curve)
    if not uniform:
        raise UsageError("the first stream has no rounds to draw: choose another with --stream")
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(12, max(6.5, 1.1 * len(histories))), dpi=110, layout="constrained")
        left, right = figure.subfigures(1, 2, squeeze=False).flat
        _ledgers(left, histories, uniform)
        _weights(right, histories)
        figure.savefig(path)


def _history(curve: Curve) -> list[Decision]:
    """Since the stream was last reset, like the table."""
    history: list[Decision] = []
    for answer in map(decode_answer, filter(None, [*curve.points, curve.last])):
        if not isinstance(answer, Decision) or (history and answer.round < history[-1].round):
            history.clear()
        if isinstance(answer, Decision):
            history.append(answer)
    return history


def _ledgers(figure: SubFigure, histories: Histories, uniform: list[Decision]) -> None:
    regret, instability = figure.subplots(2, sharex=True, height_ratios=[3, 2])
    regret.plot(_rounds(uniform), [d.regret for d in uniform], ":", color="gray", label="uniform mix")
    for number, (name, history) in enumerate(histories.items()):
        regret.plot(_rounds(history), [d.regret for d in history], color=f"C{number}", label=name)
        instability.plot(_rounds(history), [d.instability for d in history], color=f"C{number}")
    regret.axhline(0, color="black", linewidth=0.6)
    # A loose bound must not flatten the regrets.
    low, high = regret.get_ylim()
    for number, history in enumerate(histories.values()):
        bounds = [math.nan if d.bound is None else d.bound for d in history]
        regret.plot(_rounds(history), bounds, "--", color=f"C{number}", linewidth=0.8)
    regret.set_ylim(low, min(regret.get_ylim()[1], high + (high - low) / 4))
    stream = uniform[0].stream
    of_stream = "" if stream == "default" else f" of {_label(stream)}"
    regret.set_title(f"Regret{of_stream}, and its proven bound (dashed)")
    instability.set_title("Instability: how far the decision has moved")
    instability.set_xlabel("round")
    figure.legend(loc="outside lower center", ncols=min(len(histories) + 1, 6 if _short(histories) else 2))


def _weights(figure: SubFigure, histories: Histories) -> None:
    """An action has one colour in every strip. Those that never weigh much share grey."""
    points = {name: [_by_name(decision) for decision in history] for name, history in histories.items()}
    totals: Counter[str] = Counter()
    for point in (point for series in points.values() for point in series):
        totals.update(point)
    heaviest = dict(totals.most_common(len(ACTION_COLOURS)))
    colours = dict(zip((action for action in totals if action in heaviest), ACTION_COLOURS, strict=False))
    strips: list[Axes] = list(figure.subplots(len(histories), sharex=True, squeeze=False).flat)
    for strip, (name, series) in zip(strips, points.items(), strict=True):
        layers = [[point.get(action, 0) for point in series] for action in colours]
        layers.append([sum(point[action] for action in point.keys() - colours) for point in series])
        palette = [*colours.values(), OTHERS_COLOUR]
        strip.stackplot(_rounds(histories[name]), layers, colors=palette, linewidth=0)
        strip.set_title(f"Weights of {name}", fontsize="medium")
        strip.margins(y=0)
    strips[-1].set_xlabel("round")
    legend = [(colour, _label(action)) for action, colour in colours.items()]
    legend += [(OTHERS_COLOUR, "the others")] * (len(totals) > len(colours))
    swatches, labels = [Patch(color=colour) for colour, _ in legend], [label for _, label in legend]
    figure.legend(swatches, labels, loc="outside lower center", ncols=4 if _short(labels) else 2)


def _rounds(history: list[Decision]) -> list[int]:
    return [decision.round - 1 for decision in history]


def _by_name(decision: Decision) -> dict[str, float]:
    point = decision.decision
    return point if isinstance(point, dict) else {f"action {at}": value for at, value in enumerate(point)}


def _label(text: str) -> str:
    return inert(text) if len(text) <= 40 else inert(text[:39]) + "…"


def _short(labels: Iterable[str]) -> bool:
    return max(map(len, labels)) <= 12
