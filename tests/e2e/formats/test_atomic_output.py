"""Outputs are atomic: however a run ends, the path has the complete old or new result."""

import contextlib
import os
import random
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

ROWS = 400_000


def make_write_arguments(output, marker):
    steps = f"range {ROWS} then map 'm = {marker}' 's = str(id)' then write {output} --overwrite"
    return shlex.split(f"--memory 8M {steps}")


def read_marker(keyfold, output):
    (found,) = keyfold.get_records(
        "read", output, "then", "reduce", "low = min(m)", "high = max(m)", "n = count(s)"
    )
    assert (found["low"], found["n"]) == (found["high"], ROWS)
    return found["low"]


def list_staging_paths(directory):
    return set(directory.rglob(".keyfold-*"))


def wait_for_staging_path(process, directory, known_paths):
    """Returns once the process has begun to write, or has ended."""
    while process.poll() is None:
        names = (
            path for parent in (directory, directory / "out") for path in parent.glob(".keyfold-*")
        )
        if set(names) - known_paths:
            return
        time.sleep(0.001)


def get_rank_pids(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return [int(child) for child in children]


def kill_at_random(keyfold, directory, output, kills, ranks):
    chance = random.Random(kills)
    with keyfold.start(*make_write_arguments(output, 0), ranks=ranks) as process:
        wait_for_staging_path(process, directory, set())
        start = time.monotonic()
        assert process.wait() == 0
    seconds, stored, interrupted = time.monotonic() - start, 0, 0
    for marker in range(1, kills + 1):
        known_paths = list_staging_paths(directory)
        with keyfold.start(*make_write_arguments(output, marker), ranks=ranks) as process:
            wait_for_staging_path(process, directory, known_paths)
            time.sleep(chance.uniform(0, seconds) if marker > 1 else 0)
            if process.poll() is None:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(chance.choice(get_rank_pids(process) or [process.pid]), signal.SIGKILL)
            process.communicate()
        found = read_marker(keyfold, output)
        assert found in ((stored, marker) if process.returncode else (marker,))
        interrupted += found == stored
        stored = found
    assert interrupted > 0

    keyfold("range", 1, "then", "write", output, "--overwrite")
    assert not list_staging_paths(directory)
    assert len([path for path in directory.rglob("*") if path.is_file()]) == (
        2 if output == "out/" else 1
    )


@pytest.mark.parametrize(("output", "ranks"), [("out.h5", 1), ("out/", 2)])
def test_output_is_atomic_under_sigkill(keyfold, tmp_path, output, ranks):
    kill_at_random(keyfold, tmp_path, output, 4, ranks)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("output", "ranks"), [("out.h5", 1), ("out.h5", 3), ("out/", 1), ("out/", 2), ("out.csv", 2)]
)
def test_output_is_atomic_under_200_sigkills(keyfold, tmp_path, output, ranks):
    kill_at_random(keyfold, tmp_path, output, 40, ranks)


@pytest.mark.parametrize("output", ["out.h5", "out/", "out.csv"])
def test_concurrent_writes_to_one_path_are_atomic(keyfold, tmp_path, output):
    jobs = [keyfold.start(*make_write_arguments(output, marker)) for marker in (1, 2)]
    assert [(job.communicate()[1], job.returncode) for job in jobs] == [("", 0)] * 2
    assert read_marker(keyfold, output) in (1, 2)
    assert not list_staging_paths(tmp_path)


@pytest.mark.parametrize("output", ["out.h5", "out/", "out.csv"])
def test_an_output_may_be_its_own_input(keyfold, output):
    keyfold(*make_write_arguments(output, 1))
    keyfold.run_line(
        f"--memory 8M read {output} then map 'm = m + 1' then write {output} --overwrite", ranks=2
    )
    assert read_marker(keyfold, output) == 2


@pytest.mark.parametrize("error", [37, 38, 524])
def test_no_file_locks_are_needed(keyfold, tmp_path, error):
    source = f"#include <errno.h>\nint flock(int file, int how) {{ errno = {error}; return -1; }}\n"
    library = tmp_path / "no_flock.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=source, text=True, check=True
    )
    env = {"LD_PRELOAD": library, "ASAN_OPTIONS": "verify_asan_link_order=0"}
    steps = "range 9 then write a.h5 then write b/ then read a.h5 b/ then reduce sum"
    assert keyfold.run_line(steps, env=env).stdout == "id\n72\n"


@pytest.mark.parametrize("arguments", ["out.h5", "out/", "out.csv", "out.h5 --hints cb_nodes=1"])
def test_a_full_disk_is_one_error_and_keeps_the_old_output(keyfold, tmp_path, arguments):
    (tmp_path / "small").mkdir()
    output = f"small/{arguments}"

    def line(steps, ranks=1):
        return shlex.join(keyfold.make_command(*shlex.split(steps), ranks=ranks))

    script = f"""
        mount -t tmpfs -o size=2m none small || exit 77
        {line(f"range 7 then write {output}")}
        {line(f"range 2000000 then write {output} --overwrite", ranks=2)}
        echo status $?
        {line(f"read {output.split()[0]} then count")}
        find small -name '.keyfold-*'
    """
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True, check=False).returncode:
        pytest.skip("no mount namespace to put a small disk in")
    result = type(keyfold)(unshare[0], tmp_path)(*unshare[1:], "sh", "-c", script, status=None)
    if result.returncode == 77:
        pytest.skip("cannot mount a small disk")
    assert result.stdout == "status 1\n7\n"
    assert result.stderr.count("keyfold: ") == 1
    assert f"cannot write {output.split()[0]}: No space left on device" in result.stderr
