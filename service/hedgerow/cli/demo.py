"""`hedgerow demo`."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from random import Random
from typing import TYPE_CHECKING

import click
from msgspec import json

from hedgerow.cli.output import figure, progress, say, until_stopped
from hedgerow.cli.scenarios import leader_flipping
from hedgerow.engine.messages import Decision
from hedgerow.errors import HedgerowError
from hedgerow.settings import Settings

if TYPE_CHECKING:
    from hedgerow.client import Client

LEARNERS = {"follow leader": "ftl", "FTRL": "ftrl", "mirror descent": "omd", "Hedge": "hedge"}
"""By the name of the stream that each decides."""
ROUNDS_A_SECOND = 20
MISTAKE = b'{"losses": {"eu": "slow", "us": 0}}'
PATIENCE_SECONDS = 60


@click.command("demo")
@click.option(
    "--seconds", type=click.IntRange(1, 86_400), default=30, show_default=True, help="How long the feed runs."
)
def command(seconds: int) -> None:
    """See it work, with no Docker and no files.

    Starts a local Kafka and a worker, feeds four learners the same losses, and shows their decisions live.
    """
    from hedgerow.cli.board import showing
    from hedgerow.client import Client

    with until_stopped(), _service() as (settings, check_worker):
        say("Four learners get the same losses: whichever action leads, loses next.")
        with Client(settings) as client, showing(one_scale=True) as show:
            decisions = _feed(client, seconds, show, check_worker)
        leader, *regularized = (decisions[stream] for stream in LEARNERS)
        moves, regret = figure(leader.instability), figure(leader.regret)
        say(f"In {leader.round - 1:,} rounds follow-the-leader moved {moves}: its regret grew to {regret}.")
        for last in regularized:
            regret, bound = figure(last.regret), figure(last.bound)
            say(f"{last.stream} moved {figure(last.instability)}: regret {regret}, proven bound {bound}.")


@contextmanager
def _service() -> Iterator[tuple[Settings, Callable[[], None]]]:
    """Kafka and a worker. Yields their settings, and what raises the worker's error if it has failed."""
    with progress("Loading the learners (the first time, compiling them)"):
        from hedgerow.engine.engine import compile_kernels
        from hedgerow.engine.learners.selection import Learners
        from hedgerow.kafka.local import LocalBroker, free_port
        from hedgerow.metrics import Metrics
        from hedgerow.worker import Worker

        learners = Learners("hedge", patterns=LEARNERS)
        compile_kernels(learners)
    logging.getLogger("hedgerow").setLevel(logging.ERROR)  # The board shows rejections.
    say("Starting Apache Kafka and a worker…")
    with LocalBroker() as broker:
        # Not from the environment, which may point at a real cluster.
        settings = Settings.model_construct(bootstrap=broker.address, metrics=f"127.0.0.1:{free_port()}")
        with Metrics(settings) as metrics, ThreadPoolExecutor(1) as thread:
            worker = Worker(settings, learners, metrics)
            work = thread.submit(worker.run)
            try:
                yield settings, lambda: work.result() if work.done() else None
            finally:
                worker.stop()


def _feed(
    client: "Client", seconds: int, show: Callable[[list[bytes]], None], check_worker: Callable[[], None]
) -> dict[str, Decision]:
    """Play each round when it is due and the last is answered, with one bad message on the way."""
    from hedgerow.client import decode_answer

    keys = [stream.encode() for stream in LEARNERS]
    decisions: dict[str, Decision] = {}
    end = math.inf
    with client.follow() as feed:
        for number, losses in enumerate(leader_flipping(Random())):
            if (started := time.monotonic()) > end:
                break
            mistakes = int(number == seconds * ROUNDS_A_SECOND // 3)
            values = [json.encode({"losses": losses})] * len(keys) + [MISTAKE] * mistakes
            client.publish_records(keys + keys[-1:] * mistakes, values)
            unanswered = len(values)
            while unanswered > 0:
                check_worker()
                if time.monotonic() > started + PATIENCE_SECONDS:
                    raise HedgerowError(f"the demo's worker gave no answer in {PATIENCE_SECONDS} s")
                answers = [value for _, value in feed.poll_records(0.25)]
                show(answers)
                decisions |= {a.stream: a for a in map(decode_answer, answers) if isinstance(a, Decision)}
                unanswered -= len(answers)
            end = min(end, time.monotonic() + seconds)  # Timed from the first answer.
            time.sleep(max(started + 1 / ROUNDS_A_SECOND - time.monotonic(), 0))
    return decisions
