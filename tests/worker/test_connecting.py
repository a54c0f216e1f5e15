"""A worker that cannot reach Kafka says why, and keeps trying."""

import time
from contextlib import ExitStack

from hedgerow.kafka.local import LocalBroker, free_port
from tests.support import add_listener, wait_until
from tests.worker.site import Site, replayed, rounds

CLIENTS = ("kafka-python", "librdkafka")


def logged(caplog, words):
    """By every worker, each on its own thread."""
    return len({record.thread for record in caplog.records if words in record.getMessage()}) == len(CLIENTS)


def test_workers_wait_for_a_late_broker_and_name_an_advertised_address_that_is_dead(kafka_available, caplog):
    def start(site):
        return [workers.enter_context(site.started(client=client)) for client in CLIENTS]

    broker, port = LocalBroker(port=free_port()), free_port()
    dead = add_listener(broker, "ASTRAY", "PLAINTEXT", port, advertised_port=free_port())
    with (
        Site(broker.address) as late,
        Site(f"127.0.0.1:{port}") as misled,
        ExitStack() as kafka,
        ExitStack() as workers,
    ):
        waiting = start(late)
        wait_until(lambda: logged(caplog, f"cannot reach Kafka at {broker.address}"))
        assert not any(worker.metric("hedgerow_ready") for worker in waiting)

        kafka.enter_context(broker)
        start(misled)
        late.publish(rounds(3))
        assert late.decisions(3) == replayed(rounds(3))
        wait_until(lambda: logged(caplog, f"cannot reach Kafka at {dead}, which {misled.bootstrap} advertises"))


def test_a_join_that_stalls_is_given_up_for_new_clients(site, monkeypatch, caplog):
    monkeypatch.setattr("hedgerow.worker.session.JOIN_SECONDS", 0)
    with monkeypatch.context() as stalled:
        stalled.setattr("hedgerow.kafka.kafka_python.consumer.Member.poll", lambda *_: time.sleep(0.05))
        with site.started(session_timeout=1) as worker:
            wait_until(lambda: "could not join the group" in caplog.text)
            stalled.undo()
            worker.wait("hedgerow_ready", 1)
