"""slurm/scaling-study --launcher smpi, and the simulator in the directory KEYFOLD_SMPI_BUILD."""

import csv
import json
import os
import re
import shlex
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import BUILD, ROOT

SMPI_BUILD = Path(os.environ.get("KEYFOLD_SMPI_BUILD", ROOT / "build-smpi")).resolve()
SIMULATOR = SMPI_BUILD / "keyfold-smpi"
SHUFFLE = (
    "-- range {rows} then map 'k = id * 1103515245 % 2147483647 * 2147483629' then key-by k"
    " then reduce-by-key max then filter 'k + 0.0 + id < 0' then count"
)

requires_simulator = pytest.mark.skipif(
    "KEYFOLD_SMPI_BUILD" not in os.environ, reason="needs a KEYFOLD_SMPI build: .ci/run smpi"
)


@pytest.fixture
def run_study(job):
    def run(line, status=0):
        fixed = ["--launcher", "smpi", "--keyfold", BUILD / "keyfold", "--simulator", SIMULATOR]
        script = job(ROOT / "slurm/scaling-study")
        return script(*fixed, "--repeats", 1, *shlex.split(line), status=status)

    return run


def read_profile(directory, rank_count):
    return json.loads((directory / f"ranks{rank_count}-run1.json").read_text())


def sum_metric(profile, metric):
    return sum(sum(stage[metric]) for stage in profile["stages"])


@requires_simulator
@pytest.mark.parametrize("workload", ["reduce", "group", "sort", "join"])
def test_records_match_on_all_rank_counts(run_study, tmp_path, workload):
    run_study(f"--ranks 1,3,12 --ranks-per-node 4 --rows 320000 --scale 16 --workload {workload}")
    with (tmp_path / "study/results.csv").open() as file:
        rows = [(row["records"], row["oversubscribed"]) for row in csv.DictReader(file)]
    assert rows == [("reference", "no"), ("same", "no"), ("same", "no")]


@requires_simulator
def test_prefix_sums_match_a_real_run(run_study, keyfold, tmp_path):
    steps = "range 100 then filter 'id % 3 > 0' then zip-with-index then print"
    run_study(f"--ranks 7 --ranks-per-node 2 -- {steps}")
    assert (tmp_path / "study/ranks7-run1.stdout").read_text() == keyfold.run_line(steps).stdout


@requires_simulator
def test_every_result_is_marked_as_simulated(run_study, keyfold, tmp_path):
    result = run_study("--nodes 1,2 --ranks-per-node 2 --bandwidth 25 -- range 9 then count")
    assert result.stdout.startswith("SIMULATED, not measured.")
    with (tmp_path / "study/results.csv").open() as file:
        assert [row["simulated"] for row in csv.DictReader(file)] == ["yes", "yes"]
    page = (tmp_path / "study/report.html").read_text()
    assert "Simulated, not measured. Strong scaling from 2 to 4 ranks" in page
    summary = keyfold("report", "study/ranks4-run1.json").stdout
    assert "Simulated, not measured." in summary
    assert "25 Gb/s" in " ".join(summary.split())
    hosts = read_profile(tmp_path / "study", 4)["hosts"]
    assert [host["ranks"] for host in hosts] == [[0, 1], [2, 3]]


@requires_simulator
@pytest.mark.parametrize(("gigabits", "scale"), [(1, 1), (1, 64), (4, 64)])
def test_network_time_is_full_size_bytes_over_bandwidth(run_study, tmp_path, gigabits, scale):
    row_count = 200_000 * scale
    run_study(
        f"--nodes 4 --ranks-per-node 1 --cpu-factor 0 --latency 0.1 --bandwidth {gigabits}"
        f" --scale {scale} --rows {row_count} {SHUFFLE}"
    )
    profile = read_profile(tmp_path / "study", 4)
    assert profile["source_rows"] == row_count
    bytes_per_node = sum_metric(profile, "shuffled_bytes") / 4
    assert profile["seconds"] == pytest.approx(bytes_per_node * 8 / (gigabits * 1e9), rel=0.15)


@requires_simulator
def test_latency_and_cpu_factor_take_time(run_study, tmp_path):
    def simulate(name, options):
        run_study(f"--nodes 2 --ranks-per-node 1 --output {name} {options} --rows 9999 {SHUFFLE}")
        return read_profile(tmp_path / name, 2)

    low = simulate("low", "--cpu-factor 0 --latency 1000")
    high = simulate("high", "--cpu-factor 0 --latency 2000")
    assert high["seconds"] == pytest.approx(2 * low["seconds"], rel=0.05)
    assert sum_metric(simulate("cpu", "--cpu-factor 1e6"), "computing") > 10


@requires_simulator
def test_failure_ends_all_ranks_with_one_message(run_study, tmp_path):
    run_study("--ranks 5 -- read missing.csv then count", status=1)
    assert (tmp_path / "study/ranks5-run1.log").read_text().count("missing.csv") == 1


@requires_simulator
def test_no_blocking_call_bypasses_the_simulated_clock():
    """A rank that blocks in SMPI directly would be charged the other ranks' CPU time."""
    symbols = subprocess.check_output(["nm", "--undefined-only", SIMULATOR], text=True)
    imported = set(re.findall(r" MPI_(\w+)", symbols))
    assert "Comm_rank" in imported
    # Simulated ranks write files with POSIX calls, so they never reach MPI_File_*.
    local = r"Comm_(rank|size|free|set_errhandler)|(Error|Get|Info|Type|Op|File)_\w+"
    assert {name for name in imported if not re.fullmatch(local, name)} == set()


@requires_simulator
def test_node_flows_agree_with_individual_messages(job):
    environment = {"KEYFOLD_SMPI_CLUSTER": "32 4 1e9 2e-6 16 0"}
    alltoallv = job(SMPI_BUILD / "bench.alltoallv")
    flows, messages = (
        float(alltoallv(31_000_000, mode, env=environment).stdout) for mode in ("flows", "messages")
    )
    assert flows == pytest.approx(4 * 28e6 / 1e9, rel=0.01)
    assert messages == pytest.approx(flows, rel=0.1)


@requires_simulator
def test_benchmark_meets_the_exchange_target_on_two_nodes(job, tmp_path):
    job(ROOT / "tests/bench/scaling.py")(
        *("--build", SMPI_BUILD, "--results", "results.json", "--charts", "."),
        *("--ranks", 64, "--workloads", "reduce"),
    )
    (point,) = json.loads((tmp_path / "results.json").read_text())
    assert 1 <= point["exchange_seconds"] / point["bare_seconds"] <= 1.25
    assert point["total_seconds"] > point["exchange_seconds"]
    assert "Simulated" in ElementTree.parse(tmp_path / "scaling-exchange.svg").findtext("{*}title")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--bandwidth 0 -- range 3", "'0' is not a positive number"),
        ("--latency nan -- range 3", "'nan' is not a positive number"),
        ("--cpu-factor=-1 -- range 3", "'-1' is not a non-negative number"),
        ("--scale 9 --rows 8 -- range 3", "--scale 9 exceeds --rows 8"),
        ("--launcher-option=-v -- range 3", "takes no --launcher-option"),
        ("--simulator missing -- range 3", "-DKEYFOLD_SMPI=ON"),
        ("--launcher mpirun --scale 4 -- range 3", "--scale needs --launcher smpi"),
        ("-- ./job", "not programs"),
    ],
)
def test_invalid_options(run_study, line, message):
    assert message in run_study(f"--ranks 2 {line}", status=2).stderr
