"""`python -m tests.faults.rigged RIG,RIG run ...` is `hedgerow run`, patched by these functions."""

import os
import signal
import sys


def rigged(*rigs):
    return (sys.executable, "-m", __name__, ",".join(rig.__name__ for rig in rigs))


def freezes_on_cue():
    """After SIGUSR1 it stops with answers computed and no transaction open, where only fencing can help."""
    from hedgerow.kafka.transaction import Transaction

    cues, commit = [], Transaction.commit
    signal.signal(signal.SIGUSR1, lambda *cue: cues.append(cue))

    def freeze_then_commit(self, *arguments):
        if cues and any(topic == self.settings.decisions_topic for topic, _ in self.writes):
            cues.clear()
            os.kill(os.getpid(), signal.SIGSTOP)
        commit(self, *arguments)

    Transaction.commit = freeze_then_commit


def without_fencing():
    from hedgerow.kafka import kafka_python, librdkafka

    for adapter in (kafka_python, librdkafka):
        adapter.Producer.send_offsets = lambda *_: None


def without_restore():
    from hedgerow.engine.engine import Engine

    Engine.restore = Engine.restore_tickets = lambda *_: None


if __name__ == "__main__":
    for name in sys.argv.pop(1).split(","):
        globals()[name]()

    from hedgerow.cli import main

    main()
