"""Failed and concurrent launches, and ./run on a machine that lacks packages."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

from conftest import ROOT


def test_rejects_unconnected_processes_of_another_launcher(keyfold, tmp_path):
    copy = {"SLURM_STEP_NUM_TASKS": 4}
    assert "--mpi=pmix" in keyfold.run_line("range 3 then write a.csv", env=copy, status=2).stderr
    assert not list(tmp_path.iterdir())
    assert keyfold.run_line("range 3 then count", env=copy | {"KEYFOLD_ALONE": 1}).stdout == "3\n"


def test_singleton_runs_may_be_concurrent(keyfold):
    def write(rows):
        return keyfold.run_line(f"range {rows} then write {rows}.csv --hints cb_nodes=1").stderr

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(write, range(64))) == {""}


def test_a_session_directory_is_removed_only_once_its_run_has_ended(keyfold, tmp_path):
    env = {"TMPDIR": tmp_path}
    with keyfold.start("read", "-", "--format", "text", env=env, stdin=subprocess.PIPE) as first:
        try:
            first.stdin.write("a\n" * 2**20)  # More than a pipe holds, so it has begun to read.
            first.stdin.flush()
            session = set(tmp_path.rglob("*"))
            keyfold("range", 1, env=env)
            assert set(tmp_path.rglob("*")) == session
        finally:
            first.kill()
    assert any(tmp_path.iterdir())
    keyfold("range", 1, env=env)
    assert not any(tmp_path.iterdir())


def test_run_script_prints_hints_for_missing_packages(job, tmp_path):
    def get_hint_with_programs(*programs):
        for program in programs:
            (tmp_path / program).symlink_to(shutil.which(program))
        return job(ROOT / "run")("demo", env={"PATH": tmp_path, "CXX": "c++"}, status=1).stderr

    assert "GCC 16 and CMake 4.4" in get_hint_with_programs("bash", "cat", "dirname")
    hint = get_hint_with_programs("c++", "cmake")
    for substring in ("apt-get install", "libopenmpi-dev", "environment.yml", "module load"):
        assert substring in hint
