import re
import time
from pathlib import Path

from pytest import approx

from hedgerow.engine.messages import Reason
from hedgerow.metrics.catalog import Metric
from hedgerow.metrics.collector import Holding
from tests.metrics.scraping import serving


def test_counts_add_up_over_commits_and_outlast_a_recovery():
    with serving() as rig:
        rig.commit(answered=5, rejected=[Reason.KEY, Reason.KEY], forwarded=1, shadow_failures=3)
        rig.metrics.forget()
        rig.commit(answered=2, rejected=[Reason.KEY, Reason.LIMIT], forwarded=1)
        assert [rig.value(f"{name}_total") for name in ("messages", "forwarded", "shadow_failures")] == [7, 2, 3]
        assert rig.series("rejected_total", "reason") == dict.fromkeys(Reason, 0) | {"key": 3, "limit": 1}


def test_worker_wide_gauges_cover_every_partition():
    with serving() as rig:
        rig.metrics.holding(0, Holding(streams=1, over_bound=1, tickets=0, lag=1))
        rig.metrics.holding(0, Holding(streams=10, over_bound=2, tickets=0, lag=7))
        rig.metrics.holding(3, Holding(streams=5, over_bound=1, tickets=0, lag=0))
        assert (rig.value("streams"), rig.value("streams_over_bound")) == (15, 3)
        assert rig.series("consumer_lag", "partition") == {"0": 7, "3": 0}


def test_an_unready_worker_shows_nothing_of_its_partitions():
    with serving() as rig:
        rig.commit([("s", [1, 0])])
        rig.metrics.unready("the broker is down")
        assert (rig.streams(), rig.series("consumer_lag"), rig.value("ready")) == (set(), {}, 0)
        rig.metrics.ready()
        assert (rig.streams(), rig.series("consumer_lag"), rig.value("ready")) == ({"s"}, {"": 0}, 1)


def test_after_a_rebalance_only_restored_streams_return_and_only_at_their_latest():
    with serving() as rig:
        rig.commit([("left", [1, 0])])
        rig.metrics.forget()
        for _ in range(2):
            rig.process([("came", [1, 0])])
            rig.metrics.restored(rig.engine.checkpoint())
            assert rig.streams() == set()
        rig.metrics.ready()
        assert rig.series("rounds_total", "stream") == {"came": 2}
        assert rig.series("consumer_lag") == {}


def test_a_sample_of_timestamps_stands_for_the_whole_commit():
    with serving() as rig:
        now = time.time()
        ages = [100, 100, 100, 1000]
        rig.commit(answered=40, timestamps=[int((now - age) * 1000) for age in ages])
        buckets = rig.series("decision_latency_seconds_bucket", "le")
        assert (buckets["60.0"], buckets["600.0"], buckets["+Inf"]) == (0, 30, 40)
        assert rig.value("decision_latency_seconds_count") == 40
        assert 13_000 <= rig.value("decision_latency_seconds_sum") <= 13_001 + 40 * (time.time() - now)


def test_a_missing_timestamp_is_skipped_and_one_from_the_future_counts_as_no_wait():
    with serving() as rig:
        rig.commit(answered=1, timestamps=[-1])
        rig.commit(answered=1, timestamps=[2**62])
        assert set(rig.series("decision_latency_seconds_bucket", "le").values()) == {1}
        assert rig.value("decision_latency_seconds_sum") == 0


def test_a_bucket_includes_its_edge():
    with serving() as rig:
        for seconds in (0.01, 0.011):
            rig.commit(seconds=seconds)
        buckets = rig.series("commit_seconds_bucket", "le")
        assert (buckets["0.005"], buckets["0.01"], buckets["0.025"]) == (0, 1, 2)
        assert rig.value("commit_seconds_sum") == approx(0.021)


def test_a_scrape_has_a_sample_of_everything_in_the_catalog():
    with serving() as rig:
        rig.commit([("s", [1, 0])])
        scraped = {family.name for family in rig.families() if family.samples}
    assert {name for name in scraped if not name.startswith("process_")} == {each.family for each in Metric}


def test_the_manual_lists_the_catalog():
    page = (Path(__file__).parents[2] / "docs/metrics.md").read_text()
    assert re.findall(r"^\| `hedgerow_.*", page, re.MULTILINE) == [
        f"| `{each.series}` | {each.kind} | {', '.join(each.labels)} | {each.meaning} |" for each in Metric
    ]
