"""Workers under a steady feed, for faults to strike, and then a verdict."""

import time
from contextlib import ExitStack, suppress

from confluent_kafka import KafkaException

from tests.faults.checker import violations
from tests.faults.feed import LEARNER, Feed
from tests.support import HEDGEROW, Deployment, wait_until
from tests.support.records import Reader

PARTITIONS = 3
SESSION_SECONDS = 2
CLIENT_ID = {"kafka-python": "client_id", "librdkafka": "client.id"}


class Trial:
    def __init__(self, cluster, client, seed=0, rate=300):
        self.cluster, self.proxy, self.client = cluster, cluster.proxy, client
        self.deployment = Deployment(cluster.direct)
        self.feed = Feed(self.deployment, seed, rate)
        self.workers = {}
        """Those that should be running, by the client id that the proxy knows them by."""

    def __enter__(self):
        with ExitStack() as stack:
            deployment = stack.enter_context(self.deployment)
            for topic in (deployment.losses_topic, deployment.decisions_topic, deployment.rejected_topic):
                deployment.create_topic(topic, PARTITIONS)
            self._decisions = stack.enter_context(Reader(deployment.connection, deployment.decisions_topic))
            self._rejections = stack.enter_context(Reader(deployment.connection, deployment.rejected_topic))
            self.feed.start()
            stack.callback(self.feed.finish)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def join(self, client=None, program=HEDGEROW):
        """Start a worker, and return its name at once."""
        client = client or self.client
        name = f"{self.deployment.group}-{len(self.deployment.workers)}"
        self.workers[name] = self.deployment.start_worker(
            *("--bootstrap", self.cluster.proxied, "--client", client, "--session-timeout", SESSION_SECONDS),
            *("--learner", LEARNER, "--client-setting", f"{CLIENT_ID[client]}={name}"),
            program=program,
        )
        return name

    def kill(self, name):
        self.workers.pop(name).kill()

    def leave(self, name):
        assert self.workers.pop(name).stop() == 0

    def stop_between_transactions(self, broker):
        """A lone broker that ends a transaction as it stops can leave it hanging: see docs/faults.md."""
        self.proxy.barred.update(self.workers)
        time.sleep(SESSION_SECONDS + 1)  # Those that are open time out.
        broker.stop()
        self.proxy.barred.clear()

    def answered(self):
        for name, worker in self.workers.items():
            assert worker.alive, f"{name} exited by itself:\n{worker.log[-2000:]}"
        return len(self._decisions.poll()) + len(self._rejections.poll())

    def catch_up(self):
        """Wait for as many answers as there are messages by now."""
        wanted = self.feed.sent + 1
        wait_until(lambda: self.answered() >= wanted, lambda: f"{wanted} answers: {self.answered()}", 120)

    def members(self):
        """The names of the workers that hold partitions, according to the broker."""
        group = self.deployment.group

        def describe():
            try:
                return self.deployment.admin.describe_consumer_groups([group], request_timeout=5)[group].result(10)
            except (KafkaException, TimeoutError):
                del self.deployment.admin  # It would go on asking a coordinator that has moved.
                return None

        description = wait_until(describe, "the group's description")
        return {member.client_id for member in description.members if member.assignment.topic_partitions}

    def settle(self):
        """Wait until every worker is in the group, restored and up to date."""
        wait_until(lambda: self.members() == self.workers.keys(), "every worker to hold partitions", 120)
        for worker in self.workers.values():
            worker.wait_ready()
        self.catch_up()

    def verdict(self):
        """End the feed, let the workers finish and leave, and check all that was committed."""
        self.feed.finish()
        deployment = self.deployment
        inputs = self._values(deployment.losses_topic, self.feed.sent)
        with suppress(TimeoutError):  # The checker names what is missing.
            wait_until(lambda: self.answered() >= len(inputs), seconds=120)
        for name in list(self.workers):
            self.workers[name].wait_ready()
            self.leave(name)
        replay = deployment.hedgerow("replay", "-", "--learner", LEARNER, stdin=b"\n".join(inputs).decode())
        assert replay.stdout, replay.stderr[-2000:]
        decisions, rejections = map(self._values, (deployment.decisions_topic, deployment.rejected_topic))
        return violations(inputs, decisions, rejections, replay.stdout.encode().splitlines())

    def _values(self, topic, at_least=0):
        return [record.value for record in self.deployment.read(topic, at_least)]
