from tests.faults.feed import STREAMS, stream_name
from tests.faults.proxy import Api
from tests.support import wait_until


def shown(worker):
    return [sample.labels["stream"] for sample in worker.scrape("hedgerow_rounds_total")]


def test_streams_and_their_series_follow_a_partition_there_and_back(trial):
    everything = sorted(map(stream_name, range(STREAMS)))
    first = trial.workers[trial.join()]
    wait_until(lambda: sorted(shown(first)) == everything)

    visitor = trial.join()
    second = trial.workers[visitor]
    trial.settle()
    wait_until(lambda: sorted(shown(first) + shown(second)) == everything, "each stream to show once")
    assert shown(first) and shown(second)

    trial.leave(visitor)
    trial.settle()
    wait_until(lambda: sorted(shown(first)) == everything, "every stream to come back")
    assert trial.verdict() == {}


def test_a_rebalance_during_a_restore_starts_it_afresh(trial):
    first = trial.join()
    trial.catch_up()
    second = trial.join()
    with trial.proxy.holding(Api.FETCH, second):  # A new worker's first fetch is of the state.
        assert not trial.workers[second].ready
        trial.leave(first)
        trial.settle()
    assert trial.verdict() == {}
