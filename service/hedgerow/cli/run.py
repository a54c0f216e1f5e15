"""`hedgerow run`."""

import gc
import logging
import signal
import sys
from functools import partial
from typing import TYPE_CHECKING

import click

from hedgerow.cli.options import CONNECTION, TOPICS, with_settings
from hedgerow.settings import Settings

if TYPE_CHECKING:
    from hedgerow.worker import Worker

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


@click.command("run")
@with_settings(
    *("learner", "shadows", "group", *TOPICS, "partitions"),
    *CONNECTION,
    *("session_timeout", "accept_gap", "max_streams", "max_tickets", "max_state_bytes"),
    *("metrics", "metrics_max_streams", "metrics_max_actions", "metrics_streams"),
)
def command(settings: Settings) -> None:
    """Run a worker: answer each loss with a decision, exactly once.

    Creates missing topics, then runs until SIGTERM or Ctrl-C. Workers of one group share the partitions.
    """
    for number in STOP_SIGNALS:  # Until there is a worker, there is nothing to finish.
        signal.signal(number, lambda *_: sys.exit(0))

    from hedgerow.engine.engine import compile_kernels
    from hedgerow.engine.learners.selection import DEFAULT, Learners
    from hedgerow.metrics import Metrics
    from hedgerow.worker import Worker

    log = _log_to_stderr()
    learners = Learners(settings.learner, settings.shadows, settings.learners)
    for spec in learners.left_out:
        log.warning("Leaving out the shadow %s: it takes no kind of feedback that a live learner does", spec)
    with Metrics(settings) as metrics:
        worker = Worker(settings, learners, metrics)
        for number in STOP_SIGNALS:
            signal.signal(number, partial(_stop, worker))
        log.info(
            "Answering %s on %s with %s; Kafka at %s, metrics at http://%s:%d/metrics",
            *(settings.losses_topic, settings.decisions_topic, settings.learner or f"{DEFAULT} for new streams"),
            *(settings.bootstrap, settings.metrics.rpartition(":")[0], metrics.port),
        )
        compile_kernels(learners)  # Now, while no group is waiting on us.
        gc.freeze()
        worker.run()
    log.info("Stopped")


def _stop(worker: "Worker", number: int, _frame: object) -> None:
    worker.stop()
    signal.signal(number, signal.SIG_DFL)  # A second one ends a worker that is stuck, which is as safe as a crash.


def _log_to_stderr() -> logging.Logger:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    log = logging.getLogger("hedgerow")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    return log
