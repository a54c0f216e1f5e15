"""`hedgerow replay`."""

import gc
import sys
from contextlib import ExitStack
from pathlib import Path

import click
from msgspec import json

from hedgerow.cli.options import with_settings
from hedgerow.cli.output import write_lines
from hedgerow.cli.reading import with_bandit, with_reading
from hedgerow.engine.limits import Limits
from hedgerow.engine.messages import Rejection
from hedgerow.errors import UsageError
from hedgerow.settings import Settings
from hedgerow.tables.reading import Reading

TABLES = (".csv", ".parquet")


@click.command("replay")
@click.argument("file")
@with_settings("learner", "max_streams", "max_tickets", "max_state_bytes")
@click.option("--summary", is_flag=True, help="Print one summary a stream, in place of the decisions.")
@click.option(
    "--output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write each row's labels and answer to this CSV or Parquet file, in place of the decisions.",
)
@with_bandit
@with_reading()
def command(settings: Settings, reading: Reading, summary: bool, output: Path | None, bandit_seed: int | None) -> None:
    """Answer a file as a worker would, with no broker.

    FILE is a table or JSON Lines; `-` is stdin. Prints a decision a line on stdout and a rejection a line
    on stderr, and exits 1 if there was any.
    """
    if output:
        _check_output(output, Path(reading.file))
    from hedgerow.backtest.player import Player, in_order
    from hedgerow.files.source import read

    limits = Limits(streams=settings.max_streams, state_bytes=settings.max_state_bytes, tickets=settings.max_tickets)
    player, rejected = Player(settings.learner, bandit_seed, settings.learners, limits), False
    with ExitStack() as stack:
        if output:
            from hedgerow.backtest.output import writing

            table = stack.enter_context(writing(output, player))
        gc.freeze()  # Or each collection would walk through all of numba.
        for block in read(reading, _note, whole=bool(output)):
            rejections: list[Rejection] = []
            for played in [player.play(block)] if output or summary else player.answer(block):
                rejections += played.rejections.values()
                if output:
                    table.add(block, played)
                elif not summary:
                    write_lines([line for at, line in enumerate(played.answers) if at not in played.rejections])
            write_lines([*map(json.encode, in_order(block, rejections))], sys.stderr.buffer)
            rejected = rejected or bool(rejections or block.bad_rows)
    for stream in player.engine.summaries() if summary else ():
        write_lines([json.encode(stream)])
    sys.exit(int(rejected))


def _check_output(output: Path, source: Path) -> None:
    if output.suffix.lower() not in TABLES:
        raise UsageError(f"--output {output} must end in {' or '.join(TABLES)}")
    if not output.parent.is_dir():
        raise UsageError(f"--output {output}: there is no folder {output.parent}")
    if output.exists() and source.exists() and output.samefile(source):
        raise UsageError(f"--output {output} is the file that is being read")


def _note(text: str) -> None:
    """As JSON, so that every line on stderr is."""
    write_lines([json.encode({"note": text})], sys.stderr.buffer)
