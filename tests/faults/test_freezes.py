import signal

import psutil
import pytest

from tests.faults import feed
from tests.faults.proxy import Api
from tests.faults.rigged import freezes_on_cue, rigged, without_fencing
from tests.support import wait_until


def thaw_with_stale_answers(trial, *rigs):
    """A worker computes answers and freezes; another gives those same answers; the first wakes up."""
    sleeper = trial.workers[trial.join(program=rigged(freezes_on_cue, *rigs))]
    trial.catch_up()
    sleeper.process.send_signal(signal.SIGUSR1)
    wait_until(lambda: psutil.Process(sleeper.process.pid).status() == psutil.STATUS_STOPPED)
    trial.join()
    trial.catch_up()
    sleeper.thaw()
    trial.settle()


def thaw_with_only_the_commit_left(trial):
    """Its offsets were accepted, so the next owner has to wait for the outcome of its transaction."""
    with trial.proxy.holding(Api.END_TXN) as request:
        trial.workers[request.sender].freeze()
        trial.catch_up()
    trial.workers[request.sender].thaw()
    trial.settle()


def test_a_worker_frozen_past_its_session_commits_nothing_stale_and_rejoins(trial):
    thaw_with_stale_answers(trial)
    thaw_with_only_the_commit_left(trial)
    assert trial.verdict() == {}


@pytest.fixture
def no_tickets(monkeypatch):
    """A restore would notice tickets that two workers wrote, and the worker would exit before the checker's turn."""
    monkeypatch.setattr(feed, "KINDS", ["listed", "named"])


def test_without_fencing_the_checker_sees_the_frozen_worker_answer_twice(no_tickets, trial):
    thaw_with_stale_answers(trial, without_fencing)
    assert {"answered twice", "rounds out of step", "differs from replay"} <= trial.verdict().keys()
