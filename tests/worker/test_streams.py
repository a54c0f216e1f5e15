"""`hedgerow streams`."""

import json
import os
import pty
import subprocess

from tests.support import HEDGEROW
from tests.worker.site import Site, by_stream, replayed, rounds

NAMES = [f"stream-{number}" for number in range(12)]


def succeeded(result):
    assert result.exit_code == 0, result.output
    return result.stdout


def test_list_and_show_report_committed_state(site, client):
    site.answer([*rounds(6, "ab"), ("b", {"reset": True})], partitions=2, shadows=["omd"])
    last = by_stream(site.decisions(7))["a"][-1]

    (listed,) = map(json.loads, succeeded(site.streams("list", "--client", client)).splitlines())
    live, shadow = map(json.loads, succeeded(site.streams("show", "a", "--client", client)).splitlines())
    assert listed == live
    assert (live["rounds"], live["regret"], live["decision"]) == (3, last["regret"], last["decision"])
    assert shadow["learner"] == "omd"
    assert "no stream 'b'" in site.streams("show", "b").stderr


def test_on_a_terminal_the_list_is_a_table_of_inert_names(site):
    site.answer(rounds(2, ["evil\x1b[2J"]))
    screen, terminal = pty.openpty()
    subprocess.run([*HEDGEROW, "streams", "list"], stdout=terminal, env=os.environ | site.env, check=True)
    heading, row = os.read(screen, 10_000).decode().splitlines()
    assert heading.split()[:3] == ["stream", "learner", "rounds"]
    assert row.split()[:3] == [r"evil\x1b[2J", "auto", "2"]


def test_a_group_without_state_is_named_and_gets_no_topic(site):
    result = site.streams("list")
    assert (result.exit_code, site.state_topic in result.stderr) == (2, True)
    assert not site.partitions(site.state_topic)


def test_import_refuses_while_the_group_has_members(site, client):
    with site.running(client=client):
        result = site.streams("import", "--client", client, stdin=succeeded(site.streams("export")))
    assert (result.exit_code, "has members" in result.stderr) == (1, True)


def test_export_and_import_add_partitions_without_loss_or_double_answers(site, client):
    messages = rounds(72, NAMES)
    site.answer(messages[:24], partitions=2)
    site.publish(messages[24:48])  # Unread, and soon in partitions that are no longer their homes.
    exported = succeeded(site.streams("export", "--client", client))
    site.grow(site.losses_topic, 5)
    succeeded(site.streams("import", "--client", client, stdin=exported))

    del site.producer
    with site.running(client=client) as worker:
        worker.wait_answered(24)
        site.publish(messages[48:])
        worker.wait_answered(48)
        assert worker.metric("hedgerow_streams") == len(NAMES)
    assert by_stream(site.decisions(72)) == by_stream(replayed(messages))
    with site.running(client=client) as worker:
        assert worker.metric("hedgerow_rounds_total") == 72


def test_streams_move_to_a_new_topic_with_fewer_partitions(site):
    messages = rounds(48, NAMES)
    site.answer(messages[:24], partitions=3)
    exported = succeeded(site.streams("export"))
    site.delete_topic(site.losses_topic)
    site.create_topic(site.losses_topic, 2)
    assert "delete that topic" in site.streams("import", stdin=exported).stderr
    site.delete_topic(site.state_topic)
    site.delete_topic(site.strays_topic)
    succeeded(site.streams("import", stdin=exported))
    site.answer(messages[24:])
    assert by_stream(site.decisions(48)) == by_stream(replayed(messages))


def test_a_new_group_goes_on_where_the_export_ends(site):
    messages = rounds(6)
    site.answer(messages[:3])
    with Site(site.bootstrap) as heir:
        heir.losses_topic = site.losses_topic
        succeeded(heir.streams("import", stdin=succeeded(site.streams("export"))))
        heir.answer(messages[3:])
        assert heir.decisions(3) == replayed(messages)[3:]


def test_a_new_group_refuses_an_export_made_with_a_stray_on_its_way(site):
    site.answer(rounds(1))
    site.write(site.strays_topic, b"a", b"unread")
    with Site(site.bootstrap) as heir:
        heir.losses_topic = site.losses_topic
        assert "on their way" in heir.streams("import", stdin=succeeded(site.streams("export"))).stderr


def test_a_stale_export_needs_consent_and_never_rewinds_the_input(site):
    messages = rounds(6)
    site.answer(messages[:2])
    backup = succeeded(site.streams("export"))
    site.answer(messages[2:4])
    assert "has read on" in site.streams("import", stdin=backup).stderr
    site.delete_topic(site.state_topic)
    assert "has read on" in site.streams("import", stdin=backup).stderr

    succeeded(site.streams("import", "--accept-gap", stdin=backup))
    site.answer(messages[4:])
    assert site.decisions(6)[4:] == replayed(messages[:2] + messages[4:])[2:]


def test_a_damaged_or_cut_export_is_refused_before_anything_is_written(site):
    site.answer(rounds(2, "ab"))
    header, first, second = succeeded(site.streams("export")).splitlines()
    with Site(site.bootstrap) as target:
        for lines, words in [([header, first, second[:-20]], "line 3"), ([header, first], "1 of the 2 streams")]:
            result = target.streams("import", stdin="\n".join(lines))
            assert (result.exit_code, words in result.stderr) == (2, True)
        assert not target.partitions(target.state_topic)


def test_delete_drops_a_corrupt_stream_and_keeps_the_rest(site):
    site.answer(rounds(2, "ab"))
    site.write(site.state_topic, b"a", b"rubbish")
    listing = site.streams("list")
    assert (listing.exit_code, "'a'" in listing.stderr, '"b"' in listing.stdout) == (1, True, True)

    succeeded(site.streams("delete", "a"))
    site.answer(rounds(2, "ab"))
    assert [each["round"] for each in site.decisions(4)[2:]] == [2, 3]


def test_one_line_of_an_export_repairs_one_stream(site):
    site.answer(rounds(2, "ab"))
    (line,) = [line for line in succeeded(site.streams("export")).splitlines() if line.startswith('{"stream":"a",')]
    site.write(site.state_topic, b"a", b"rubbish")
    succeeded(site.streams("import", stdin=line))
    site.answer(rounds(2, "ab"))
    assert [each["round"] for each in site.decisions(4)[2:]] == [3, 3]


def test_an_empty_import_starts_lost_streams_afresh_from_the_groups_offsets(site):
    site.answer(rounds(2))
    site.delete_topic(site.state_topic)
    succeeded(site.streams("import", stdin=""))
    site.answer(rounds(1))
    assert [each["round"] for each in site.decisions(3)] == [2, 3, 2]


def test_leaving_out_the_losses_topic_does_not_move_the_group_to_another(site):
    site.answer(rounds(2, "ab"))
    wrong = f"{site.group}.other"
    refused = site.streams("delete", "a", "--losses-topic", wrong)
    assert (refused.exit_code, "--losses-topic" in refused.stderr, site.partitions(wrong)) == (1, True, 0)

    # A whole export may be meant for another topic. Coming back must not start the first one over.
    exported = succeeded(site.streams("export"))
    succeeded(site.streams("import", "--losses-topic", wrong, stdin=exported))
    succeeded(site.streams("import", stdin=succeeded(site.streams("export"))))
    site.answer(rounds(2, "ab"))
    assert [each["round"] for each in site.decisions(4)] == [2, 2, 3, 3]


def test_an_import_does_not_hide_that_strays_were_lost(site):
    site.answer(rounds(2))
    exported = succeeded(site.streams("export"))
    site.delete_topic(site.strays_topic)
    assert "was recreated" in site.streams("import", stdin=exported).stderr
    succeeded(site.streams("import", "--accept-gap", stdin=exported))
