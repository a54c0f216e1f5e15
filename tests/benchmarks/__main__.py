"""`python -m tests.benchmarks`: the figures of docs/performance.md."""

import os
import signal
from importlib import import_module

import click

import hedgerow
from hedgerow.kafka.local import LocalBroker
from tests.benchmarks.report import PAGE, machine, place

SECTIONS = ("throughput", "latency", "shapes", "tickets", "commands", "python", "frames", "size")


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
@click.option("--scale", default=1.0, type=click.FloatRange(0.001), help="Multiplies each size and duration.")
@click.option("--write", is_flag=True, help="Also replace the tables of docs/performance.md.")
def main(sections, scale, write):
    """Measure Hedgerow and its peers on a local Kafka, and print Markdown tables. By default, every section."""
    # Hedgerow gets its defaults, and NumPy the kernels that it would choose for itself.
    for name in [name for name in os.environ if name.startswith(("HEDGEROW_", "NUMBA_", "OPENBLAS_"))]:
        del os.environ[name]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that no contender is left running.
    hardware = machine()
    for learner in ("hedge", "auto"):  # Fills the cache of kernels: compiling would add to a worker's memory.
        hedgerow.Stream(learner).update([0, 1])
    for section in sections or SECTIONS:
        measure = import_module(f"tests.benchmarks.sections.{section}").measure
        command = f"python -m tests.benchmarks {section}" + (f" --scale {scale:g}" if scale != 1 else "")
        with LocalBroker(properties={"log.segment.delete.delay.ms": 0}) as broker:
            for table in measure(broker.address, scale):
                text = f"{table}\n\n<sub>`{command}` on {hardware}</sub>"
                click.echo(f"{text}\n")
                if write:
                    PAGE.write_text(place(PAGE.read_text(), table.name, text))


main()
