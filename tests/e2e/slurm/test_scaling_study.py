"""slurm/scaling-study through mpirun."""

import csv
import os
import shlex

import pytest
from conftest import BUILD, ROOT


@pytest.fixture
def study(job, tmp_path):
    """Runs it, and returns the columns of results.csv."""

    def run(line, status=0):
        fixed = ["--launcher", "mpirun", "--keyfold", BUILD / "keyfold", "--repeats", 1]
        result = job(ROOT / "slurm/scaling-study")(*fixed, *shlex.split(line), status=status)
        if status == 2:
            return result.stderr
        with (tmp_path / "study/results.csv").open() as file:
            return {column[0]: list(column[1:]) for column in zip(*csv.reader(file))}

    return run


def write_job(directory, steps):
    """A user's program, whose first argument is a number and whose second is a directory."""
    (directory / "job").write_text(f'#!/bin/sh\nexec "{BUILD}/keyfold" {steps}\n')
    (directory / "job").chmod(0o755)


@pytest.mark.parametrize("workload", ["reduce", "group", "sort", "join"])
def test_strong_study_of_a_workload(study, tmp_path, workload):
    table = study(f"--ranks 2,1 --rows 5000 --workload {workload}")
    assert table["records"] == ["reference", "same"]
    one, two = map(float, table["seconds"])
    assert float(table["speed_up"][1]) == pytest.approx(one / two, rel=0.01)
    assert float(table["efficiency"][1]) == pytest.approx(one / two / 2, rel=0.01)
    assert (tmp_path / "study/report.html").exists()
    assert not list(tmp_path.glob("study/*.output"))


def test_weak_study_grows_its_input(study, tmp_path):
    table = study("--ranks 1,3 --weak --rows 10 --repeats 2 -- range {rows} then count")
    assert table["runs"] == ["2", "2"]
    assert (tmp_path / "study/ranks3-run2.stdout").read_text() == "30\n"
    one, three = map(float, table["seconds"])
    assert float(table["efficiency"][1]) == pytest.approx(one / three, rel=0.01)


def test_flags_oversubscription(study):
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert study("--ranks 1,2 -- range 5")["oversubscribed"] == ["no", "yes"]
    finally:
        os.sched_setaffinity(0, cores)


def test_runs_share_no_output_or_checkpoint(study, tmp_path):
    (tmp_path / "job.kf").write_text("range 9 # rows\ncheckpoint c.h5\nwrite --compress out/\n")
    assert study("--ranks 1,2 -- --script job.kf")["records"] == ["reference", "same"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["job.kf", "study"]


SHUFFLED = "range 300 then map 'k = id % 100' then key-by k then reduce-by-key sum"


@pytest.mark.parametrize(
    ("steps", "comparison"),
    [
        ("range 9 then map 'x = id * {ranks}'", "DIFFERENT"),
        ("range {ranks} then map 'id = 0'", "DIFFERENT"),
        ("range 9 then reduce 's = stdev(id * (1 + {ranks} * 1e-15))'", "same"),
        ("range 9 then reduce 's = stdev(id * (1 + {ranks} * 1e-6))'", "DIFFERENT"),
        ("range 9 then map 'id = id * (1 + {ranks} * 1e-15)' then reduce stdev", "same"),
        ("range 9 then reduce 'c = corr(id, (id - 4) ** 2 + id * {ranks} * 1e-15)'", "same"),
        ("range 9 then reduce 'c = corr(id, (id - 4) ** 2 + id * {ranks} * 1e-6)'", "DIFFERENT"),
        ("range 9 then map 'k = 0' then key-by k then distinct then group-by-key", "same"),
        (f"{SHUFFLED} then limit {{ranks}}", "exempt:limit"),
    ],
)
def test_compares_records(study, steps, comparison):
    table = study(f"--ranks 1,2 -- {steps}", status=int(comparison == "DIFFERENT"))
    assert table["records"] == ["reference", comparison]


def test_continues_after_a_failed_program_run(study, tmp_path):
    write_job(tmp_path, 'range 4 then map "x = 0 // ($1 - 1)" then write "$2/out.csv"')
    table = study("--ranks 1,2,3 -- ./job {ranks} {output}", status=1)
    assert table["failed"] == ["1", "0", "0"]
    assert table["records"] == ["unchecked", "reference", "same"]
    assert table["speed_up"][:2] == ["", "1"]
    assert "zero" in (tmp_path / "study/ranks1-run1.log").read_text()
    page = (tmp_path / "study/report.html").read_text()
    assert "ranks1-run1.json, on 1 rank, did not finish" in page


def test_page_lists_a_run_without_a_profile(study, tmp_path):
    write_job(tmp_path, "range 4")
    script = (tmp_path / "job").read_text()
    (tmp_path / "job").write_text(script.replace("exec", '[ "$1" = 1 ] || exit 9\nexec'))
    assert study("--ranks 1,2 -- ./job {ranks}", status=1)["failed"] == ["0", "1"]
    page = (tmp_path / "study/report.html").read_text()
    assert "Run 1 on 2 ranks failed (exit status 9)" in page


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--ranks 0,1 --workload sort", "not a positive integer"),
        ("--ranks 1", "--workload"),
        ("--ranks 1 --weak -- range 5", "{rows}"),
        ("--nodes 1 --ranks-per-node 1 --workload sort", "needs sbatch"),
        (f"--ranks 1 --workload sort --output {shlex.quote(str(ROOT))}", "not empty"),
    ],
)
def test_rejects_invalid_options(study, line, message):
    assert message in study(line, status=2)
