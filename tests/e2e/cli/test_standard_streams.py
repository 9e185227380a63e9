"""Control characters on their way to a terminal, and signals while a standard stream blocks."""

import re
import signal
import subprocess

import h5py
import pytest

CONTROLS = "a\x1b[2J\x9b\x07b"
ESCAPED = r"a\x1b[2J\x9b\x07b"


@pytest.mark.parametrize(
    "arguments",
    [
        ["inspect", "names.csv"],
        ["inspect", "names.h5"],
        ["inspect", f"{CONTROLS}.csv"],
        ["read", "names.csv", "then", "select", "missing"],
        ["read", "repeated.csv", "then", "count"],
        ["read", f"{CONTROLS}.csv", "--types", "x=int64"],
        ["read", f"{CONTROLS}.missing"],
        ["--explain", "read", "names.csv"],
        ["--explain", "range", 1, "then", "write", f"{CONTROLS}.h5"],
        ["verify", f"{CONTROLS}.hdf5"],
        ["report", f"{CONTROLS}.json"],
        [CONTROLS],
    ],
)
def test_control_characters_are_escaped(keyfold, tmp_path, arguments):
    (tmp_path / "names.csv").write_text(f"{CONTROLS},x\n1,2\n")
    (tmp_path / "repeated.csv").write_text(f"{CONTROLS},{CONTROLS}\n1,2\n")
    (tmp_path / f"{CONTROLS}.csv").write_text(f"x\n1\n{CONTROLS}\n")
    with h5py.File(tmp_path / "names.h5", "w") as file:
        file[f"{CONTROLS}/{CONTROLS}"] = [1]
    if arguments[0] == "verify":
        keyfold("range", 1, "then", "write", arguments[1])
    result = keyfold(*arguments, status=None)
    output = result.stdout + result.stderr
    assert ESCAPED in output
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", output)


def test_bytes_that_are_not_utf8_are_escaped(keyfold):
    stderr = keyfold("read", "\udc9bé\r.csv", status=1).stderr
    assert r"cannot read \x9bé\r.csv" in stderr


def assert_stops(process, signal_number):
    process.send_signal(signal_number)
    try:
        assert process.wait(30) == 75
    finally:
        process.kill()


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_stops_while_blocked_on_standard_input(keyfold, signal_number):
    with keyfold.start("read", "-", stdin=subprocess.PIPE) as process:
        process.stdin.write("a\n" * 2**17)  # More than a pipe holds, so the job is reading.
        process.stdin.flush()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        assert_stops(process, signal_number)
        assert "stopped on request" in process.stderr.read()


@pytest.mark.parametrize(
    ("signal_number", "stderr"),
    [
        (signal.SIGTERM, subprocess.PIPE),
        (signal.SIGINT, subprocess.PIPE),
        (signal.SIGUSR1, subprocess.STDOUT),
    ],
)
def test_stops_while_standard_output_is_not_read(keyfold, signal_number, stderr):
    with keyfold.start("range", 500_000, stderr=stderr) as process:
        assert process.stdout.readline() == "id\n"
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        assert_stops(process, signal_number)
        if process.stderr:
            assert "stopped on request" in process.stderr.read()
