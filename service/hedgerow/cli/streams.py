"""`hedgerow streams`."""

import sys
from typing import BinaryIO

import click
import msgspec

from hedgerow.cli.options import CONNECTION, TOPICS, with_settings
from hedgerow.cli.output import figure, say, write_lines
from hedgerow.errors import HedgerowError, StateError
from hedgerow.settings import Settings
from hedgerow.text import inert

with_group = with_settings("group", *TOPICS, *CONNECTION)


@click.group("streams")
def command() -> None:
    """List, show, export, import and delete stored streams."""


@command.command("list")
@with_group
def list_(settings: Settings) -> None:
    """Every stream: a table on a terminal, JSON Lines in a pipe."""
    from hedgerow.engine.state.summary import summarize

    terminal, unreadable = sys.stdout.isatty(), 0
    row = "{:<30} {:<20} {:>12} {:>12} {:>12} {:>12}".format
    streams = _stored_streams(settings)
    if terminal:
        click.echo(row("stream", "learner", "rounds", "regret", "bound", "instability"))
    for key, records in streams.items():
        try:
            summaries = summarize(key, records.get(key, b""))
        except StateError as error:
            say(f"Error: {error}")
            unreadable += 1
            continue
        for live in summaries[:1]:
            if terminal:
                figures = map(figure, (live.regret, live.bound, live.instability))
                click.echo(row(inert(live.stream), inert(live.learner), live.rounds, *figures))
            else:
                click.echo(msgspec.json.encode(live))
    if unreadable:
        raise StateError(f"unreadable snapshots: {unreadable}")


@command.command()
@click.argument("stream")
@with_group
def show(settings: Settings, stream: str) -> None:
    """One stream's summary as JSON: a line for its live learner, then one for each shadow."""
    from hedgerow.engine.state.summary import summarize

    key, records = _find(settings, stream)
    if not (summaries := summarize(key, records.get(key, b""))):
        raise HedgerowError(f"the stream {stream!r} has been reset")
    for summary in summaries:
        write_lines([msgspec.json.encode(summary)])


@command.command()
@with_group
def export(settings: Settings) -> None:
    """Write every stream to stdout, as JSON Lines that `import` reads."""
    from hedgerow.kafka.clients import client
    from hedgerow.kafka.transfer.archive import export_lines

    with client(settings).admin(settings) as admin:
        for line in export_lines(admin, settings):
            write_lines([line])


@command.command("import")
@click.argument("file", type=click.File("rb"), default="-")
@with_settings("group", *TOPICS, "partitions", "accept_gap", *CONNECTION)
def import_(settings: Settings, file: BinaryIO) -> None:
    """Store the streams of an export (`-` is stdin), and fit all state to the losses topic's partitions.

    Streams that are not in FILE are kept. Every worker of the group must be stopped.
    """
    from hedgerow.kafka.transfer.archive import parse_export
    from hedgerow.kafka.transfer.rewrite import rewrite

    header, streams = parse_export(file)
    rewrite(settings, streams, header)
    say(f"Imported into {settings.state_topic}, streams: {len(streams)}")


@command.command()
@click.argument("stream")
@with_group
def delete(settings: Settings, stream: str) -> None:
    """Drop one stream and its tickets, even if they are unreadable. Every worker of the group must be stopped."""
    from hedgerow.kafka.transfer.rewrite import rewrite

    key, _ = _find(settings, stream)
    rewrite(settings, {key: {}})


def _stored_streams(settings: Settings) -> dict[bytes, dict[bytes, bytes]]:
    from hedgerow.kafka.clients import client
    from hedgerow.kafka.transfer.archive import read_stored

    with client(settings).admin(settings) as admin:
        return read_stored(admin, settings).streams()


def _find(settings: Settings, stream: str) -> tuple[bytes, dict[bytes, bytes]]:
    key = stream.encode(errors="surrogateescape")
    if (records := _stored_streams(settings).get(key)) is None:
        raise HedgerowError(f"the group {settings.group} has no stream {stream!r}")
    return key, records
