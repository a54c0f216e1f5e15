"""`publish`, `watch` and `demo` on real Kafka."""

import json
import os
import pty
import random
import subprocess
import time

import numpy as np
import psutil
import pytest

from hedgerow import Stream
from tests.support import HEDGEROW, wait_until
from tests.support.records import Reader


def test_what_is_published_is_answered_as_replay_answers_it(hedgerow, deployment, client):
    noise = random.Random(0)
    rows = [f"2024-01-01;s{n % 5};{noise.random()};{noise.random() if n % 7 else ''}\n" for n in range(300)]
    rows[150] = "2024-01-01;s0;oops;1\n"
    files = {"t.csv": "Latency\ndate;stream;eu;us\n" + "".join(rows).replace(".", ",")}
    flags = ("--partitions", 3, "--client", client)
    published = hedgerow("publish", "t.csv", *flags, files=files, env=deployment.env)
    assert published.exit_code == 1
    assert 'row 153, column "eu"' in published.stderr and "Published 299 messages" in published.stderr

    deployment.start_worker(*flags)
    watched = hedgerow("watch", "--from-start", "--count", 299, *flags, env=deployment.env)
    assert watched.exit_code == 0, watched.stderr
    assert sorted(watched.stdout.splitlines()) == sorted(hedgerow("replay", "t.csv").stdout.splitlines())

    hedgerow("publish", "-", stdin='{"stream": "odd", "losses": "x"}\n', env=deployment.env)
    watched = hedgerow("watch", "--from-start", "--count", 1, "--stream", "odd", *flags, env=deployment.env)
    assert json.loads(watched.stdout)["reason"] == "invalid"


def test_a_scenario_is_keyed_and_keeps_to_its_rate(hedgerow, deployment):
    flags = ("--scenario", "leader-flipping", "--rounds", 11, "--rate", 20, "--stream", "web")
    started = time.monotonic()
    assert hedgerow("publish", *flags, env=deployment.env).exit_code == 0
    assert time.monotonic() - started > 0.45
    records = deployment.read(deployment.losses_topic, 11)
    assert [record.key for record in records] == [b"web"] * 11
    assert records[0].json == {"losses": {"eu": 0.5, "us": 0}}


def test_a_record_that_kafka_refuses_fails_the_command_and_is_named(hedgerow, deployment, client):
    deployment.create_topic(deployment.losses_topic, config={"max.message.bytes": "2000"})
    line = "[0]\n[1]\n" + json.dumps([random.random() for _ in range(500)]) + "\n[2]"
    result = hedgerow("publish", "-", "--client", client, stdin=line, env=deployment.env)
    assert result.exit_code != 0
    assert "could not send line 3 of stdin: " in result.stderr.splitlines()[-1]
    assert "Published 2 messages" in result.stderr and len(deployment.read(deployment.losses_topic, 2)) == 2


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_a_publish_that_is_interrupted_and_run_again_teaches_each_row_once(hedgerow, deployment, tmp_path, name):
    table = np.random.default_rng(0).random((600, 2)).tolist()
    text = "".join(f"{a},{b}\n" if name == "t.csv" else f"[{a}, {b}]\n" for a, b in table)
    (tmp_path / name).write_text(text)
    flags = [name, "--stream", "s", *["--delay", "3"] * (name == "t.csv")]
    deployment.start_worker().wait_ready()
    with subprocess.Popen([*HEDGEROW, "publish", *flags, "--rate", "100"], env=os.environ | deployment.env) as first:
        try:
            with Reader(deployment.connection, deployment.losses_topic) as reader:
                wait_until(lambda: len(reader.poll()) > 20, "some rows")
        finally:
            first.kill()
    assert hedgerow("publish", *flags, env=deployment.env).exit_code == 0
    expected = [json.loads(line) for line in hedgerow("replay", *flags).stdout.splitlines()]
    assert deployment.decisions(len(expected)) == expected
    assert {each["reason"] for each in deployment.rejections(20)} == {"duplicate"}

    assert hedgerow("publish", *flags, files={name: text * 2}, env=deployment.env).exit_code == 0
    assert deployment.decisions(3 * len(expected))[-1]["round"] == 3 * 600 + 1


def test_a_saved_stream_starts_a_live_one_warm(hedgerow, deployment, tmp_path):
    stream = Stream("omd", name="warm")
    stream.run(np.random.default_rng(0).random((50, 2)))
    stream.save(tmp_path / "warm.jsonl")
    assert hedgerow("streams", "import", "warm.jsonl", env=deployment.env).exit_code == 0
    deployment.start_worker()
    deployment.publish([("warm", [0, 1])])
    (answer,), expected = deployment.decisions(1), stream.update([0, 1])
    assert (answer["learner"], answer["round"], answer["decision"]) == ("omd", 52, expected.decision)


def test_an_endless_feed_ends_cleanly_on_sigterm(deployment):
    command = [*HEDGEROW, "publish", "--scenario", "steady", "--rate", "100"]
    with subprocess.Popen(command, env=os.environ | deployment.env, stderr=subprocess.PIPE) as feed:
        try:
            deployment.wait_topic(deployment.losses_topic)
            # Not `read`, which waits for the topic's end, and may never catch up with a steady feed.
            with Reader(deployment.connection, deployment.losses_topic) as reader:
                wait_until(lambda: len(reader.poll()) >= 5, "five records")
        finally:
            feed.terminate()
        assert feed.stderr.read().startswith(b"Published")
        assert feed.wait() == 0


def test_an_idle_watch_ends_quietly_with_its_reader(deployment):
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*HEDGEROW, "watch"], env=os.environ | deployment.env, **pipes) as watch:
        try:
            assert watch.stderr.readline().startswith(b"Watching")
            watch.stdout.close()
            watch.wait(60)
            assert watch.stderr.read() == b""
        finally:
            watch.kill()


def test_the_demo_tells_its_story_on_a_terminal_and_leaves_nothing_behind(kafka_available, tmp_path):
    ours, theirs = pty.openpty()
    # The demo must not follow settings that are meant for a real cluster.
    env = os.environ | {"TERM": "xterm", "TMPDIR": str(tmp_path), "HEDGEROW_TLS": "true"}
    command = [*HEDGEROW, "demo", "--seconds", "2"]
    with psutil.Popen(command, env=env, stdout=theirs, stderr=theirs) as demo, os.fdopen(ours, "rb", 0) as terminal:
        os.close(theirs)
        shown, children = b"", set()
        while b"Hedge moved" not in shown:
            shown += terminal.read(2**16)
            children |= set(demo.children(recursive=True))
        assert demo.wait(60) == 0
    assert all(word in shown.decode() for word in ("█", "regret", "bound", "instability", "mirror descent"))
    assert children
    wait_until(lambda: not any(map(alive, children)), "Kafka to end")
    assert not list(tmp_path.glob("hedgerow-*"))


def test_in_a_pipe_the_demo_prints_its_decisions(kafka_available):
    demo = subprocess.run([*HEDGEROW, "demo", "--seconds", "3"], capture_output=True, check=True)
    answers = [json.loads(line) for line in demo.stdout.splitlines()]
    last = {each["learner"]: each for each in answers if "decision" in each}
    leader = last.pop("ftl")
    assert leader["instability"] == leader["round"] - 1.5
    assert last.keys() == {"ftrl", "omd", "hedge"}
    assert all(each["regret"] <= each["bound"] and each["round"] == leader["round"] for each in last.values())


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
