"""Fixtures that run the built programs, in the test's own temporary directory.

    def test_counts(keyfold):
        assert keyfold("range", 3, "then", "count", ranks=2).stdout == "3\\n"

KEYFOLD_BUILD names the build directory; the default is build/.
"""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KEYFOLD_BUILD", ROOT / "build")).resolve()
TEST_ENVIRONMENT = {
    "KEYFOLD_VERIFY_PROPERTIES": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


def make_shim_environment(**settings):
    """The variables that preload file_system_shim.c, with SHIM_ before each setting's name."""
    return {
        "LD_PRELOAD": BUILD / "tests/libfile_system_shim.so",
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    } | {f"SHIM_{name}": value for name, value in settings.items()}


class Program:
    """An executable. Its arguments are passed separately, or as one shell-quoted line."""

    def __init__(self, path, directory):
        self.path = path
        self.directory = directory

    def make_command(self, *arguments, ranks=1):
        launcher = ["mpirun", "--oversubscribe", "-n", ranks] if ranks > 1 else []
        return [str(argument) for argument in (*launcher, self.path, *arguments)]

    def start(self, *arguments, ranks=1, env=None, **options):
        """Starts it and returns the Popen, to which `options` go. `env` adds variables."""
        defaults = {
            "cwd": self.directory,
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
        }
        added = {name: str(value) for name, value in (env or {}).items()}
        return subprocess.Popen(
            self.make_command(*arguments, ranks=ranks),
            env=TEST_ENVIRONMENT | dict(os.environ) | added,
            **defaults | options,
        )

    def __call__(self, *arguments, status=0, input=None, timeout=120, **options):
        """Runs it to the end, and asserts its exit status unless `status` is None."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        with self.start(*arguments, **options) as process:
            try:
                stdout, stderr = process.communicate(input, timeout)
            except subprocess.TimeoutExpired:
                process.terminate()  # Not kill: mpirun must get the chance to end its ranks.
                try:
                    process.wait(5)
                finally:
                    process.kill()
                raise
        assert status in (None, process.returncode), f"exit status {process.returncode}: {stderr}"
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def run_line(self, line, **options):
        return self(*shlex.split(line), **options)

    def get_records(self, *arguments, **options):
        """The records of a keyfold pipeline, as dictionaries."""
        stdout = self(*arguments, "then", "print", "--format", "jsonl", **options).stdout
        return [json.loads(line) for line in stdout.split("\n") if line]


@pytest.fixture
def job(tmp_path):
    """job("pair_rdd_tour") is that program of the build directory. An absolute path works too."""
    return lambda name: Program(BUILD / name, tmp_path)


@pytest.fixture
def keyfold(job):
    return job("keyfold")


@pytest.fixture
def create(tmp_path):
    """create(name) opens a new HDF5 file."""
    h5py = pytest.importorskip("h5py")
    return lambda name="in.h5", **options: h5py.File(tmp_path / name, "w", **options)


@pytest.fixture
def read(keyfold):
    """Returns the columns of `read ARGUMENTS`, by name."""

    def read_columns(*arguments, **options):
        records = keyfold.get_records("read", *arguments, **options)
        return {name: [record[name] for record in records] for name in records[0]}

    return read_columns


@pytest.fixture
def read_error_message(keyfold):
    """Returns the single error message of `read ARGUMENTS`."""

    def get_message(*arguments, status=1, **options):
        result = keyfold("read", *arguments, status=status, **options)
        assert result.stdout == "" and "HDF5-DIAG" not in result.stderr
        assert result.stderr.count("keyfold:") == 1, result.stderr
        return result.stderr

    return get_message


@pytest.fixture
def pandas():
    pytest.importorskip("tables")
    return pytest.importorskip("pandas")
