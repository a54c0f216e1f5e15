"""Running an engine on a file, as `replay` and `compare` both do."""

from collections.abc import Iterator, Mapping
from functools import wraps
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from hedgerow.cli.options import Command
from hedgerow.engine.limits import Limits
from hedgerow.engine.messages import Rejection
from hedgerow.files import Block

if TYPE_CHECKING:
    from hedgerow.engine.engine import Engine


class Answered(NamedTuple):
    keys: list[bytes | None]
    decisions: list[bytes]
    rejections: list[Rejection]


def with_bandit(command: Command) -> Command:
    """The command receives `bandit_seed`, which is None for full feedback."""

    @click.option("--bandit", is_flag=True, help="Show the learner only the loss of a sampled action.")
    @click.option("--seed", type=int, help="The seed of that sampling.  [default: 0]")
    @wraps(command)
    def seeded(bandit: bool, seed: int | None, **arguments: Any) -> Any:
        if seed is not None and not bandit:
            raise click.UsageError("--seed needs --bandit.")
        if bandit and arguments["outcome"]:
            raise click.UsageError("--bandit is for losses, and --outcome for forecasts: give one.")
        return command(bandit_seed=(seed or 0) if bandit else None, **arguments)

    return seeded


def engine_for(
    spec: str | None,
    bandit_seed: int | None,
    patterns: Mapping[str, str] | None = None,
    limits: Limits | None = None,
) -> "Engine":
    from hedgerow.engine.engine import Engine
    from hedgerow.engine.learners.selection import Learners
    from hedgerow.engine.simulation import BanditSimulation

    learners = Learners(spec, patterns=patterns)
    return Engine(learners, limits) if bandit_seed is None else BanditSimulation(learners, bandit_seed, limits)


def answer(engine: "Engine", block: Block) -> Iterator[Answered]:
    """The block's decisions as they come; then, in the order of their lines, its bad rows and rejections."""
    rejections = block.bad_rows.copy()
    for keys, values, rejected in engine.process(block.keys, block.values, block.source):
        if rejected:
            rejections += rejected.values()
            keys = [key for index, key in enumerate(keys) if index not in rejected]
            values = [value for index, value in enumerate(values) if index not in rejected]
        yield Answered(keys, values, [])
    if rejections:
        yield Answered([], [], sorted(rejections, key=lambda rejection: rejection.source["line"]))
