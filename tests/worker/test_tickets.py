"""Tickets on real Kafka: across restarts, strays, export and import."""

import json

import pytest

from hedgerow import Client
from hedgerow.client import Message, Rejected
from tests.worker.site import by_stream, replayed
from tests.worker.test_streams import succeeded

NAMES = [f"stream-{number}" for number in range(9)]
LEARNER = "auto:wait=1h,default_loss=1"


def halves(number):
    """The two messages of a ticket; each stream has its own kind of feedback."""
    opening, result = [
        ({}, {"losses": [number % 5, 2]}),
        ({"forecasts": [number % 7, 3]}, {"outcome": 2.5}),
        ({"action": "ab"[number % 2], "probability": 0.5}, {"loss": number % 4}),
    ][number % 3]
    ticket, stream = {"ticket": number if number % 2 else f"é{number}", "time": number}, NAMES[number % 9]
    return (stream, opening | ticket | {"actions": ["a", "b"]}), (stream, result | ticket)


OPENINGS, RESULTS = map(list, zip(*map(halves, range(54)), strict=True))


def stored_tickets(site):
    return [(record.key, record.value) for record in site.read(site.state_topic) if b"\xfe" in record.key]


def test_tickets_outlive_restarts_and_a_commit_writes_only_those_that_it_touched(site, client):
    site.answer(OPENINGS, learner=LEARNER, client=client, partitions=3)
    assert len(stored_tickets(site)) == 54
    with site.running(client=client) as worker:
        assert worker.metric("hedgerow_tickets_open") == 54
        site.publish(RESULTS[:-11:-1])
        worker.wait("hedgerow_tickets_open", 44)
    records = stored_tickets(site)
    assert (len(records), sum(value is None for _, value in records)) == (64, 10)
    site.answer(RESULTS[:-10], client=client)
    messages = OPENINGS + RESULTS[:-11:-1] + RESULTS[:-10]
    assert by_stream(site.decisions(108)) == by_stream(replayed(messages, "--learner", LEARNER))
    assert not any(dict(stored_tickets(site)).values())


@pytest.mark.parametrize("partition", [0, 1], ids=["one of these", "is a stray"])
def test_without_time_tickets_expire_by_their_records_timestamps(site, client, partition):
    draw = {"actions": ["a", "b"], "action": "a", "probability": 0.5}
    with site.running(learner="auto:wait=10s,default_loss=1", client=client, partitions=2) as worker:
        for second in range(0, 40, 4):
            value = json.dumps(draw | {"ticket": second})
            site.producer.produce(site.losses_topic, value, "s", partition, timestamp=1_700_000_000_000 + 1000 * second)
        assert site.producer.flush(60) == 0
        worker.wait_answered(10)
        worker.wait("hedgerow_tickets_open", 4)
        assert worker.metric("hedgerow_tickets_expired_total") == 6
    assert [decision["round"] for decision in site.decisions(10)] == [1, 1, 1, 1, 2, 3, 4, 5, 6, 7]
    shown = json.loads(succeeded(site.streams("show", "s")))
    assert (shown["open_tickets"], shown["expired_tickets"], shown["total_loss"]) == (4, 6, 6)


def test_export_and_import_carry_tickets_to_other_partitions(site):
    site.answer(OPENINGS, learner=LEARNER, partitions=2)
    exported = succeeded(site.streams("export"))
    site.grow(site.losses_topic, 5)
    succeeded(site.streams("import", stdin="\n".join(exported.splitlines()[:4]).replace('"streams":9', '"streams":3')))
    assert succeeded(site.streams("export")).count('"tickets"') == 9
    del site.producer
    site.answer(RESULTS)
    assert by_stream(site.decisions(108)) == by_stream(replayed(OPENINGS + RESULTS, "--learner", LEARNER))


def test_import_and_delete_replace_all_of_a_streams_tickets(site):
    opening = [(stream, {"ticket": name, "actions": ["a", "b"]}) for name in ("early", "late") for stream in "st"]
    site.answer(opening[:2])
    _, line, _ = succeeded(site.streams("export")).splitlines()
    site.answer([("s", {"ticket": "early", "losses": [0, 1]}), *opening[2:]])

    lacking = json.dumps(json.loads(line) | {"tickets": []})
    assert "had 1 open tickets, and 0 are stored" in site.streams("import", stdin=lacking).stderr
    succeeded(site.streams("import", stdin=line))
    succeeded(site.streams("delete", "t"))
    assert [key for key, value in dict(stored_tickets(site)).items() if value] == [b's\xfe"early"']
    site.answer([("s", {"ticket": name, "losses": [0, 1]}) for name in ("early", "late")])
    assert [(each["ticket"], each["reason"]) for each in site.rejections(1)] == [("late", "ticket")]


@pytest.mark.parametrize(("value", "cause"), [(None, "had 1 open tickets, and 0"), (b"HT\x01junk", "corrupt ticket 7")])
def test_a_lost_or_damaged_ticket_stops_the_restore_until_its_stream_is_deleted(site, value, cause):
    site.answer([("s", {"ticket": 7, "actions": ["a", "b"]})])
    site.write(site.state_topic, b"s\xfe7", value)
    assert cause in site.refusal()
    succeeded(site.streams("delete", "s"))
    site.answer([("s", {"losses": [0, 1]})])


def test_a_client_opens_and_settles_tickets(site):
    with site.running(), Client(site.settings()) as client:
        issued = client.ask("price", Message(ticket="mar-1", forecasts={"a": 101, "b": 98}))
        client.ask("price", Message(forecasts={"a": 101, "b": 98}, outcome=101))
        settled = client.ask("price", Message(ticket="mar-1", outcome=100))
        with pytest.raises(Rejected) as again:
            client.ask("price", Message(ticket="mar-1", outcome=100))
    assert (issued.forecast, settled.ticket, settled.loss, again.value.reason) == (99.5, "mar-1", 0.25, "ticket")
