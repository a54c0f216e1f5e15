"""A run of faults. The seed fixes the input and the order of faults, but not their timing."""

import time
from itertools import cycle, islice
from random import Random

from tests.faults.proxy import COMMIT_STEPS, Fate
from tests.faults.trial import SESSION_SECONDS
from tests.support import wait_until


class Storm:
    """Each fault leaves two or three workers running or starting."""

    def __init__(self, trial, seed, clients, stop_in_commit=True):
        self.trial, self.random, self.clients, self.stop_in_commit = trial, Random(seed), clients, stop_in_commit
        self.join()
        self.join()

    def faults(self, count):
        """Strike so many times, and yield the name of each fault."""
        for fault in islice(self._schedule(), count):
            if self.random.random() < 0.5:  # Otherwise it strikes during the recovery from the last.
                self.trial.catch_up()
            fault()
            yield fault.__name__

    def _schedule(self):
        """Each kind in turn, in shuffled order; the slowest only every other time."""
        quick = [self.kill, self.kill_in_commit, self.freeze, self.cut, self.isolate, self.join_or_leave]
        for kinds in cycle([[*quick, self.restart_broker], quick]):
            yield from self.random.sample(kinds, len(kinds))

    def kill(self):
        time.sleep(self.random.random())
        self.trial.kill(self._anyone())
        self.join()

    def kill_in_commit(self):
        with self._in_commit(list(Fate)) as request:
            self.trial.kill(request.sender)
        self.join()

    def freeze(self):
        with self._in_commit([Fate.DELIVERED]) as request:
            worker = self.trial.workers[request.sender]
            worker.freeze()
            self._wait_evicted(request.sender)
            time.sleep(self.random.random())
        worker.thaw()

    def cut(self):
        with self._in_commit([Fate.REQUEST_LOST, Fate.REPLY_LOST]):
            pass

    def isolate(self):
        with self._in_commit([Fate.REQUEST_LOST, Fate.REPLY_LOST]) as request:
            self.trial.proxy.barred.add(request.sender)
        self._wait_evicted(request.sender)
        self.trial.proxy.barred.clear()

    def join_or_leave(self):
        name = self._anyone()
        if len(self.trial.workers) < 3:
            self.join()
        else:
            self.trial.workers[name].wait_ready()
            self.trial.leave(name)

    def restart_broker(self):
        """Take down the leader of a partition that is being written to."""
        deployment = self.trial.deployment
        topic = self.random.choice([deployment.losses_topic, deployment.decisions_topic, deployment.state_topic])
        leader = self.random.choice(wait_until(lambda: self._leaders(topic), "all replicas to be in sync", 120))
        broker = self.trial.cluster.brokers[leader]
        with self._in_commit([Fate.DELIVERED]):
            pass
        if len(self.trial.cluster.brokers) > 1:
            broker.kill()
            self.trial.catch_up()  # The others must carry on without it.
        elif self.stop_in_commit:
            broker.stop()  # Killed, a lone broker often leaves a transaction hanging: see docs/faults.md.
        else:
            self.trial.stop_between_transactions(broker)
        time.sleep(self.random.random() * SESSION_SECONDS)
        broker.start()

    def join(self):
        self.trial.join(self.clients[len(self.trial.deployment.workers) % len(self.clients)])

    def _anyone(self):
        return list(self.trial.workers)[int(self.random.random() * len(self.trial.workers))]

    def _in_commit(self, fates):
        return self.trial.proxy.holding(self.random.choice(COMMIT_STEPS), fate=self.random.choice(fates))

    def _wait_evicted(self, name):
        wait_until(lambda: name not in self.trial.members(), f"{name} to lose its partitions")

    def _leaders(self, topic):
        """None while any replica of any topic is behind: one more failure would be beyond Kafka's promise."""
        topics = self.trial.deployment.admin.list_topics(timeout=60).topics
        everywhere = [partition for each in topics.values() for partition in each.partitions.values()]
        if topic in topics and all(len(each.isrs) == len(self.trial.cluster.brokers) for each in everywhere):
            return [partition.leader for partition in topics[topic].partitions.values()]
        return None
