"""`hedgerow replay`."""

import gc
import sys

import click
from msgspec import json

from hedgerow.cli.options import with_settings
from hedgerow.cli.output import write_lines
from hedgerow.cli.reading import with_reading
from hedgerow.cli.trial import answer, engine_for, with_bandit
from hedgerow.engine.limits import Limits
from hedgerow.files import Reading, read
from hedgerow.settings import Settings


@click.command("replay")
@click.argument("file")
@with_settings("learner", "max_streams", "max_tickets", "max_state_bytes")
@click.option("--summary", is_flag=True, help="Print one summary a stream, in place of the decisions.")
@with_bandit
@with_reading()
def command(settings: Settings, reading: Reading, summary: bool, bandit_seed: int | None) -> None:
    """Answer a file as a worker would, with no broker.

    FILE is a table or JSON Lines; `-` is stdin. Prints a decision a line on stdout and a rejection a line
    on stderr, and exits 1 if there was any.
    """
    limits = Limits(streams=settings.max_streams, state_bytes=settings.max_state_bytes, tickets=settings.max_tickets)
    engine = engine_for(settings.learner, bandit_seed, settings.learners, limits)
    gc.freeze()  # Or each collection would walk through all of numba.
    rejected = False
    for block in read(reading, _note):
        for _, decisions, rejections in answer(engine, block):
            if not summary:
                write_lines(decisions)
            write_lines([*map(json.encode, rejections)], sys.stderr.buffer)
            rejected = rejected or bool(rejections)
    if summary:
        for stream in engine.summaries():
            write_lines([json.encode(stream)])
    sys.exit(int(rejected))


def _note(text: str) -> None:
    """As JSON, so that every line on stderr is."""
    write_lines([json.encode({"note": text})], sys.stderr.buffer)
