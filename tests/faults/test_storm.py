from tests.faults.storm import Storm
from tests.faults.trial import CLIENT_ID, Trial


def test_the_promise_holds_through_a_fault_of_every_kind_with_both_clients_in_one_group(cluster):
    with Trial(cluster, None) as trial:
        storm = Storm(trial, seed=1, clients=list(CLIENT_ID), stop_in_commit=False)
        assert len(set(storm.faults(7))) == 7
        assert trial.verdict() == {}
