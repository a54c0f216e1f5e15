"""Other messages and other learners, beside Quix Streams wherever its program gives the same answers."""

from dataclasses import replace

import numpy as np

from tests.benchmarks.contenders import CLIENTS, LEADS, example_plugin, hedgerow, quix
from tests.benchmarks.report import Table, times
from tests.benchmarks.track import Track
from tests.benchmarks.workload import Joining, Workload

LAPS = 3


def measure(bootstrap, scale):
    def paces(contender, workloads, hedge=True):
        with Track(bootstrap, contender) as track:
            return [track.race(each, LAPS, hedge).per_cpu_second for each in workloads]

    def ours(workload, *flags, env=None, hedge=True):
        return [paces(hedgerow(client, *flags, env=env), [workload], hedge)[0] for client in CLIENTS]

    count = int(100_000 * scale)
    plain, names = Workload(count), count // 20
    shapes = {
        "10 actions, 100 streams": plain,
        "Named losses": Workload(count, form="named"),
        "With `id` and `seq`": Workload(count, form="numbered"),
        "1% bad messages": Workload(count, form="bad"),
        "A tenth of the losses absent": Workload(count, form="absent"),
        "2 actions": Workload(count, actions=2),
        "100 actions": Workload(count // 5, actions=100),
        "1,000 actions, 10 streams": Workload(count // 25, actions=1_000, streams=10),
        "10,000 actions, 1 stream": Workload(count // 250, actions=10_000, streams=1),
        "1 stream": Workload(count, streams=1),
        f"{count:,} streams": Workload(count, streams=count),
    }
    workloads = [replace(each, prefix=f"shape{number}") for number, each in enumerate(shapes.values())]
    columns = [paces(each, workloads) for each in [*map(hedgerow, CLIENTS), quix()]]
    first = columns[CLIENTS.index("kafka-python")][0]
    rows = [
        [name, *own, theirs, *(times(each / theirs) for each in own), times(first / own[-1])]
        for name, *own, theirs in zip(shapes, *columns, strict=True)
    ]
    header = ["Messages a CPU-second", *CLIENTS, "Quix Streams", *LEADS, "Cost on kafka-python, over the first row's"]
    yield Table("shapes", header, rows)

    joining, steady = (ours(Joining(names, known), hedge=False) for known in (0, names // 2))
    rows = [
        [f"A new name in each of {names:,} messages", *joining],
        [f"The same messages on a stream of {names // 2:,} known names", *steady],
        ["Cost of a new name", *map(times, np.divide(steady, joining))],
    ]
    yield Table("joining", ["Messages a CPU-second", *CLIENTS], rows)

    count //= 2
    plain = Workload(count)
    rows = [
        ["Named forecasts", *ours(Workload(count, form="forecasts"))],
        ["Bandit feedback, `exp3`", *ours(Workload(count, form="bandit"), "--learner", "exp3", hedge=False)],
        ["`auto`", *ours(plain, "--learner", "auto", hedge=False)],
        ["`ftrl` and `omd` as shadows", *ours(plain, "--shadow", "ftrl", "--shadow", "omd")],
        ["The NumPy example plugin", *ours(plain, "--learner", "regret-matching", env=example_plugin(), hedge=False)],
    ]
    yield Table("learners", ["Messages a CPU-second", *CLIENTS], rows)
