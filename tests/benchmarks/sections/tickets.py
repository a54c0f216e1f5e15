"""What a ticket costs beside an ordinary round, and what very many open ones cost."""

import orjson

from tests.benchmarks.contenders import CLIENTS, hedgerow
from tests.benchmarks.late import Late
from tests.benchmarks.report import Table, times
from tests.benchmarks.track import Track
from tests.benchmarks.workload import Workload

LAPS, STREAMS = 4, 100
CASES = [("hedge", "positional"), ("auto", "positional"), ("hedge", "forecasts"), ("auto", "forecasts")]


def measure(bootstrap, scale):
    count = int(50_000 * scale)
    rows = [
        [
            f"`{learner}`, {form.replace('positional', 'losses')}",
            client,
            *_costs(bootstrap, client, learner, form, count),
        ]
        for learner, form in [*CASES, ("auto", "bandit")]
        for client in CLIENTS
    ]
    costs = ["A ticket settled at once", "A ticket settled in a later commit"]
    yield Table("tickets", ["Feedback", "Client", "An ordinary round, CPU µs", *costs], rows)

    cases = [(learner, int(size * scale)) for learner in ("hedge", "auto") for size in (100_000, 1_000_000)]
    rows = [[f"`{learner}`", size, *_open(bootstrap, learner, size)] for learner, size in cases]
    header = ["Learner", "Open tickets", "Added by restoring, MB", "Restore, s", "A ticket's record, bytes"]
    yield Table("open-tickets", [*header, "Records written by settling one"], rows)


def _costs(bootstrap, client, learner, form, count):
    workloads = [
        Workload(2 * count, form=form),
        Late(count, form=form, prefix="soon"),
        Late(count, form=form, prefix="late", delay=count // STREAMS - 1),
    ]
    with Track(bootstrap, hedgerow(client, "--learner", learner)) as track:
        ordinary, *late = (track.race(each, LAPS, learner == "hedge").per_cpu_second for each in workloads)
    return 1e6 / ordinary, *(times(2 * ordinary / pace) for pace in late)


def _open(bootstrap, learner, count):
    with Track(bootstrap, hedgerow("kafka-python", "--learner", learner)) as track:
        track.wait_ready()
        idle, state = track.megabytes, track.topics.state_topic
        track.run(Late(count + STREAMS, delay=count // STREAMS).lap(0), learner == "hedge")
        _, seconds = track.restart()
        added, end = track.megabytes - idle, track.end_of(state)
        record = next(each for each in track.records(0, state) if b"\xfe" in each.key())
        track.release([("stream-0", orjson.dumps({"ticket": 2, "losses": [0] * 10}))])
        written = []
        for each in track.records(end, state):
            written.append(each)
            if b"\xffposition" in each.key() and any(record.value() is None for record in written):
                return added, seconds, len(record.value()), len(written)
    return None
