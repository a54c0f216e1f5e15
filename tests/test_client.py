import math
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from hedgerow.client import Client, Decision, Message, NoAnswer, Rejected, Rejection, Reset
from hedgerow.kafka.local import KAFKA, LocalBroker, classpath, find_java
from tests.deploy.programs import require
from tests.support import Deployment, Worker

PAGE = Path(__file__).parents[1] / "docs" / "client.md"
KAFKA_TOOLS = {"producer": "ConsoleProducer", "consumer": "consumer.ConsoleConsumer"}


def connect(deployment, **settings):
    names = ("bootstrap", "losses_topic", "decisions_topic")
    return Client(**{name: getattr(deployment, name) for name in names}, **settings)


@pytest.fixture(scope="module")
def served(broker):
    with Deployment(broker.address) as deployment:
        deployment.start_worker("--learner", "hedge:eta=1", "--partitions", 2).wait_ready()
        yield deployment


def test_asking_returns_the_decision_of_that_very_message(served, client):
    with connect(served, client=client) as hedgerow:
        hedgerow.publish(client, [0, 1], np.array([0, 1.0]))
        decision = hedgerow.ask(client, [np.float32(0), np.int64(1)])
        assert decision.round == 4
        assert decision.decision[0] == pytest.approx(1 / (1 + math.exp(-3)))
        hedgerow.reset(client)
        assert hedgerow.ask(client, Message(actions=["a", "b"], id=7)).id == 7


def test_clients_that_share_a_stream_get_their_own_answers(served):
    def losses_paid(loss):
        with connect(served) as hedgerow:
            return {hedgerow.ask("shared", [loss, loss]).loss for _ in range(10)}

    with ThreadPoolExecutor() as threads:
        assert list(threads.map(losses_paid, [1, 2, 3])) == [{1}, {2}, {3}]


def test_a_rejection_is_raised_with_its_reason(served):
    with connect(served) as hedgerow:
        hedgerow.ask("retry", Message(losses=[0, 1], seq=5))
        with pytest.raises(Rejected) as rejection:
            hedgerow.ask("retry", Message(losses=[0, 1], seq=5))
    assert rejection.value.reason == "duplicate"


@pytest.mark.parametrize("loss", [math.nan, math.inf, "1", True, object()])
def test_what_is_not_a_number_is_refused_before_json_can_make_it_null(loss):
    with pytest.raises(Rejected):
        Client().publish("web", {"eu": loss, "us": 1})


def test_following_gives_one_streams_typed_answers_from_now_or_from_the_start(served):
    with connect(served) as hedgerow:
        hedgerow.ask("followed", [0, 1])
        with hedgerow.follow("followed") as new, hedgerow.follow("followed", from_start=True) as every:
            hedgerow.publish("other", [0, 1])
            hedgerow.publish("followed", [0, 1], [0, 1, 2], Message(reset=True))
            answers = {type(answer): answer for answer in islice(new, 3)}
            assert answers.keys() == {Decision, Rejection, Reset}
            assert answers[Decision].round == 3
            assert [each.round for each in islice(every, 4) if isinstance(each, Decision)] == [2, 3]


def test_with_no_worker_asking_times_out_and_says_so(deployment):
    with connect(deployment) as hedgerow, pytest.raises(NoAnswer, match="hedgerow run"):
        hedgerow.ask("web", [0, 1], timeout=0.2)


@pytest.fixture(scope="module")
def default_topics(kafka_available, tmp_path_factory):
    """The address of a broker of its own, where a worker serves the topics that the manual names."""
    with LocalBroker() as broker:
        worker = Worker(["--bootstrap", broker.address], tmp_path_factory.mktemp("manual") / "log")
        try:
            worker.wait_ready()
            yield broker.address
        finally:
            worker.kill()


def examples(language, address):
    """Each block of the page with the output that follows it."""
    page = PAGE.read_text().replace("localhost:9092", address)
    found = re.findall(rf"```{language}\n(.*?)```\n\n```text\n(.*?)```", page, re.DOTALL)
    assert len(found) == page.count(f"```{language}\n") > 0
    return found


def test_the_manuals_python_examples_print_what_it_shows(default_topics, capsys):
    for code, output in examples("python", default_topics):
        exec(code, {})
        assert capsys.readouterr().out == output


def test_the_manuals_shell_examples_print_what_it_shows(default_topics, tmp_path):
    require("kcat")
    jars = classpath(KAFKA[0].replace("kafka_2.13", "kafka-tools"), *KAFKA[1:])
    for role, program in KAFKA_TOOLS.items():
        script = tmp_path / f"kafka-console-{role}.sh"
        java = f"'{find_java()}' -XX:TieredStopAtLevel=1 -cp '{jars}'"
        script.write_text(f'#!/bin/sh\nexec {java} org.apache.kafka.tools.{program} "$@"\n')
        script.chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    for code, output in examples("sh", default_topics):
        # The consumers run until they are stopped.
        with subprocess.Popen(
            ["sh", "-ec", code], env=env, stdout=subprocess.PIPE, text=True, process_group=0
        ) as shell:
            try:
                stream = output.partition(",")[0]
                assert next(line for line in shell.stdout if line.startswith(stream)) == output
            finally:
                os.killpg(shell.pid, signal.SIGKILL)
