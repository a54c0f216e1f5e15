"""Every learner plays the same messages, read once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import compress

from hedgerow.catalog import discover
from hedgerow.cli.compare.uniform import Uniform
from hedgerow.cli.trial import answer, engine_for
from hedgerow.engine.engine import Engine
from hedgerow.engine.learners.selection import Learners
from hedgerow.engine.messages import Rejection
from hedgerow.errors import UsageError
from hedgerow.files import Block

CURVE_POINTS, CURVE_BYTES = 1500, 2**23
THINNING = 3
"""Odd, so that a decision which flips every round still flips in the curve."""


@dataclass
class Curve:
    """Evenly spaced decisions of one stream, thinned as they come so that memory stays bounded."""

    points: list[bytes] = field(default_factory=list)
    last: bytes = b""
    _seen: int = 0
    _stride: int = 1

    def extend(self, decisions: list[bytes]) -> None:
        self.points += decisions[-self._seen % self._stride :: self._stride]
        self._seen += len(decisions)
        self.last = decisions[-1] if decisions else self.last
        while len(self.points) > min(CURVE_POINTS, CURVE_BYTES // (len(self.last) + 1) + 2):
            self.points, self._stride = self.points[::THINNING], self._stride * THINNING


@dataclass
class Entrant:
    name: str
    engine: Engine
    curve: Curve = field(default_factory=Curve)


class Contest:
    def __init__(
        self, specs: Sequence[str], bandit_seed: int | None, only: str | None, report: Callable[[str], None]
    ) -> None:
        specs = list(dict.fromkeys(specs or _defaults("losses" if bandit_seed is None else "bandit")))
        if not specs:
            raise UsageError("no installed learner takes this feedback: see `hedgerow learners`")
        self.entrants = [Entrant(spec, engine_for(spec, bandit_seed)) for spec in specs]
        self.uniform = Entrant(Uniform.name, Engine(Learners(_baseline(specs))))
        self.only = only
        self.plotted = only.encode() if only else None
        """The stream to plot: the one asked for, else the first."""
        self.incomplete = False
        self._report = report

    def play(self, block: Block) -> None:
        """A learner that rejects more than the baseline is dropped: it would be ranked on other rounds."""
        if self.only:
            block = _of_stream(block, self.only)
        left_out = self._run(self.uniform, block)
        for rejection in left_out.values():
            self._report(f"Left out {_located(rejection)}")
            self.incomplete = True
        for entrant in self.entrants.copy():
            rejections = self._run(entrant, block)
            if own := rejections.keys() - left_out.keys():
                cause = f"{entrant.name} cannot play {_located(rejections[min(own)])}"
                self.entrants.remove(entrant)
                if not self.entrants:
                    raise UsageError(cause)
                self._report(f"Not ranked: {cause}")
                self.incomplete = True

    def _run(self, entrant: Entrant, block: Block) -> dict[int, Rejection]:
        rejected: dict[int, Rejection] = {}
        for keys, decisions, rejections in answer(entrant.engine, block):
            self.plotted = self.plotted or next(iter(keys), None)
            entrant.curve.extend([*compress(decisions, [key == self.plotted for key in keys])])
            rejected |= {int(rejection.source["line"]): rejection for rejection in rejections}
        return rejected


def _defaults(feedback: str) -> list[str]:
    """The installed learners that take this feedback and need no parameter."""
    catalog = discover()
    fields = {name: catalog.learners[name].learner.model_fields for name in catalog.taking(feedback)}
    return [name for name in fields if not any(field.is_required() for field in fields[name].values())]


def _baseline(specs: Sequence[str]) -> Uniform:
    first, *others = map(discover().create, specs)
    if any((other.loss, other.quantile) != (first.loss, first.quantile) for other in others):
        raise UsageError("these learners score forecasts differently: give all the same loss and quantile")
    return Uniform(**{name: getattr(first, name) for name in first.given("loss", "quantile")})


def _of_stream(block: Block, stream: str) -> Block:
    wanted = [key == stream.encode() for key in block.keys]
    return Block(
        block.file,
        [*compress(block.keys, wanted)],
        [*compress(block.values, wanted)],
        [*compress(block.lines, wanted)],
        [row for row in block.bad_rows if row.stream in (stream, None)],
    )


def _located(rejection: Rejection) -> str:
    row = f"row {rejection.source['line']}"
    return rejection.detail if rejection.detail.startswith(row) else f"{row}: {rejection.detail}"
