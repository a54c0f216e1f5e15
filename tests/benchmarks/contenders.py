"""How to start Hedgerow and each of its peers."""

import subprocess
import sys
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from hedgerow.kafka.local import classpath, find_java
from tests.support import HEDGEROW

PEERS = Path(__file__).with_name("peers")
BUILT = user_cache_path("hedgerow") / "benchmarks"
CLIENTS = ("librdkafka", "kafka-python")
LEADS = [f"Lead with {client}" for client in CLIENTS]
QUIX, KAFKA_STREAMS = "3.28.1", "4.3.1"


class Contender(NamedTuple):
    name: str
    command: list
    """A peer's is followed by the broker, the group and the two topics."""
    env: Mapping[str, str] = {}
    peer: bool = True
    echoes: bool = False
    warm_laps: int = 1
    """Untimed: they pay for starting, compiling and opening the streams."""


def hedgerow(client, *flags, env=None):
    """With the peers' learner, unless the flags name another."""
    command = [*HEDGEROW, "run", "--client", client, "--learner", "hedge", *flags]
    return Contender(f"Hedgerow, {client}", command, env or {}, peer=False)


def hand_loop(client):
    return Contender(f"Hand-written loop, {client}", _script(client, "loop"))


def echo(client):
    return Contender(f"Transactional echo, {client}", _script(client, "echo"), echoes=True)


def quix(commit_seconds=0.5, linger_ms=5):
    return Contender(f"Quix Streams {QUIX}", [_quix_python(), PEERS / "quix.py", commit_seconds, linger_ms])


def kafka_streams():
    jars = classpath(f"org.apache.kafka:kafka-streams:{KAFKA_STREAMS}")
    subprocess.run(["javac", "-cp", jars, "-d", BUILT / "classes", PEERS / "Hedge.java"], check=True)
    command = [find_java(), "-XX:+UseSerialGC", "-Xmx512m", "-cp", f"{jars}:{BUILT / 'classes'}", "Hedge"]
    return Contender(f"Kafka Streams {KAFKA_STREAMS}", command, warm_laps=8)


def example_plugin():
    """The variables that let a worker find it."""
    _uv(
        "pip", "install", "--no-deps", "--reinstall", "--target", BUILT / "plugin", PEERS.parents[2] / "plugins/example"
    )
    return {"PYTHONPATH": str(BUILT / "plugin")}


def _script(client, kind):
    return [sys.executable, PEERS / f"{'confluent' if client == 'librdkafka' else 'kafka_python'}_{kind}.py"]


@cache
def _quix_python():
    """An environment of its own, since it pins an older confluent-kafka and pydantic."""
    _uv("venv", "--allow-existing", "--python", sys.executable, BUILT / "quix")
    _uv("pip", "install", "--python", BUILT / "quix", f"quixstreams=={QUIX}", f"numpy=={version('numpy')}")
    return BUILT / "quix/bin/python"


def _uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)
