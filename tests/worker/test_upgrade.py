"""What the first release wrote to Kafka and to a file opens whole. That release runs here, from git's history."""

import json
import os
import subprocess

import numpy as np
import pytest

from tests.support import HEDGEROW, Deployment, wait_until
from tests.support.workers import CHECKOUT
from tests.worker.site import by_stream, replayed

RELEASE = "84ef746"
LEARNERS = ["hedge", "hedge:share=0.1", "ftrl", "omd", "omd:regularizer=entropy", "ftl", "auto", "tsallis-inf"]
NAMES = ["a", "b", "c", "d"]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The variables under which `hedgerow` is that release."""
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "archive", RELEASE, "service", "plugins"], cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"NOT TESTED: this clone lacks {RELEASE}")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return {"PYTHONPATH": os.pathsep.join([str(folder / "service"), str(folder / "plugins")])}


def history(turns):
    """For each learner a stream, in which an action joins and another sleeps; and forecasts for `auto`."""
    random, messages = np.random.default_rng(0), []
    for turn in range(turns):
        listed = NAMES[:3] if turn < 10 else ["d", "a", "c"] if turn < 45 else NAMES
        values = dict(zip(listed, random.random(len(listed)).tolist(), strict=True))
        draw = {"action": listed[turn % 3], "loss": values["a"], "probability": 1 / 3}
        for learner in LEARNERS:
            feedback = draw if learner == "tsallis-inf" else {"losses": values}
            messages.append((learner, {"actions": listed, "seq": turn} | feedback))
        messages.append(("forecasts", {"forecasts": values, "outcome": 0.5}))
    return messages


def test_the_first_releases_state_topic_and_export_go_on_as_if_nothing_had_happened(release, deployment, tmp_path):
    patterns = {learner: learner for learner in LEARNERS} | {"forecasts": "auto"}
    config = tmp_path / "hedgerow.toml"
    config.write_text("[learners]\n" + "".join(f'"{name}" = "{spec}"\n' for name, spec in patterns.items()))
    flags, messages = ("--shadow", "omd", "--session-timeout", 6), history(90)
    before, after, last = messages[:270], messages[270:540], messages[540:]
    expected = replayed(messages, "--config", str(config))

    old = deployment.start_worker(*flags, "--config", config, env=release)
    wait_until(lambda: old.ready, "the first release to compile", 200)
    deployment.publish(before)
    deployment.decisions(len(before))
    assert old.stop() == 0
    assert {record.value[:3] for record in deployment.read(deployment.state_topic) if record.key[0] < 128} == {
        b"HR\x01"
    }
    export = subprocess.check_output([*HEDGEROW, "streams", "export"], env=os.environ | deployment.env | release)

    new = deployment.start_worker(*flags).wait_ready()  # With no learner given, so each stream keeps its own.
    deployment.publish(after[:100])
    deployment.decisions(len(before) + 100)
    deployment.publish(after[100:])
    new.kill()
    deployment.publish(last)
    deployment.start_worker(*flags)
    answers = by_stream(deployment.decisions(len(messages)))
    for name, history_expected in by_stream(expected).items():
        # `auto` has another pool now, so it goes on from the same ledger in its own way.
        assert answers[name] == history_expected or patterns[name] == "auto"
        assert [(each["learner"], each["round"]) for each in answers[name]] == [
            (patterns[name], n) for n in range(2, 92)
        ]
    assert not deployment.rejections() and "takes over" not in new.log
    _, shadow = map(json.loads, deployment.hedgerow("streams", "show", "ftl").stdout.splitlines())
    assert shadow["decision"] == by_stream(expected)["omd"][-1]["decision"]

    with Deployment(deployment.bootstrap) as elsewhere:
        imported = elsewhere.hedgerow("streams", "import", stdin=export.decode())
        assert imported.returncode == 0, imported.stderr
        elsewhere.start_worker(*flags)
        elsewhere.publish(after)
        assert by_stream(elsewhere.decisions(len(after))) == {name: own[30:60] for name, own in answers.items()}
