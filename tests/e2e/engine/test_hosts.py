"""A pipeline across four test hosts in network namespaces, over TCP."""

import pytest
from conftest import BUILD, ROOT, make_shim_environment

pytestmark = pytest.mark.hosts


def test_four_hosts_write_the_same_records_as_one_rank(job, keyfold, tmp_path):
    pipeline = "range 200000 then map 'k = id * 7919 % 50021' then sort-by k,id then write"
    variables = [
        f"{name}={value}" for name, value in make_shim_environment(WRITE_LOG="log").items()
    ]
    print_host_name = 'hostname && exec env "$@"'
    result = job(ROOT / "tests/e2e/engine/run-on-test-hosts").run_line(
        f"sh -c '{print_host_name}' sh {' '.join(variables)} {BUILD}/keyfold {pipeline} hosts.h5"
    )
    assert sorted(result.stdout.split()) == ["host1", "host2", "host3", "host4"]
    # Without hints, only ranks on different hosts use MPI-IO.
    offsets = [int(entry.split()[1]) for entry in (tmp_path / "log").read_text().splitlines()]
    assert sorted(offsets) == list(range(0, (tmp_path / "hosts.h5").stat().st_size, 1 << 20))
    keyfold.run_line(f"{pipeline} single.h5")
    assert keyfold("read", "hosts.h5").stdout == keyfold("read", "single.h5").stdout
