"""The shuffle under skew, on many ranks, over TCP, when stopped, and past 32-bit sizes."""

import json
import shlex
import signal
import time

import pytest

ROWS = 800_000
SKEWED_KEYS = {
    "half on one key": "if(id % 2 == 0, 0, id)",
    "the first half on one key": f"if(id < {ROWS // 2}, 0, id)",
    "the end of each rank on one key": f"if(id % {ROWS // 8} > {ROWS // 16}, 0, id)",
    "zipf": f"floor(pow({ROWS}, id * 7919 % 1000003 / 1000003))",
}
SORTED_KEYS = {"presorted": "id", "reversed": "-id", "all equal": "1", "a flag": "id % 2"}
SKEW_CASES = [
    *((key, "reduce-by-key sum") for key in SKEWED_KEYS),
    *((key, f"join all --how {how}") for key in SKEWED_KEYS for how in ("inner", "full")),
    *((key, "sort-by-key") for key in SKEWED_KEYS | SORTED_KEYS),
]


def make_keyed_pipeline(key):
    return f"range {ROWS} then map 'k = {(SKEWED_KEYS | SORTED_KEYS)[key]}' then key-by k"


def run_and_check_balance(keyfold, steps):
    printed = keyfold.run_line(f"--profile run.json {steps} then count", ranks=8).stdout
    last_stage = json.loads((keyfold.directory / "run.json").read_text())["stages"][-1]
    rows = last_stage["handled_rows"]
    assert sum(rows) > 0
    assert max(rows) <= 1.3 * sum(rows) / 8, rows
    return int(printed)


@pytest.mark.parametrize(("key", "step"), SKEW_CASES)
def test_load_is_balanced_on_8_ranks(keyfold, key, step):
    run_and_check_balance(
        keyfold, f"range {ROWS} then as all then {make_keyed_pipeline(key)} then {step}"
    )


@pytest.mark.parametrize(
    ("left", "how", "matches"),
    [
        ("presorted", "semi", ROWS // 2 + 1),
        ("presorted", "anti", ROWS // 2 - 1),
        ("the first half on one key", "semi", ROWS // 2 + ROWS // 4),
    ],
)
def test_semi_and_anti_joins_redistribute_a_right_side_hot_key(keyfold, left, how, matches):
    right = f"{make_keyed_pipeline('half on one key')} then as right"
    steps = f"{right} then {make_keyed_pipeline(left)} then join right --how {how}"
    assert run_and_check_balance(keyfold, steps) == matches


@pytest.mark.parametrize("key", ["half on one key", "presorted", "reversed", "all equal"])
def test_a_sort_that_only_previews_its_input_is_balanced_and_stable(keyfold, key):
    rows = 4 * ROWS  # Larger than a preview reads in full.
    source = make_keyed_pipeline(key).replace(f"range {ROWS}", f"range {rows}")
    keyfold.run_line(f"{source} then select id,k then write stored.h5")
    assert run_and_check_balance(keyfold, "read stored.h5 --key k then sort-by-key") == rows
    digest = "zip-with-index then reduce 'digest = sum(index * (id % 1009))'"
    previewed = keyfold.run_line(f"read stored.h5 --key k then sort-by-key then {digest}", ranks=3)
    assert previewed.stdout == keyfold.run_line(f"{source} then sort-by k,id then {digest}").stdout


PIPELINE = (
    "range 300000 then map 'k = id * id % 5003' 's = str(id * 1000000007)' then key-by k"
    " then as all then reduce-by-key 'n = count()' 'x = sum(sqrt(id))' then join all"
    " then sort-by s then zip-with-index"
    " then reduce 'a = sum(index * (id % 1000))' 'b = sum(x * n)' 'c = last(s)'"
)


@pytest.mark.parametrize(
    ("ranks", "environment"),
    [
        (4, {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}),
        pytest.param(64, {}, marks=pytest.mark.slow),
    ],
    ids=["tcp", "64 ranks"],
)
def test_result_matches_a_single_rank_run(keyfold, ranks, environment):
    single_rank_output = keyfold.run_line(PIPELINE).stdout
    assert single_rank_output.count("\n") == 2
    assert keyfold.run_line(PIPELINE, ranks=ranks, env=environment).stdout == single_rank_output


@pytest.mark.parametrize(
    ("stop", "ranks"), [(signal.SIGUSR1, 3), (signal.SIGINT, 1), (signal.SIGTERM, 1)]
)
def test_a_stopped_run_continues_from_its_checkpoint(keyfold, tmp_path, stop, ranks):
    saved = "range 1000 then map 'v = id * 2' then checkpoint saved.h5"
    endless = f"{saved} then as left then range {10**15} then join left then write out.h5"
    with keyfold.start(*shlex.split(endless), ranks=ranks) as run:
        while not (tmp_path / "saved.h5").exists():
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.01)
        run.send_signal(stop)
        _, errors = run.communicate(timeout=60)
    assert (run.returncode, errors.count("safe to run the job again")) == (75, 1)
    assert [path.name for path in tmp_path.iterdir()] == ["saved.h5"]
    rerun = keyfold.run_line(f"{saved} then reduce 'v = sum(v)'", ranks=2)
    assert rerun.stdout == "v\n999000\n"
    assert "continuing from checkpoint saved.h5" in rerun.stderr


def test_failure_on_one_rank_cancels_the_others(keyfold):
    last_ranks_first_id = 2 * 10**15
    failed = keyfold.run_line(
        f"range {3 * 10**15} then map 'y = 1 // (id - {last_ranks_first_id})' then count",
        ranks=3,
        status=1,
    )
    assert failed.stderr.count("division by zero") == 1


@pytest.mark.slow
def test_counts_past_32_bits(keyfold):
    rows = 2**32 + 5
    counted = keyfold.run_line(
        f"range {rows} then map 'k = 1' then key-by k then reduce-by-key count", ranks=2
    )
    assert counted.stdout == f"k,count\n1,{rows}\n"


@pytest.mark.slow
def test_moves_more_than_4_gib_between_two_ranks(keyfold, tmp_path):
    rows, step = 750_000_000, 10**9  # The range is too wide for frame-of-reference encoding.
    moved = keyfold.run_line(
        f"--profile run.json --memory 4G range {rows} then map 'v = -id * {step}'"
        " then coalesce 1 then reduce 'a = sum(id)' 'b = last(v)'",
        ranks=2,
        timeout=600,
    )
    assert moved.stdout == f"a,b\n{rows * (rows - 1) // 2},{(1 - rows) * step}\n"
    stages = json.loads((tmp_path / "run.json").read_text())["stages"]
    assert max(stage["shuffled_bytes"][1] for stage in stages) > 4 << 30


@pytest.mark.slow
def test_a_join_of_a_billion_rows_streams(keyfold, tmp_path):
    side = "range 32000 then map 'k = 0' then key-by k"
    joined = keyfold.run_line(
        f"--profile run.json --memory 64M {side} then as right then {side} then join right"
        " then reduce 'n = count()' 'total = sum(id - id_right + 1)'",
        ranks=2,
    )
    assert joined.stdout == "n,total\n1024000000,1024000000\n"
    stages = json.loads((tmp_path / "run.json").read_text())["stages"]
    assert max(max(stage["peak_memory"]) for stage in stages) <= 64 << 20
