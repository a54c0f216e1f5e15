"""Fill numba's cache while the image is built, so that no container compiles a built-in learner."""

from multiprocessing import Pool

from hedgerow.catalog import discover
from hedgerow.engine.engine import compile_kernels
from hedgerow.engine.learners.selection import Learners
from hedgerow.kafka.kafka_python.framing import compiled_framing


def compile_learner(name: str) -> None:
    compile_kernels(Learners(name))


if __name__ == "__main__":
    # A fresh process each: numba writes no cache entry for a kernel that another learner left in memory.
    with Pool(1, maxtasksperchild=1) as pool:
        pool.map(compile_learner, discover().learners, chunksize=1)
    compiled_framing()
