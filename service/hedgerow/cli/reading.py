"""The flags that describe a file, shared by `replay`, `compare` and `publish`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from hedgerow.cli.options import Command
from hedgerow.engine.limits import MAX_NAME_BYTES
from hedgerow.tables.reading import Reading

Decorator = Callable[[Command], Command]

NOT_SIMULATED = ("outcome", "prices", "logged", "issued", "delay")


def stream_name(_context: click.Context, _flag: click.Parameter, name: str | None) -> str | None:
    if name is not None and not (name.isprintable() and 0 < len(name.encode()) <= MAX_NAME_BYTES):
        raise click.BadParameter(f"a name is 1 to {MAX_NAME_BYTES} bytes of printable text.")
    return name


def _column(flag: str, *name: str, purpose: str, multiple: bool = False) -> Decorator:
    return click.option(flag, *name, metavar="COLUMN", multiple=multiple, help=purpose)


def with_reading(stream_help: str = "The stream of messages that name none.  [default: default]") -> Decorator:
    """The command receives its `file` argument and these flags as `reading`."""

    def decorate(command: Command) -> Command:
        @click.option("--stream", metavar="NAME", callback=stream_name, help=stream_help)
        @_column("--outcome", purpose="Read the other columns as forecasts of this one.")
        @_column("--label", "labels", purpose="A column that is not an action.", multiple=True)
        @_column("--action", "actions", purpose="A column that is an action, however it looks.", multiple=True)
        @_column("--by", purpose="A stream for each of its values.", multiple=True)
        @_column("--time", purpose="When a row's result became known. Rows are learned in that order.")
        @_column("--issued", purpose="When a row's decision had to be made. Needs --time.")
        @click.option(
            "--delay", metavar="N", type=click.IntRange(0), default=0, help="Decisions made before a result is known."
        )
        @click.option("--long", metavar="NAME:VALUE", help="A row an action: the columns of its name and its number.")
        @click.option("--logged", metavar="ACTION:LOSS:PROBABILITY", help="The columns of a log of bandit feedback.")
        @click.option("--prices", is_flag=True, help="The columns are prices, and the decision is a portfolio.")
        @click.option("--sheet", metavar="NAME", help="The sheet of a workbook that has several.")
        @click.option("--header", metavar="ROW", type=click.IntRange(0), help="The row of names; 0 for none.")
        @click.option("--decimal", type=click.Choice([".", ","]), help="The table's decimal mark.")
        @wraps(command)
        def described(**arguments: Any) -> Any:
            reading = Reading(**{name: arguments.pop(name) for name in Reading.__dataclass_fields__})
            return command(reading=reading, **arguments)

        return described

    return decorate


def with_bandit(command: Command) -> Command:
    """The command receives `bandit_seed`, which is None for full feedback."""

    @click.option("--bandit", is_flag=True, help="Show the learner only the loss of a sampled action.")
    @click.option("--seed", type=int, help="The seed of that sampling.  [default: 0]")
    @wraps(command)
    def seeded(bandit: bool, seed: int | None, **arguments: Any) -> Any:
        if seed is not None and not bandit:
            raise click.UsageError("--seed needs --bandit.")
        if bandit and (other := next((f"--{name}" for name in NOT_SIMULATED if arguments[name]), None)):
            raise click.UsageError(f"--bandit is for losses whose results come at once, and {other} is not: give one.")
        return command(bandit_seed=(seed or 0) if bandit else None, **arguments)

    return seeded
