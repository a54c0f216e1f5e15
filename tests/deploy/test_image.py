"""The Dockerfile's own steps, run in a folder and an empty environment in place of a container."""

import json
import os
import shutil
import sys

from uv import find_uv_bin

from hedgerow.catalog import discover
from tests.deploy import dockerfile
from tests.deploy.programs import CHECKOUT, run

FEEDBACK = {
    "losses": {"losses": [0.2, 0.9]},
    "forecasts": {"forecasts": {"a": 101, "b": 98}, "outcome": 100},
    "bandit": {"actions": ["a", "b"], "action": "a", "loss": 0.3, "probability": 0.5},
}
# uv takes pip's arguments, and installs from its cache in a fraction of the time.
PIP = f'pip() {{ shift 2; "{find_uv_bin()}" pip install --quiet "$@"; }}'


def copy_context(folder):
    """What .dockerignore lets through."""
    for line in (CHECKOUT / ".dockerignore").read_text().splitlines():
        if line.startswith("!"):
            source, target = CHECKOUT / line[1:], folder / line[1:]
            target.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if source.is_dir() else shutil.copy)(source, target)


def build(folder):
    """Follow the instructions up to the one that adds a user, and return the environment they leave."""
    venv, context = folder / "venv", folder / "context"
    run(find_uv_bin(), "venv", "--python", sys.executable, venv)
    env = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{env['PATH']}"}
    [workdir] = dockerfile.arguments("WORKDIR")
    for instruction, rest in dockerfile.INSTRUCTIONS:
        if rest.startswith("useradd"):
            break
        if instruction == "COPY":
            copy_context(context)
        elif instruction == "ENV":
            env |= dockerfile.variables(rest.replace(workdir, str(context)))
        elif instruction == "RUN":
            run("sh", "-c", f"{PIP}; {rest}", cwd=context, env=env)
    return env


def test_the_image_has_the_fast_client_and_runs_every_learner_without_compiling(tmp_path):
    env = build(tmp_path)
    run("python", "-c", "import confluent_kafka", env=env)

    [entrypoint] = map(json.loads, dockerfile.arguments("ENTRYPOINT"))
    built_in = [plugin.learner for plugin in discover().learners.values() if plugin.package == "hedgerow"]
    assert built_in
    for learner in built_in:
        output = run(
            *[*entrypoint, "replay", "-", "--learner", learner.name],
            input="\n".join(json.dumps({"stream": kind} | FEEDBACK[kind]) for kind in learner.feedback),
            env=env | {"NUMBA_DEBUG_CACHE": "1"},
            cwd=tmp_path,
        )
        assert output.count('"round":2') == len(learner.feedback)
        assert "data loaded from" in output
        assert "data saved to" not in output


def test_the_image_does_not_run_as_root():
    [user] = dockerfile.arguments("USER")
    assert int(user) > 0
    assert any(f"--uid {user} " in step for step in dockerfile.arguments("RUN"))
