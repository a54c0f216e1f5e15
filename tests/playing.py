"""Driving the engine from tests."""

import json

from hedgerow.engine.engine import Engine
from hedgerow.engine.learners.selection import Learners
from hedgerow.engine.limits import Limits
from hedgerow.engine.state.summary import summarize

# At this rate a loss of 1 halves a weight, so expected values can be worked out on paper.
HALVING = "hedge:eta=0.6931471805599453"


def engine_for(learner=HALVING, shadows=(), patterns=None, snapshots=None, **limits):
    """`snapshots` may hold tickets' records too."""
    engine = Engine(Learners(learner, shadows, patterns), Limits(**limits))
    tickets = {key: value for key, value in (snapshots or {}).items() if b"\xfe" in key}
    streams = {key: value for key, value in (snapshots or {}).items() if key not in tickets}
    engine.takeovers = [*filter(None, (engine.restore(*stored) for stored in streams.items()))]
    engine.restore_tickets({key: value for key, value in tickets.items() if value})
    return engine


def checkpoint(engine):
    return engine.checkpoint() | engine.checkpoint_tickets()


def send(engine, *messages, keys=None):
    """The answers to messages sent in one batch. Bytes and None go as they are."""
    values = [m if m is None or isinstance(m, bytes) else json.dumps(m).encode() for m in messages]
    blocks = engine.process(keys or [None] * len(values), values, lambda index: {"line": index})
    return [json.loads(value) for block in blocks for value in block.values]


def play(learner, *messages):
    return send(engine_for(learner), *messages)


def ledgers(engine, key=b"default"):
    """The live learner's summary and the shadows', by learner. The stream must have changed since the last call."""
    return {summary.learner: summary for summary in summarize(key, engine.checkpoint()[key])}
