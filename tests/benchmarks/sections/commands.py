"""Whole commands, from start to exit."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.benchmarks.report import Table
from tests.benchmarks.workload import Workload, losses
from tests.support import HEDGEROW


def measure(bootstrap, scale):
    large = int(300_000 * scale)
    with TemporaryDirectory() as name:
        folder = Path(name)
        for size, count in [("small", 10), ("large", large)]:
            header = ",".join(f"action-{each}" for each in range(10))
            np.savetxt(folder / f"{size}.csv", losses(count, 10), "%.6f", ",", header=header, comments="")
        lines = [b'{"stream":"%s",%s\n' % (key.encode(), value[1:]) for key, value in Workload(100).lap(0).messages]
        (folder / "large.jsonl").write_bytes(b"".join(lines) * (large // 100))

        rows = [["`python -c 'import numba'`, to compare", "", *_best([sys.executable, "-c", "import numba"], folder)]]
        for command in [
            "--help",
            "replay small.csv",
            "replay large.csv",
            "replay large.csv --summary",
            "replay large.csv --output answers.parquet",
            "replay large.csv --delay 5",
            "replay large.jsonl",
            "compare small.csv",
            "compare large.csv",
            "publish small.csv",
            "publish large.csv",
            "publish large.csv --client librdkafka",
        ]:
            count = large if "large" in command else 10 if "small" in command else ""
            cost = _best([*HEDGEROW, *command.split()], folder, HEDGEROW_BOOTSTRAP=bootstrap)
            rows.append([f"`hedgerow {command}`", count, *cost])
    yield Table("commands", ["Command", "Rows", "Seconds", "CPU-seconds", "Peak memory, MB"], rows)


def _best(command, folder, **variables):
    return min(_cost(command, folder, os.environ | variables) for _ in range(2))


def _cost(command, folder, env):
    """Through a small parent, since a child's peak memory starts at that of the process it was forked from."""
    timer = [sys.executable, Path(__file__).parents[1] / "timer.py"]
    run = subprocess.run([*timer, *command], cwd=folder, env=env, capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(f"{command} failed:\n{run.stderr[-3000:]}")
    return tuple(map(float, run.stdout.split()))
