import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SUBMIT = Path(os.environ.get("KEYFOLD_BUILD", ROOT / "build")).resolve() / "keyfold-submit"


class Submitter:
    def __init__(self, rank_count, directory):
        self.rank_count, self.directory = rank_count, directory

    def start(self, *arguments, env=None):
        launcher = ["mpirun", "--oversubscribe", "-n", self.rank_count] * (self.rank_count > 1)
        return subprocess.Popen(
            [str(argument) for argument in (*launcher, SUBMIT, *arguments)],
            cwd=self.directory,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *arguments, expected_status=0, env=None):
        with self.start(*arguments, env=env) as process:
            try:
                stdout, stderr = process.communicate(timeout=200)
            finally:
                process.terminate()
        assert process.returncode == expected_status, stdout + stderr
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


@pytest.fixture(params=[1, 3], ids="ranks{}".format)
def submitter(request, tmp_path):
    if not SUBMIT.exists():
        pytest.skip("keyfold-submit was not built")
    return Submitter(request.param, tmp_path)
