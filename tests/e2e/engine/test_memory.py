"""Resident memory stays within its allowance, wide tables take linear time, and the hint of
each memory error works."""

import resource
import shlex
import sys

import pytest

MAX_RESIDENT_MIB = 144  # --memory 64M, its allowance of 64 MiB, and an idle MPI process
# A child's peak includes its parent's size at the fork, so the parent is a fresh interpreter.
RECORD_PEAK = """
import pathlib, resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
pathlib.Path("peak").write_text(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
sys.exit(status)
"""
SHARED_STRING = "range 2100 then map n=id id=0 then join doc.csv"


def write_table(path, column_count, row_count):
    """Field c<i> has the value i + row."""
    columns = range(column_count)
    rows = [[f"c{i}" for i in columns], *([i + row for i in columns] for row in range(row_count))]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))


@pytest.fixture
def run_bounded(job, keyfold, tmp_path):
    """Runs a pipeline with --memory 64M, and checks its peak resident size."""
    (tmp_path / "doc.csv").write_text("id,s\n0," + "XY" * 100_000 + "\n")
    python = job(sys.executable)

    def run(pipeline, status=0, max_resident_mib=MAX_RESIDENT_MIB):
        arguments = [keyfold.path, "--memory", "64M", *shlex.split(pipeline)]
        result = python("-c", RECORD_PEAK, *arguments, status=status)
        assert int((tmp_path / "peak").read_text()) <= max_resident_mib << 10
        return result

    return run


@pytest.mark.parametrize(
    "pipeline",
    [
        SHARED_STRING + """ then filter 'contains(lower(s), "y")'""",
        SHARED_STRING + " then key-by n then reduce-by-key max then filter 'len(s) == 200000'",
        "range 2100 then cartesian doc.csv then filter 'len(concat(s, s, s)) == 600000'",
    ],
)
def test_rows_that_share_a_long_string(run_bounded, pipeline):
    assert run_bounded(pipeline + " then count").stdout == "2100\n"


def test_split_repeats_a_long_string(run_bounded, tmp_path):
    (tmp_path / "words.csv").write_text("words,s\n" + "a " * 2100 + "," + "XY" * 100_000 + "\n")
    pipeline = "read words.csv then split words then reduce-by-key 'n = count_distinct(s)'"
    assert run_bounded(pipeline).stdout == "words,n\na,1\n"


def test_a_million_partitions(run_bounded):
    pipeline = "range 1e6 then map v=id then partition-by 1000000 then group-by-key then count"
    assert run_bounded(pipeline).stdout == "1000000\n"


def test_a_wide_table_is_written_as_hdf5(keyfold, run_bounded, tmp_path):
    write_table(tmp_path / "wide.csv", 30_000, 60)
    run_bounded("read wide.csv then write wide.h5")
    keyfold.run_line("read wide.h5 then write copy.csv")
    assert (tmp_path / "copy.csv").read_text() == (tmp_path / "wide.csv").read_text()


@pytest.mark.parametrize(
    ("steps", "expression", "expected"),
    [
        ("join wide.csv", "c199999_right", 399_999),
        ("cogroup wide.csv", "len(c199999_right)", 2),
        ("cartesian wide.csv", "c199999_right", 799_998),
        ("union wide.csv", "c199999", 799_998),
        ("reduce-by-key max then distinct", "c199999", 399_999),
    ],
)
def test_steps_are_linear_in_columns(keyfold, tmp_path, steps, expression, expected):
    """Comparing all pairs of 200,000 names would exceed the fixture's timeout."""
    write_table(tmp_path / "wide.csv", 200_000, 2)
    result = keyfold.run_line(f"read wide.csv then {steps} then reduce 'total = sum({expression})'")
    assert result.stdout == f"total\n{expected}\n"


def test_an_allocation_beyond_the_budget_fails_until_memory_is_raised(
    keyfold, run_bounded, tmp_path
):
    copies = " ".join(f"'t{i} = concat(s, s)'" for i in range(600))
    pipeline = f"read doc.csv then map {copies} then reduce 'n = sum(len(t599))'"
    # The allocator fails an eighth of the budget above the allowance; the job needs 240 MB.
    failed = run_bounded(pipeline, status=1, max_resident_mib=160)
    assert "raise --memory" in failed.stderr
    assert keyfold.run_line("--memory 512M " + pipeline).stdout == "n\n400000\n"


@pytest.mark.parametrize(
    ("pipeline", "expected"),
    [
        ("range 1 then cartesian doc.csv then map 's = concat(s, s)' then distinct", 1),
        ("range 100000 then map v=id id=0 then group-by-key then sort-by-key then distinct", 1),
    ],
)
def test_a_large_record_fails_until_memory_is_raised(keyfold, tmp_path, pipeline, expected):
    (tmp_path / "doc.csv").write_text("k,s\n0," + "x" * 200_000 + "\n")
    failed = keyfold.run_line(f"--memory 1M {pipeline} then count", status=1)
    assert "a quarter of the memory budget" in failed.stderr
    assert "raise --memory" in failed.stderr
    assert keyfold.run_line(f"--memory 64M {pipeline} then count").stdout == f"{expected}\n"


def test_allocation_denied_by_the_system_fails_until_memory_is_lowered(keyfold):
    def limit_data_size():
        resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))

    if "__asan_init" in keyfold.path.read_text("latin-1"):
        pytest.skip("AddressSanitizer cannot start under RLIMIT_DATA")
    pipeline = "range 3e7 then map v=id then sort-by v:desc then reduce 'total = sum(v)'"
    failed = keyfold.run_line(f"--memory 4G {pipeline}", status=1, preexec_fn=limit_data_size)
    assert "a lower --memory" in failed.stderr
    spilled = keyfold.run_line(f"--memory 64M {pipeline}", preexec_fn=limit_data_size)
    assert spilled.stdout == "total\n449999985000000\n"


def test_spilling_fails_until_another_scratch_directory_is_chosen(keyfold):
    pipeline = "--memory 1M range 1e6 then distinct then count"
    assert "with --scratch" in keyfold.run_line(f"--scratch absent {pipeline}", status=1).stderr
    assert keyfold.run_line(f"--scratch . {pipeline}").stdout == "1000000\n"
