"""The `hedgerow` command: a module a subcommand, each imported only when it is asked for."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from io import TextIOWrapper
from typing import Any, NoReturn, cast

import click

from hedgerow.cli.output import say
from hedgerow.errors import HedgerowError

COMMANDS = ["run", "demo", "broker", "publish", "watch", "replay", "compare", "learners", "streams"]
INTERRUPTED = 130


class Commands(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Imports make objects that last, and polls make ones that die young: looking for cycles is wasted on both.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        # Once glibc has freed so large a block, it reuses smaller ones, and stops paying for fresh pages each time.
        bytes(31 * 2**20)
        return super().__call__(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            return cast(click.Command, import_module(f"{__name__}.{cmd_name}").command)
        if not ctx.resilient_parsing:
            hint = "".join(f" Did you mean {near}?" for near in get_close_matches(cmd_name, COMMANDS, 1))
            ctx.fail(f"No such command {cmd_name!r}.{hint}")
        return None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _one_line_failures():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _one_line_failures():
            return super().invoke(ctx)


@contextmanager
def _one_line_failures() -> Iterator[None]:
    try:
        yield
    except (click.exceptions.NoArgsIsHelpError, BrokenPipeError):
        raise  # click shows the help for one, and is quiet about the other.
    except click.UsageError as error:
        _fail(f"{error.format_message()} See `{error.ctx.command_path if error.ctx else 'hedgerow'} --help`.", 2)
    except HedgerowError as error:
        _fail(str(error), error.exit_code)
    except OSError as error:
        _fail(str(error), 1)
    except KeyboardInterrupt:
        raise click.exceptions.Exit(INTERRUPTED) from None


def _fail(cause: str, exit_code: int) -> NoReturn:
    say(f"Error: {cause}")
    raise click.exceptions.Exit(exit_code)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="hedgerow")
def main() -> None:
    """Live decisions from Kafka: losses in, probabilities out, exactly once."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal has ≤ and √.
