"""Every learner plays the same messages, read once, beside baselines that learn nothing."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, compress
from statistics import median
from typing import Any

import msgspec
import numpy as np

from hedgerow.backtest.curve import Curve
from hedgerow.backtest.player import Player, in_order, located
from hedgerow.catalog import discover
from hedgerow.engine.messages import Message, Rejection
from hedgerow.engine.rejected import UNREADABLE
from hedgerow.errors import UsageError
from hedgerow.sdk import Learner
from hedgerow.tables.blocks import Block
from hedgerow.tables.messages import PromptBlock

BASELINE = "fixed"
SCORING = ("loss", "quantile", "maximize")
"""The options that say what a round costs, which all must share."""
PATIENCE = 16
"""So many blocks may pass before one shows the kind of feedback."""


@dataclass
class Entrant:
    name: str
    player: Player
    curve: Curve = field(default_factory=Curve)


class Contest:
    def __init__(
        self,
        blocks: Iterable[Block],
        specs: Sequence[str],
        bandit_seed: int | None,
        only: str | None,
        report: Callable[[str], None],
    ) -> None:
        self.only, self._report, self.incomplete = only, report, False
        self.plotted = only.encode() if only else None
        """The stream to plot: the one asked for, else the first."""
        self.dated = False
        self.scoring = _baseline(specs)
        blocks = (_of_stream(block, only.encode()) for block in blocks) if only else iter(blocks)
        self.feedback, seen = _feedback(blocks)
        taken = "bandit" if bandit_seed is not None else self.feedback.replace("relatives", "losses")
        if not (specs := list(dict.fromkeys(specs or _defaults(taken)))):
            raise UsageError("no installed learner takes this feedback: see `hedgerow learners`")
        self.learners = [Entrant(spec, Player(spec, bandit_seed)) for spec in specs]
        forecasts = self.feedback == "forecasts"
        self.mix = Entrant("uniform mix (mean)" if forecasts else "uniform mix", Player(self.scoring))
        self.median = Entrant("median", Player(self.scoring)) if forecasts else None
        for block in chain(seen, blocks):
            self._play(block)

    def _play(self, block: Block) -> None:
        """A learner that rejects more than the baseline is dropped: it would be ranked on other rounds."""
        self.plotted = self.plotted or next(iter(block.keys), None)
        plotted = np.flatnonzero(_are_of(block, self.plotted))
        self.dated = bool(block.table and block.table.columns.dated)

        def run(entrant: Entrant, messages: Block) -> dict[int, Rejection]:
            played = entrant.player.play(messages)
            entrant.curve.extend(played.results(plotted), block, plotted)
            return played.rejections

        left_out = run(self.mix, block)
        for rejection in in_order(block, list(left_out.values())):
            self._report(f"Left out {located(rejection)}")
            self.incomplete = True
        if self.median:
            run(self.median, _medians(block))
        for entrant in self.learners.copy():
            rejections = run(entrant, block)
            if own := rejections.keys() - left_out.keys():
                cause = f"{entrant.name} cannot play {located(rejections[min(own)])}"
                self.learners.remove(entrant)
                if not self.learners:
                    raise UsageError(cause)
                self._report(f"Not ranked: {cause}")
                self.incomplete = True


def _feedback(blocks: Iterator[Block]) -> tuple[str, list[Block]]:
    """The kind of the first that is given, and the blocks that were read to find it."""
    seen: list[Block] = []
    for block in blocks:
        seen.append(block)
        if block.table:
            return block.table.columns.feedback, seen
        for message in filter(None, map(_message, block.values)):
            given = {"losses": message.losses or message.rounds, "bandit": message.action}
            for kind, value in (given | {"forecasts": message.forecasts, "relatives": message.relatives}).items():
                if value:
                    return kind, seen
        if len(seen) > PATIENCE:
            break
    return "losses", seen


def _message(value: bytes | None) -> Message | None:
    with suppress(*UNREADABLE):
        return msgspec.json.decode(value or b"", type=Message)
    return None


def _defaults(feedback: str) -> list[str]:
    """The installed learners that take this feedback and need no parameter."""
    catalog = discover()
    fields = {
        name: catalog.learners[name].learner.model_fields for name in catalog.taking(feedback) if name != BASELINE
    }
    return [name for name in fields if not any(field.is_required() for field in fields[name].values())]


def _baseline(specs: Sequence[str]) -> Learner:
    first, *others = map(discover().create, specs or [BASELINE])
    if any(getattr(other, name) != getattr(first, name) for other in others for name in SCORING):
        raise UsageError("these learners score rounds differently: give all the same loss, quantile and maximize")
    return discover().learners[BASELINE].learner(**{name: getattr(first, name) for name in first.given(*SCORING)})


def _medians(block: Block) -> Block:
    """The same rounds with one forecaster, so that the median is scored by the same rules as the others."""
    if isinstance(block, PromptBlock):
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Of a row that is all empty.
            values = np.nanmedian(block.rounds.values, axis=1, keepdims=True)
        return block.of(replace(block.rounds, actions=("median",), values=values))
    return replace(block, values=list(map(_with_median, block.values)))


def _with_median(value: bytes | None) -> bytes | None:
    if (message := _message(value)) is None:
        return value
    if forecasts := message.forecasts:
        present = [
            each for each in (forecasts.values() if isinstance(forecasts, dict) else forecasts) if each is not None
        ]
        message.forecasts = [median(present) if present else None]
    message.actions = message.remove = None
    return msgspec.json.encode(message)


def _are_of(block: Block, key: bytes | None) -> Any:
    if isinstance(block, PromptBlock):
        return block.rounds.streams == block.table.streams.find(key)
    return [each == key for each in block.keys]


def _of_stream(block: Block, key: bytes) -> Block:
    wanted, bad_rows = _are_of(block, key), [row for row in block.bad_rows if row.stream in (key.decode(), None)]
    if isinstance(block, PromptBlock):
        return block.of(replace(block.rounds[wanted], bad_rows=bad_rows))
    columns = {name: list(compress(vars(block)[name], wanted)) for name in Block.BY_MESSAGE}
    return replace(block, bad_rows=bad_rows, **columns)  # type: ignore[arg-type]
