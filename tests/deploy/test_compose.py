"""docker-compose.yml as Docker Compose reads it, and its services run as plain processes on loopback."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml
from confluent_kafka import Producer

from hedgerow.kafka.local import KAFKA, LocalBroker, classpath, find_java, free_port
from tests.deploy import dockerfile
from tests.deploy.programs import CHECKOUT, DEPLOY, compose_services, run
from tests.support import HEDGEROW, Deployment, wait_until


@pytest.fixture(scope="module")
def services():
    return compose_services("--profile", "demo")


def test_the_feed_starts_only_with_the_demo_profile(services):
    assert set(compose_services()) == {"kafka", "worker", "prometheus", "grafana"} == set(services) - {"feed"}


def test_every_port_is_published_on_loopback_only(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_the_shell_chooses_the_learner_and_can_switch_shadows_off():
    chosen = {"HEDGEROW_LEARNER": "omd", "HEDGEROW_SHADOWS": "", "HEDGEROW_CLIENT": "librdkafka"}
    assert chosen.items() <= compose_services(**chosen)["worker"]["environment"].items()


def test_kafka_keeps_its_data_on_a_volume_and_advertises_the_ports_that_clients_use(services):
    kafka = services["kafka"]
    [volume], [port] = kafka["volumes"], kafka["ports"]
    assert (volume["type"], volume["target"]) == ("volume", kafka["environment"]["KAFKA_LOG_DIRS"])
    assert kafka["image"].split(":")[1] == KAFKA[0].split(":")[2]
    advertised = re.findall(r"://([^,]+)", kafka["environment"]["KAFKA_ADVERTISED_LISTENERS"])
    assert advertised == [f"127.0.0.1:{port['published']}", services["worker"]["environment"]["HEDGEROW_BOOTSTRAP"]]
    assert f"0.0.0.0:{port['target']}" in kafka["environment"]["KAFKA_LISTENERS"]


def test_workers_can_be_scaled_and_prometheus_looks_where_they_listen(services):
    [job] = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["scrape_configs"]
    [discovery], [port] = job["dns_sd_configs"], services["worker"]["ports"]
    assert discovery["names"] == ["worker"]
    assert dockerfile.ENVIRONMENT["HEDGEROW_METRICS"] == f"0.0.0.0:{discovery['port']}"
    assert port["target"] == discovery["port"]
    assert not port.get("published")


def test_grafana_opens_on_the_provisioned_dashboard(services):
    mounts = {volume["target"]: Path(volume["source"]) for volume in services["grafana"]["volumes"]}
    dashboards, sources = (mounts[f"/etc/grafana/provisioning/{kind}"] for kind in ("dashboards", "datasources"))
    [provider] = yaml.safe_load((dashboards / "provider.yml").read_text())["providers"]
    [source] = yaml.safe_load((sources / "prometheus.yml").read_text())["datasources"]
    home = Path(services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert str(home.parent) == provider["options"]["path"]
    assert (mounts[str(home.parent)] / home.name).is_file()
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"


class Loopback(dict):
    """Moves each address of the compose network to a free port on loopback."""

    def __missing__(self, port):
        return self.setdefault(port, free_port())

    def __call__(self, text):
        address = r"(?:0\.0\.0\.0|127\.0\.0\.1|localhost|kafka)([:/])(\d+)"
        return re.sub(address, lambda found: f"127.0.0.1{found[1]}{self[found[2]]}", text)

    def environment(self, service):
        return {name: self(value) for name, value in service["environment"].items()}


def kafka_properties(environment, folder):
    """Have the image's own start-up class turn variables into properties, and format a disk with them."""
    folders = [part for flag in ("-D", "-M", "-F") for part in (flag, folder / flag[1])]
    for each in folders[1::2]:
        each.mkdir()
    java = [find_java(), "-XX:TieredStopAtLevel=1", "-cp", classpath(*KAFKA)]
    env = environment | {"KAFKA_LOG_DIRS": str(folder / "data")}
    run(*java, "kafka.docker.KafkaDockerWrapper", "setup", *folders, env=env)
    assert environment["CLUSTER_ID"] in (folder / "data/meta.properties").read_text()
    return dict(line.split("=", 1) for line in (folder / "F/server.properties").read_text().split())


def is_healthy(service, here, **replacements):
    _, *command = (replacements.get(part, here(part)) for part in service["healthcheck"]["test"])
    return subprocess.run(command, capture_output=True).returncode == 0


@pytest.fixture(scope="module")
def stack(services, kafka_available, tmp_path_factory):
    """Kafka and a worker, each started from its service's settings once the one before is healthy."""
    here, broker = Loopback(), LocalBroker()
    properties = kafka_properties(here.environment(services["kafka"]), tmp_path_factory.mktemp("kafka"))
    broker.properties = properties | {"log.dirs": broker.properties["log.dirs"]}
    assert not is_healthy(services["kafka"], here)
    with broker, Deployment(here("localhost:9092")) as host:
        assert is_healthy(services["kafka"], here)
        worker = host.start_worker(env=here.environment(services["worker"]))
        here["9464"] = worker.metrics.split(":")[1]
        assert not is_healthy(services["worker"], here, python=HEDGEROW[0])
        worker.wait_ready()
        assert is_healthy(services["worker"], here, python=HEDGEROW[0])
        yield host, worker, os.environ | host.env | here.environment(services["feed"])


def test_the_commands_in_the_manual_publish_a_loss_and_print_its_decision(stack):
    lines = (CHECKOUT / "docs/compose.md").read_text().splitlines()
    inside = "docker compose exec -T worker hedgerow"
    script = " && ".join(line.replace(inside, shlex.join(HEDGEROW)) for line in lines if inside in line)
    decision = json.loads(run("sh", "-c", script, env=stack[2]))
    assert (decision["stream"], decision["round"]) == ("checkout", 2)
    assert decision["loss"] == pytest.approx((0.2 + 0.9) / 2)


def test_a_keyed_loss_from_the_host_is_answered_whichever_partition_it_lands_in(stack):
    host, worker, _ = stack
    producer = Producer(host.connection)
    for partition in range(6):
        producer.produce(host.losses_topic, json.dumps({"losses": {"eu": 0.2, "us": 0.9}}), "routing", partition)
    assert producer.flush(60) == 0

    def rounds():
        return [each["round"] for each in host.decisions() if each["stream"] == "routing"]

    wait_until(lambda: len(rounds()) == 6)
    assert rounds() == [2, 3, 4, 5, 6, 7]
    wait_until(lambda: worker.metric("hedgerow_forwarded_total") == 5)


def test_the_demo_feed_makes_the_leader_thrash_while_the_others_stay_under_their_bounds(stack, services):
    _, worker, env = stack
    rounds = 601  # Half a minute of the feed, without the wait.
    run(*HEDGEROW, *services["feed"]["command"], "--rounds", rounds, "--rate", 10_000, env=env)
    wait_until(lambda: worker.metric("hedgerow_rounds_total", stream="demo", role="live") == rounds)

    def by_learner(name):
        return {each.labels["learner"]: each.value for each in worker.scrape(name, stream="demo")}

    regret, bound = by_learner("hedgerow_regret"), by_learner("hedgerow_regret_bound")
    assert regret.pop("ftl") == 0.25 + (rounds - 1) / 2
    assert set(regret) == {"auto", "hedge", "ftrl", "omd"}
    for learner in regret:
        assert regret[learner] <= bound[learner] < rounds / 10
