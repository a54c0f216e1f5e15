"""The flags and ACLs here are read from docs/security.md."""

import json
import re
from pathlib import Path

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AclBinding

from hedgerow.engine.learners.selection import Learners
from hedgerow.kafka.local import free_port
from hedgerow.kafka.port import Denied
from hedgerow.metrics import Metrics
from hedgerow.settings import Settings
from hedgerow.worker import Worker
from tests.support import Deployment, wait_until
from tests.support.secured import KEY_PASSWORD, PASSWORD, USER, secured_broker

MANUAL = (Path(__file__).parents[2] / "docs" / "security.md").read_text()
LOGINS = dict(re.findall(r"^\| (.+) \| `(--.+)` \|$", MANUAL, re.MULTILINE))
RIGHTS = [
    (command, kind, name, operation)
    for command, kind, name, operations in re.findall(r"^\| `(\w+)` \| (\w+) \| `(.+)`.* \| (.+) \|$", MANUAL, re.M)
    for operation in operations.split(", ")
]
DOORS = {
    "TLS, with a certificate that the system trusts": "tls",
    "TLS, with a private authority": "tls",
    "Mutual TLS": "mutual",
    "SASL PLAIN": "sasl",
    "SCRAM": "sasl",
    "SCRAM without TLS": "bare",
}
WRONG = "n0t-the-pa55word"


@pytest.fixture(scope="module")
def kafka(kafka_available, tmp_path_factory):
    folder = tmp_path_factory.mktemp("secrets")
    (folder / "sasl.password").write_text(f"{PASSWORD}\n", "utf-8")
    (folder / "key.password").write_text(KEY_PASSWORD)
    (folder / "wrong.password").write_text(WRONG)
    with secured_broker(folder) as secured:
        yield secured


@pytest.fixture
def deployment(kafka):
    with Deployment(kafka.root) as administered:
        yield administered


@pytest.fixture
def connect(kafka, client):
    def flags(door, text):
        words = [kafka.files / word if "." in word else word for word in text.split()]
        return ["--client", client, "--bootstrap", getattr(kafka, door), *words]

    return flags


def make_topics(deployment, but=None):
    for name in ("losses", "decisions", "losses.rejected", "state", "strays"):
        if name != but:
            policy = "compact" if name == "state" else "delete"
            deployment.create_topic(f"{deployment.group}.{name}", 2, {"cleanup.policy": policy})


def own_name(deployment, name):
    return name.replace("hedgerow", deployment.group) if "hedgerow" in name else f"{deployment.group}.{name}"


def grant(deployment, command, but=None):
    def constant(word):
        return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", word).upper()

    bindings = [
        AclBinding(
            *(constant(kind), own_name(deployment, name), "PREFIXED" if name.endswith("-") else "LITERAL"),
            *(f"User:{USER}", "*", constant(operation), "ALLOW"),
        )
        for user, kind, name, operation in RIGHTS
        if user == command and (name, operation) != but
    ]
    for created in deployment.admin.create_acls(bindings).values():
        created.result()


def last_words(worker):
    """The error that a worker exits with."""
    assert worker.wait_exit() != 0
    assert_discreet(worker.log)
    return worker.log.splitlines()[-1]


def assert_discreet(text):
    assert not any(secret in text for secret in (PASSWORD, KEY_PASSWORD, WRONG, "Traceback"))


@pytest.mark.parametrize("login", LOGINS)
def test_a_worker_serves_through_each_documented_login(kafka, deployment, connect, login):
    make_topics(deployment)
    grant(deployment, "run")
    deployment.publish([("s", [0, 1])])
    system = {"SSL_CERT_FILE": str(kafka.files / "ca.pem")} if LOGINS[login] == "--tls" else {}
    worker = deployment.start_worker(*connect(DOORS[login], LOGINS[login]), env=system).wait_ready()
    assert [decision["round"] for decision in deployment.decisions(1)] == [2]
    assert_discreet(worker.log + worker.get("/metrics")[1])


def test_the_documented_rights_cover_strays_rejections_and_a_restore(deployment, connect):
    make_topics(deployment)
    grant(deployment, "run")
    flags = connect("sasl", "--tls-ca ca.pem --sasl-mechanism PLAIN --sasl-username hedgerow")
    for partition in (0, 1):
        deployment.publish([("s", [0, 1]), ("s", b"not JSON")], partition)
        worker = deployment.start_worker(*flags, env={"HEDGEROW_SASL_PASSWORD": PASSWORD}).wait_ready()
        assert len(deployment.rejections(partition + 1)) == partition + 1
        assert worker.stop() == 0
    assert [decision["round"] for decision in deployment.decisions(2)] == [2, 3]
    exported = deployment.hedgerow("streams", "export", *connect("sasl", LOGINS["SCRAM"]))
    assert '"stream":"s"' in exported.stdout, exported.stderr


def test_publish_needs_only_its_documented_rights(deployment, connect):
    make_topics(deployment)
    grant(deployment, "publish")
    result = deployment.hedgerow("publish", "-", *connect("sasl", LOGINS["SCRAM"]), stdin="[0, 1]\n")
    assert result.returncode == 0, result.stderr
    assert len(deployment.read(deployment.losses_topic, 1)) == 1


def test_watch_needs_only_its_documented_rights(deployment, connect):
    make_topics(deployment)
    grant(deployment, "watch")
    deployment.publish([("s", [0, 1])])
    deployment.start_worker().wait_ready()
    result = deployment.hedgerow("watch", "--from-start", "--count", 1, *connect("sasl", LOGINS["SCRAM"]))
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["round"] == 2


@pytest.fixture
def denial(kafka, deployment, client):
    """What stops a worker. It runs in this process, to spare each case a start-up."""

    def run():
        settings = Settings(
            **{name.removeprefix("HEDGEROW_").lower(): value for name, value in deployment.env.items()}
            | {"bootstrap": kafka.bare, "client": client, "metrics": f"127.0.0.1:{free_port()}", "tls": False}
            | {"sasl_mechanism": "PLAIN", "sasl_username": USER, "sasl_password": PASSWORD}
        )
        with Metrics(settings) as metrics, pytest.raises(Denied) as denied:
            Worker(settings, Learners("hedge", [], {}), metrics).run()
        return str(denied.value)

    return run


# DescribeConfigs is slow to be missed, and is asked of every topic alike, so one topic stands for all.
NEEDED = [right[2:] for right in RIGHTS if right[0] == "run" and right[3] != "DescribeConfigs"]


@pytest.mark.parametrize("missing", [*NEEDED, ("decisions", "DescribeConfigs")], ids=" ".join)
def test_a_missing_right_stops_the_worker_and_is_named(deployment, denial, missing):
    make_topics(deployment)
    grant(deployment, "run", but=missing)
    with_work_for_every_right(deployment)
    assert own_name(deployment, missing[0]) in denial()


def with_work_for_every_right(deployment):
    producer = Producer(deployment.connection)
    producer.list_topics(timeout=60)
    producer.produce(deployment.state_topic, key="deleted", value=None)
    for partition in (0, 1):
        for value in ("[0, 1]", "not JSON"):
            producer.produce(deployment.losses_topic, value, "s", partition)
    assert producer.flush(60) == 0


def test_a_missing_topic_that_may_not_be_created_is_described(deployment, denial):
    make_topics(deployment, but="state")
    grant(deployment, "run")
    line = denial()
    assert all(part in line for part in (deployment.state_topic, "partitions=2", "cleanup.policy=compact"))


@pytest.mark.parametrize(
    ("login", "setting"),
    [("SASL PLAIN", "sasl_password"), ("SCRAM", "sasl_password"), ("Mutual TLS", "tls_key_password")],
)
def test_a_wrong_password_is_blamed_on_its_setting_and_not_shown(deployment, connect, client, login, setting):
    flags = re.sub(r"\w+\.password", "wrong.password", LOGINS[login])
    worker = deployment.start_worker(*connect(DOORS[login], flags))
    if (client, setting) == ("kafka-python", "sasl_password"):
        # It loses a refusal that arrives together with the hang-up, and then sees only a failed connection.
        wait_until(lambda: re.search("check sasl_mechanism|tls and sasl settings", worker.log))
        assert_discreet(worker.log)
    else:
        assert setting in last_words(worker)


def test_a_broker_that_cannot_be_trusted_or_reached_is_named_with_the_cause(kafka, deployment, connect):
    cases = {
        "an unknown authority": ("tls", "--tls-ca stranger.pem", "certificate verify failed"),
        "another host's certificate": ("misnamed", "--tls-ca ca.pem", "certificate verify failed"),
        "no client certificate": ("mutual", "--tls-ca ca.pem", "tls"),
        "no TLS": ("tls", "", "PLAINTEXT"),
        "no SASL": ("sasl", "--tls-ca ca.pem", "sasl"),
        "TLS to a plain port": ("root", "--tls", "SSL"),
        "a wrong advertised address": ("astray", "", f"127.0.0.1:{kafka.nowhere}"),
    }
    # All at once, since each waits out a timeout.
    workers = {case: deployment.start_worker(*connect(door, flags)) for case, (door, flags, _) in cases.items()}
    for case, (door, _, cause) in cases.items():
        worker = workers[case]
        line = wait_until(lambda worker=worker: re.search(r"cannot reach Kafka.*", worker.log), case)[0]
        assert getattr(kafka, door) in line and cause in line, case
        assert not worker.ready
        assert_discreet(worker.log)
