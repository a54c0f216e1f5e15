from tests.faults.trial import CLIENT_ID, Trial
from tests.support import wait_until


def test_while_the_broker_is_down_workers_say_so_and_then_recover_unaided(cluster):
    def explains(worker):
        status, reason = worker.get("/readyz")
        return status == 503 and "cannot reach Kafka" in reason and cluster.proxied in reason

    # Both clients at once, to wait out their timeouts only once.
    with Trial(cluster, None) as trial:
        for client in CLIENT_ID:
            trial.join(client)
        trial.settle()
        (broker,) = cluster.brokers.values()
        trial.stop_between_transactions(broker)
        try:
            latecomers = [trial.join(client) for client in CLIENT_ID]
            for worker in trial.workers.values():
                wait_until(lambda worker=worker: explains(worker), lambda worker=worker: worker.get("/readyz"))
                assert worker.get("/healthz")[0] == 200
        finally:
            broker.start()
        for name in list(trial.workers):
            trial.workers[name].wait_ready()
        trial.leave(latecomers[0])  # Three partitions cannot occupy four workers.
        trial.settle()
        assert trial.verdict() == {}
