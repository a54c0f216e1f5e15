"""The streams of one engine, within its limits."""

from hedgerow.engine.learners.selection import Learners
from hedgerow.engine.limits import Limits
from hedgerow.engine.messages import Reason
from hedgerow.engine.rejected import Rejected
from hedgerow.engine.state.entry import NO_STREAM, Entry
from hedgerow.engine.state.saving import snapshot_of
from hedgerow.engine.state.snapshot import dump
from hedgerow.engine.state.tickets import Tickets

# Room in an answer for all but its decision and its learner: a stream, an id, a ticket and a choice, fully escaped.
_ANSWER_OVERHEAD = 4 * 6 * 256 + 400


class Store:
    def __init__(self, learners: Learners, limits: Limits) -> None:
        self.learners, self.limits = learners, limits
        self.streams: dict[bytes, Entry] = {}
        self.tickets = Tickets(limits)
        self.sampling = False
        """Whether any stream has added a `choice` to its decisions."""
        self.size = 0
        self.open_count = 0
        self.over_bound: set[bytes] = set()
        """The streams whose regret was above their bound when they were last put or saved."""

    def put(self, key: bytes, stream: Entry | None) -> None:
        old, new = self.streams.get(key, NO_STREAM), stream or NO_STREAM
        self.size += new.snapshot_bytes - old.snapshot_bytes
        self.tickets.allow(self.limits.state_bytes - self.size)
        self.sampling |= new.samples
        self.open_count += bool(new.learners) - bool(old.learners)
        if stream:
            self.streams[key] = stream
        else:
            self.streams.pop(key, None)
        (self.over_bound.add if new.over_bound else self.over_bound.discard)(key)

    def save(self, key: bytes) -> bytes | None:
        stream = self.streams.get(key, NO_STREAM)
        (self.over_bound.add if stream.over_bound else self.over_bound.discard)(key)
        return None if stream is NO_STREAM else dump(snapshot_of(stream))

    def checked(self, stream: Entry) -> Entry:
        """The stream, if it could be put here and answered."""
        limits, old = self.limits, self.streams.get(stream.key, NO_STREAM)
        growth = stream.snapshot_bytes - old.snapshot_bytes
        answer_bytes = stream.actions.answer_bytes + sum(each.name_bytes for each in stream.learners[:1])
        if answer_bytes + _ANSWER_OVERHEAD > limits.answer_bytes:
            problem = f"an answer could pass the limit of {limits.answer_bytes} bytes; shorten names"
        elif stream.snapshot_bytes > limits.snapshot_bytes:
            problem = f"the stream's snapshot would pass the limit of {limits.snapshot_bytes} bytes"
        elif old is NO_STREAM and len(self.streams) >= limits.streams:
            problem = (
                f"the partition is at its limit of {limits.streams} streams: raise max_streams, or `reset` streams"
            )
        elif growth > 0 and self.size + self.tickets.size + growth > limits.state_bytes:
            problem = f"the partition's state would pass its limit of {limits.state_bytes} bytes"
            problem += ": raise max_state_bytes, or `reset` streams"
        else:
            return stream
        raise Rejected(Reason.LIMIT, problem)
