"""What a shuffle would cost on a cluster, from the collectives of oversubscribed ranks.

The critical path is the sum, over rounds, of the most that any rank sends or receives, divided by
what a rank sends on average: 1 is a balanced exchange. Nothing here is timed.
"""

import shlex

import pytest
from conftest import BUILD

pytestmark = pytest.mark.scale

# 1 GiB a rank, with the data, rounds and buckets divided by 256.
SCALED_DOWN = {"KEYFOLD_ROUND_BYTES": 32768, "KEYFOLD_BUCKET_BYTES": 6144}
ROWS_PER_RANK = 1 << 18
RANDOM_KEY = "b * 2147483647 + a"


def make_pairs(row_count, key):
    return (
        f"range {row_count} then map 'a = (id + 1) * 1103515245 % 2147483647'"
        f" 'b = (a * a + 12345) % 2147483629' 'k = {key}' 'v = a * 2147483629 + b'"
        " then key-by k then select k,v"
    )


def make_reduce(row_count):
    return f"{make_pairs(row_count, RANDOM_KEY)} then reduce-by-key max"


def make_sort(row_count, key=RANDOM_KEY):
    return f"{make_pairs(row_count, key)} then sort-by-key then zip-with-index"


def make_join(row_count, left_key=RANDOM_KEY, right_key=RANDOM_KEY):
    return (
        f"{make_pairs(row_count // 2, right_key)} then rename v=w then as other"
        f" then {make_pairs(row_count // 2, left_key)} then join other then map 'v = v + 0.0 + w'"
    )


@pytest.fixture
def trace(keyfold, tmp_path):
    """Runs a pipeline whose keys and values are all read, and returns its counts."""

    def run(pipeline, ranks, memory="2G", settings=SCALED_DOWN):
        steps = shlex.split(f"{pipeline} then filter 'k + 0.0 + v < 0' then count")
        environment = settings | {
            "LD_PRELOAD": BUILD / "tests/libcollective_tracer.so",
            "TRACE_PREFIX": tmp_path / "trace",
            "KEYFOLD_VERIFY_PROPERTIES": "",
        }
        result = keyfold("--memory", memory, *steps, ranks=ranks, env=environment, timeout=600)
        assert result.stdout == "0\n"
        return summarize([read_trace(tmp_path / f"trace.{rank}") for rank in range(ranks)])

    return run


def read_trace(path):
    calls = {"round": [], "metadata": []}
    for kind, sent, received in map(str.split, path.read_text().splitlines()):
        calls[kind].append((int(sent), int(received)))
    return calls


def summarize(traces):
    rounds = list(zip(*(calls["round"] for calls in traces), strict=True))
    mean_sent = sum(sent for calls in traces for sent, _ in calls["round"]) / len(traces)
    return {
        "critical_path": sum(max(map(max, calls)) for calls in rounds) / mean_sent,
        "rounds": len(rounds),
        "collectives": len(rounds) + len(traces[0]["metadata"]),
        "metadata_kib": max(sum(size for _, size in calls["metadata"]) for calls in traces) / 1024,
    }


def test_spilling_reduce_is_balanced(trace):
    counts = trace(make_reduce(16 * ROWS_PER_RANK), 8, memory="2M", settings={})
    assert counts["critical_path"] <= 1.2


def test_reduce_is_balanced_with_few_collectives_per_round(trace):
    counts = trace(make_reduce(64 * ROWS_PER_RANK), 64)
    assert counts["critical_path"] <= 1.15
    assert counts["collectives"] <= 2.2 * counts["rounds"]


def test_sort_is_balanced_with_little_metadata(trace):
    counts = trace(make_sort(64 * ROWS_PER_RANK), 64)
    assert counts["critical_path"] <= 1.25
    assert counts["metadata_kib"] <= 256


def test_join_is_balanced(trace):
    assert trace(make_join(64 * ROWS_PER_RANK), 64)["critical_path"] <= 1.15


def test_presorted_input_needs_few_rounds(trace):
    assert trace(make_sort(16 * ROWS_PER_RANK, "id * 4294967311"), 16)["rounds"] <= 8


def test_hot_keys_need_few_collectives(trace):
    row_count = 64 * ROWS_PER_RANK
    zipf_key = f"floor(exp(b / 2147483629 * log({row_count // 2})))"
    counts = trace(make_join(row_count, zipf_key, "id"), 64, settings={})
    assert counts["critical_path"] <= 1.3
    assert counts["collectives"] <= 60
    assert counts["metadata_kib"] <= 128
