"""`hedgerow publish`."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, nullcontext
from itertools import islice
from random import Random
from typing import TYPE_CHECKING

import click
from msgspec import json

from hedgerow.cli.options import CONNECTION, with_settings
from hedgerow.cli.output import progress, say, until_stopped
from hedgerow.cli.reading import with_reading
from hedgerow.cli.scenarios import SCENARIOS
from hedgerow.errors import HedgerowError
from hedgerow.settings import Settings
from hedgerow.tables.blocks import Block
from hedgerow.tables.reading import Reading

if TYPE_CHECKING:
    from hedgerow.kafka.publisher import Publisher

DEFAULT_ROUNDS = 1000
BLOCK_ROUNDS = 5000
SENDS_A_SECOND = 50


@click.command("publish")
@click.argument("file", default="")
@click.option("--scenario", type=click.Choice(list(SCENARIOS)), help="Generate losses, in place of FILE.")
@click.option("--rounds", type=click.IntRange(1, 10**18), metavar="N", help="How many rounds to generate.")
@click.option("--seed", type=int, default=0, show_default=True, help="The seed of the scenario's noise.")
@click.option("--rate", type=float, metavar="N", help="Send at most so many messages a second.")
@with_reading()
@with_settings("losses_topic", "partitions", *CONNECTION)
def command(
    settings: Settings,
    reading: Reading,
    scenario: str | None,
    rounds: int | None,
    seed: int,
    rate: float | None,
) -> None:
    """Send a file, or generated losses, to the losses topic.

    FILE is a table or JSON Lines; `-` is stdin. A row that cannot be read is reported and left out, and the
    exit status is then 1. If it is interrupted, run it again: a file's rows are not learned twice.

    Without --rounds, a scenario has 1,000 rounds, or with --rate goes on until Ctrl-C.
    """
    from hedgerow.files.numbering import numbered
    from hedgerow.files.source import read
    from hedgerow.kafka.publisher import Publisher

    if bool(scenario) == bool(reading.file):
        raise click.UsageError("Give either FILE (`-` for stdin) or --scenario.")
    if (rounds and not scenario) or (scenario and reading.describes_table):
        raise click.UsageError("--rounds is for a scenario, and the flags about columns are for a FILE.")
    if rate is not None and not 1e-6 <= rate < math.inf:
        raise click.UsageError("--rate must be a number above 0.")
    if scenario:
        blocks = _generated(scenario, seed, rounds or (None if rate else DEFAULT_ROUNDS), reading.key)
    else:
        blocks = numbered(read(reading, lambda note: say(f"Note: {note}")), reading)

    sent = bad = 0
    stoppable = until_stopped() if scenario else nullcontext()
    try:
        with stoppable, ExitStack() as stack, progress("Publishing") as show:
            publisher = None  # Kafka is not troubled for a file that is refused.
            for block in _paced(blocks, rate) if rate else blocks:
                for row in block.bad_rows:
                    say(f"Left out {row.detail}")
                bad += len(block.bad_rows)
                publisher = publisher or stack.enter_context(Publisher(settings))
                for part in _parts(block, publisher.room):
                    _send(publisher, part)
                    sent += len(part.keys)
                show(block.progress)
    finally:
        # Also after a failure, so that the user knows where to go on from.
        if sent or not sys.exception():
            say(f"Published {sent:,} message{'s' * (sent != 1)} to {settings.losses_topic}")
    sys.exit(int(bad > 0))


def _parts(block: Block, room: int) -> Iterator[Block]:
    """A message that may be too large goes alone, so that it can be named, and none overtakes it."""
    start = 0
    for at in [at for at, value in enumerate(block.values) if value and len(value) > room]:
        yield from (block[start:at], block[at : at + 1])
        start = at + 1
    yield block[start:]


def _send(publisher: "Publisher", part: Block) -> None:
    try:
        publisher.publish(part.keys, part.values)
    except HedgerowError as error:
        if not part.lines:
            raise
        after = ", and perhaps those after it" * (len(part.lines) > 1)
        raise type(error)(f"could not send line {part.lines[0]} of {part.file}{after}: {error}") from None


def _generated(scenario: str, seed: int, rounds: int | None, key: bytes) -> Iterator[Block]:
    messages = (json.encode({"losses": losses}) for losses in islice(SCENARIOS[scenario](Random(seed)), rounds))
    done = 0
    while values := list(islice(messages, BLOCK_ROUNDS)):
        done += len(values)
        yield Block(scenario, [key] * len(values), [*values], progress=done / rounds if rounds else None)


def _paced(blocks: Iterator[Block], rate: float) -> Iterator[Block]:
    """The same messages in small parts, each when it is due. A pause in the input earns no burst."""
    size, due, shown = math.ceil(rate / SENDS_A_SECOND), 0.0, 0.0
    for block in blocks:
        yield Block(block.file, bad_rows=block.bad_rows)
        for start in range(0, len(block.keys), size):
            time.sleep(max(due - time.monotonic(), 0))
            part = block[start : start + size]
            if block.progress is not None:
                part.progress = shown + (block.progress - shown) * start / len(block.keys)
            due = max(due, time.monotonic() - 1 / SENDS_A_SECOND) + len(part.keys) / rate
            yield part
        shown = block.progress or shown
