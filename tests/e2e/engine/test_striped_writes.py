"""The extents that reach MPI-IO when several ranks write one file."""

import os
from collections import defaultdict

import pytest
from conftest import make_shim_environment

PAGE_SIZE = os.sysconf("SC_PAGESIZE")


@pytest.fixture
def trace_writes(keyfold, tmp_path):
    """Writes `source` on 3 ranks, verifies it, and returns each (process, offset, size)."""

    def run_traced(source, output, hints, **variables):
        line = f"{source} then write {output} --hints {hints}"
        env = make_shim_environment(WRITE_LOG="writes.log") | variables
        keyfold.run_line(line, env=env, ranks=3)
        assert keyfold("read", output.split()[0]).stdout == keyfold.run_line(source).stdout
        entries = (tmp_path / "writes.log").read_text().splitlines()
        return sorted((tuple(map(int, entry.split())) for entry in entries), key=lambda w: w[1])

    return run_traced


@pytest.mark.parametrize(
    ("output", "row_count", "hints", "stripe_size"),
    [
        ("a.csv", 9, "cb_nodes=1", 1 << 20),
        ("a.csv", 300_000, "cb_nodes=1", 1 << 20),
        ("a.csv.zst", 100_000, "striping_unit=65536", 1 << 16),
        ("a.h5", 100_000, "striping_unit=196608", 3 << 16),
        ("a.h5 --compress", 100_000, "striping_unit=65536", 1 << 16),
    ],
)
def test_each_stripe_is_one_write(trace_writes, tmp_path, output, row_count, hints, stripe_size):
    source = f"range {row_count} then map 'v = id * id % 1000003'"
    writes = trace_writes(source, output, hints)
    file_size = (tmp_path / output.split()[0]).stat().st_size
    assert [(offset, size) for _, offset, size in writes] == [
        (offset, min(stripe_size, file_size - offset))
        for offset in range(0, file_size, stripe_size)
    ]
    if len(writes) >= 8:
        assert len({process for process, _, _ in writes}) == 3


def test_each_page_has_one_writer_above_the_memory_quota(trace_writes):
    columns = " ".join(f"'v{index} = id * {index}'" for index in range(8))
    source = f"range 40000 then map {columns}"
    writes = trace_writes(source, "a.h5", "striping_unit=1073741824", KEYFOLD_MEMORY="4M")
    writers = defaultdict(list)
    for process, offset, size in writes:
        for page in range(offset // PAGE_SIZE, (offset + size - 1) // PAGE_SIZE + 1):
            writers[page].append(process)
    assert {len(processes) for processes in writers.values()} == {1}
    # The quota of 256 KiB reduces the stripe to 128 KiB, and forces evictions.
    assert max(size for _, _, size in writes) <= 128 << 10
    assert any(offset % (128 << 10) for _, offset, _ in writes)
