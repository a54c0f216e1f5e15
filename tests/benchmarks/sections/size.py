"""What many streams, many actions and a long backlog cost."""

import itertools
import time

from tests.benchmarks.contenders import CLIENTS, hedgerow
from tests.benchmarks.report import Table
from tests.benchmarks.track import Track
from tests.benchmarks.workload import Workload

BACKLOG_SECONDS = 25


def measure(bootstrap, scale):
    shapes = [(int(100_000 * scale), 10), (int(1_000_000 * scale), 10), (1, 10_000)]
    workloads = (Workload(streams, actions, streams) for streams, actions in shapes)
    rows = [[client, *_streams(bootstrap, client, each)] for each in workloads for client in CLIENTS]
    memory = [f"{when}, MB" for when in ("Idle", "Added by creating", "Added by restoring")]
    yield Table(
        "streams", ["Client", "Streams", "Actions", *memory, "Create, s", "Restore, s", "Snapshot, bytes"], rows
    )

    count = int(10_000_000 * scale)
    rows = [[client, count, *_backlog(bootstrap, client, count)] for client in CLIENTS]
    peaks = [f"Peak in the {part} third, MB" for part in ("first", "second", "last")]
    yield Table("backlog", ["Client", "Backlog", "Answered", *peaks], rows)


def _streams(bootstrap, client, workload):
    with Track(bootstrap, hedgerow(client)) as track:
        track.wait_ready()
        idle, created = track.megabytes, track.run(workload.lap(0))
        streams, seconds = track.restart()
        if streams != workload.streams:
            raise RuntimeError(f"restored {streams} of {workload.streams} streams")
        added = [created.megabytes - idle, track.megabytes - idle]
        snapshot = next(each for each in track.records(0, track.topics.state_topic) if each.key() == b"stream-0")
        return [streams, workload.actions, idle, *added, streams / created.per_second, seconds, len(snapshot)]


def _backlog(bootstrap, client, count):
    with Track(bootstrap, hedgerow(client)) as track:
        track.wait_ready()
        track.release(itertools.islice(itertools.cycle(Workload(10_000).lap(0).messages), count))
        started, samples = time.monotonic(), []
        while len(samples) < 3 or (track.answered < count and time.monotonic() - started < BACKLOG_SECONDS):
            time.sleep(0.02)
            samples.append(track.megabytes)
        thirds = [samples[each * len(samples) // 3 : (each + 1) * len(samples) // 3] for each in range(3)]
        return [float(track.answered), *map(max, thirds)]
