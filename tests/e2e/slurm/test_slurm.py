"""The batch script and the scaling study, on a real Slurm of two virtual nodes."""

import csv
import json
import re
import shlex
import shutil
import tempfile
import time
from pathlib import Path

import h5py
import pytest
from conftest import BUILD, ROOT, Program

pytestmark = pytest.mark.slurm

SCRIPT = ROOT / "slurm/keyfold.sbatch"
ENDLESS = shlex.split("range 9000000000000000 then filter 'id % 7 == 9' then count")
LAUNCHERS = ["srun", "mpirun"]


@pytest.fixture(scope="module")
def cluster():
    """The environment that points at it."""
    with tempfile.TemporaryDirectory(prefix="keyfold-slurm-", dir="/tmp") as directory:
        Path(directory).chmod(0o755)
        local_slurm = Program(ROOT / "tests/e2e/slurm/local-slurm", directory)
        local_slurm("start", directory)
        try:
            arguments = shlex.split(local_slurm("env", directory).stdout)
            settings = dict(
                argument.split("=", 1) for argument in arguments if argument != "export"
            )
            yield settings | {"KEYFOLD": BUILD / "keyfold"}
        finally:
            local_slurm("stop", directory)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)


class Slurm:
    """Submits one job, and queries its state."""

    def __init__(self, environment, directory):
        self.environment = environment
        self.directory = directory
        self.job = None

    def __call__(self, program, *arguments, env=None, **options):
        environment = self.environment | (env or {})
        return Program(program, self.directory)(*arguments, env=environment, **options)

    def submit(self, *arguments, options=(), script=SCRIPT, env=None):
        request = ["--parsable", "-N", 2, "-n", 2, "-o", "log", *options]
        self.job = self("sbatch", *request, script, *arguments, env=env).stdout.strip()

    def get_job_field(self, name):
        return re.search(rf"\b{name}=(\S+)", self("scontrol", "show", "job", self.job).stdout)[1]

    def get_status(self):
        wait_until(lambda: self.get_job_field("JobState") in ("COMPLETED", "FAILED", "CANCELLED"))
        return int(self.get_job_field("ExitCode").partition(":")[0])

    def read_log(self):
        path = self.directory / "log"
        return path.read_text() if path.exists() else ""

    def send_time_limit_signal(self):
        """Sends the signal that Slurm sends near the time limit."""
        self("scancel", "--batch", "--signal=USR1", self.job)


@pytest.fixture
def slurm(cluster, tmp_path):
    slurm = Slurm(cluster, tmp_path)
    yield slurm
    if slurm.job:
        slurm("scancel", "--quiet", slurm.job, status=None)


def write_program(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_runs_a_pipeline_within_the_allocation(slurm, tmp_path, launcher):
    text = """it's "$HOME" * `a`  \\"""
    steps = ["range", 1000, "then", "map", "k = id % 3", r"""s = "it's \"$HOME\" * `a`  \\" """]
    steps += shlex.split("then key-by k then reduce-by-key 'n = count()' 's = max(s)'")
    steps += ["then", "write", "a $b.h5"]
    options = ["-n", 8, "--mem", "1G"]
    slurm.submit("--profile", "p.json", *steps, options=options, env={"KEYFOLD_LAUNCHER": launcher})
    assert slurm.get_status() == 0, slurm.read_log()
    with h5py.File(tmp_path / "a $b.h5") as stored:
        assert sorted(stored["n"]) == [333, 333, 334]
        assert set(stored["s"].asstr()) == {text}
    profile = json.loads((tmp_path / "p.json").read_text())
    assert profile["ranks"] == 8
    assert 32 << 20 <= profile["memory_budget"] < 256 << 20


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_runs_a_program_with_its_arguments_and_status(slurm, tmp_path, launcher):
    body = 'printf "%s\\n" "$KEYFOLD_SCRATCH" "$@" > "got.$PMIX_RANK"; sleep 1; exit 3'
    write_program(tmp_path / "my job", body)
    arguments = ["two  words", "it's", '"quoted"', "$HOME", "$(false)", "*", "--flag", ""]
    environment = {"KEYFOLD_LAUNCHER": launcher, "SLURM_TMPDIR": "/node/local"}
    slurm.submit("./my job", *arguments, env=environment)
    assert slurm.get_status() == 3, slurm.read_log()
    for rank in (0, 1):
        assert (tmp_path / f"got.{rank}").read_text().splitlines() == ["/node/local", *arguments]


@pytest.mark.parametrize(("steps", "status"), [("read absent.csv", 1), ("raed x.csv", 2)])
def test_returns_keyfolds_status(slurm, steps, status):
    slurm.submit(*steps.split())
    assert slurm.get_status() == status
    assert len(re.findall("^keyfold: ", slurm.read_log(), re.MULTILINE)) == 1


@pytest.mark.skipif(not (BUILD / "keyfold-submit").exists(), reason="keyfold-submit was not built")
def test_runs_a_pyspark_script_once(slurm, tmp_path):
    (tmp_path / "job.py").write_text(
        "import pyspark, sys\n"
        "numbers = pyspark.SparkContext().range(int(sys.argv[1]))\n"
        "print(numbers.getNumPartitions(), numbers.sum())\n"
    )
    slurm.submit("job.py", 5)
    assert (slurm.get_status(), slurm.read_log()) == (0, "2 10\n")


def test_falls_back_on_mpirun(slurm, tmp_path):
    (tmp_path / "bin").mkdir()
    no_pmix = f'[ "$1" = --mpi=pmix ] && exit 1; exec {shutil.which("srun")} "$@"'
    write_program(tmp_path / "bin/srun", no_pmix)
    (tmp_path / "site.sh").write_text(f"PATH={tmp_path}/bin:$PATH\n")
    slurm.submit("range", 5, "then", "count", env={"KEYFOLD_SITE": tmp_path / "site.sh"})
    assert (slurm.get_status(), slurm.read_log()) == (0, "5\n")


def test_submits_itself_with_the_site_file_beside_it(slurm, tmp_path):
    directory = shutil.copytree(SCRIPT.parent, tmp_path / "my scripts")
    (directory / "site.sh").write_text("export SBATCH_TIMELIMIT=77\necho site\n")
    arguments = ["--parsable", "-n", 2, "-o", "log", "--", "range", 5, "then", "count"]
    slurm.job = slurm(directory / "keyfold.sbatch", *arguments).stdout.split()[-1]
    assert (slurm.get_status(), slurm.read_log()) == (0, "site\n5\n")
    assert slurm.get_job_field("TimeLimit") == "01:17:00"


def test_rejects_unconnected_copies(slurm, tmp_path):
    command = [BUILD / "keyfold", "range", 5, "then", "write", "out.csv"]
    rejected = slurm("srun", "--mpi=none", "-N", 2, "-n", 2, *command, status=2)
    assert "--mpi=pmix" in rejected.stderr
    assert not list(tmp_path.iterdir())


def test_serial_runs_work_in_a_batch_script(slurm, tmp_path):
    body = 'for way in "" "srun -N1 -n1" "mpirun -n 1"; do $way $KEYFOLD range 5 then count; done'
    slurm.submit(script=write_program(tmp_path / "serial.sh", body))
    assert (slurm.get_status(), slurm.read_log()) == (0, "5\n5\n5\n")


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_finishes_after_two_interruptions(slurm, tmp_path, launcher):
    long_stage = "cartesian r then reduce-by-key 'v = sum(v + w)'"
    steps = f"""range 5000 then rename id=w then as r then range 100000 then map 'v = id'
        then checkpoint first.h5 then {long_stage} then checkpoint second.h5 then {long_stage}
        then sort-by-key then write out.h5"""
    slurm.submit(*shlex.split(steps), env={"KEYFOLD_LAUNCHER": launcher})
    timestamps = {}
    for checkpoint in (tmp_path / "first.h5", tmp_path / "second.h5"):
        wait_until(checkpoint.exists)
        slurm.send_time_limit_signal()
        timestamps[checkpoint] = checkpoint.stat().st_mtime_ns
    assert slurm.get_status() == 0, slurm.read_log()
    assert slurm.get_job_field("Restarts") == "2"
    assert slurm.read_log().count("requeueing") == 2
    assert timestamps == {checkpoint: checkpoint.stat().st_mtime_ns for checkpoint in timestamps}
    total = sum(range(5000))
    with h5py.File(tmp_path / "out.h5") as stored:
        assert list(stored["v"][:]) == [(i * 5000 + total) * 5000 + total for i in range(100000)]


def test_the_time_limit_requeues_a_bounded_number_of_times(slurm):
    slurm.submit(*ENDLESS, options=["--time", 1, "-N", 1, "-n", 1], env={"KEYFOLD_REQUEUES": 1})
    assert slurm.get_status() == 75, slurm.read_log()
    assert slurm.get_job_field("Restarts") == "1"
    assert "submit it again" in slurm.read_log()


def test_a_cancelled_job_stays_cancelled(slurm):
    slurm.submit("--progress", *ENDLESS)
    wait_until(slurm.read_log)
    slurm("scancel", slurm.job)
    slurm.get_status()
    assert (slurm.get_job_field("JobState"), slurm.get_job_field("Restarts")) == ("CANCELLED", "0")


def test_node_study_continues_after_a_rejected_submission(slurm, tmp_path):
    arguments = "--nodes 1,2,3 --ranks-per-node 2 --repeats 1 --workload join --rows 20000"
    slurm(ROOT / "slurm/scaling-study", *arguments.split(), status=1)
    with (tmp_path / "study/results.csv").open() as file:
        rows = [(row["ranks"], row["failed"], row["records"]) for row in csv.DictReader(file)]
    assert rows == [("2", "0", "reference"), ("4", "0", "same"), ("6", "1", "unchecked")]
    assert (tmp_path / "study/report.html").exists()
