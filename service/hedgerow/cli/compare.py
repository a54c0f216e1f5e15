"""`hedgerow compare`."""

import gc
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hedgerow.cli.output import figure, progress, say
from hedgerow.cli.reading import with_bandit, with_reading
from hedgerow.tables.blocks import Block
from hedgerow.tables.reading import Reading
from hedgerow.text import inert

if TYPE_CHECKING:
    from hedgerow.backtest.ranking import Ranking


@click.command("compare")
@click.argument("file")
@click.option("--learner", "specs", metavar="SPEC", multiple=True, help="Repeats.  [default: all that fit]")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Draw regret, instability and weights over time, as PNG, SVG or PDF.",
)
@with_bandit
@with_reading("Compare on this stream only.")
def command(reading: Reading, specs: tuple[str, ...], plot: Path | None, bandit_seed: int | None) -> None:
    """Rank learners on your own history.

    FILE is a table or JSON Lines; `-` is stdin. Baselines that learn nothing stand beside the learners, and each
    stream counts equally. Exits 1 if a row or a learner had to be left out.
    """
    with progress("Comparing") as show:
        from hedgerow.backtest.contest import Contest
        from hedgerow.backtest.ranking import rank
        from hedgerow.files.source import read

        if plot:
            from hedgerow.backtest.plot import check_path, draw

            check_path(plot)
        gc.freeze()  # Or each collection would walk through all of numba.
        blocks = _shown(read(reading, lambda note: say(f"Note: {note}")), show)
        contest = Contest(blocks, specs, bandit_seed, reading.stream, say)
    _print(ranking := rank(contest), "reward" if contest.scoring.maximize else "loss")
    if plot:
        with progress("Drawing"):
            draw(contest, ranking, plot)
        say(f"Drew {plot}")
    sys.exit(int(contest.incomplete))


def _shown(blocks: Iterable[Block], show: Callable[[float | None], None]) -> Iterator[Block]:
    for block in blocks:
        yield block
        show(block.progress)


def _print(ranking: "Ranking", loss: str) -> None:
    standings = ranking.standings
    names = [each.name for each in fields(standings[0]) if each.name not in ("learner", "rank", "within_noise")]
    names = [name for name in names if any(getattr(each, name) is not None for each in standings)]
    rows = [["", "learner", *(loss if name == "loss" else name.replace("_", " ") for name in names)]]
    rows += [
        [str(each.rank or ""), inert(each.learner), *(_cell(name, getattr(each, name)) for name in names)]
        for each in standings
    ]
    sizes = [max(map(len, column)) for column in zip(*rows, strict=True)]
    streams = f" in {ranking.streams:,} streams" if ranking.streams > 1 else ""
    click.echo(f"{ranking.rounds:,} round{'s' * (ranking.rounds > 1)}{streams}, ranked by {ranking.ranked_by}")
    for place, name, *figures in rows:
        click.echo("  ".join([place.rjust(sizes[0]), name.ljust(sizes[1]), *map(str.rjust, figures, sizes[2:])]))
    first = next(each.learner for each in standings if each.rank == 1)
    close = [each.learner for each in standings if each.within_noise]
    noise = [f"The difference from {first} is within noise for: {'; '.join(close)}."] if close else []
    for remark in noise + ranking.remarks:
        click.echo(textwrap.fill(inert(remark), 100))


def _cell(name: str, value: float | None) -> str:
    """Learners often differ only in the third digit of a ratio."""
    fine = value is not None and 0.1 <= abs(value) < 10 and name in ("relative", "wealth", "estimate", "low", "high")
    return f"{value:.3f}" if fine else f"{value:,.0f}" if value and name == "effective_rounds" else figure(value)
