"""The command as a whole: several actions, scripts, errors on many ranks, and what it shows."""

import contextlib
import json
import os
import pty
import re
import resource
import shlex
import signal
import subprocess

import pytest

ENDLESS = "range 1e15 then filter 'id % 7 == 9' then count"


@pytest.fixture(autouse=True)
def goals(tmp_path):
    (tmp_path / "goals.csv").write_text("player,goals\nMessi,23\nRonaldo,34\nMessi,24\n")


def limit_cpu():
    """Terminates an infinite run that a failed test left behind."""
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def get_messages(result):
    return [line for line in result.stderr.splitlines() if line.startswith("keyfold: ")]


def load_stages(directory):
    return json.loads((directory / "p.json").read_text())["stages"]


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("range 3 then cuont", 2, 'did you mean "count"'),
        ("read goals.csv then key-by plaeyr", 2, "player"),
        ("read gone.csv", 1, "gone.csv"),
        ("--script gone.kf", 1, "cannot read the script gone.kf"),
        ("--profile gone/p.json range 3", 1, "cannot write the profile gone/p.json"),
    ],
)
def test_error_is_reported_once(keyfold, ranks, line, status, cause):
    result = keyfold.run_line(line, ranks=ranks, status=status)
    assert result.stdout == ""
    assert len(get_messages(result)) == 1
    assert cause in result.stderr


def test_script_missing_on_one_rank_fails_all_ranks(keyfold, job, tmp_path):
    (tmp_path / "job0.kf").write_text("range 3\n")
    line = 'exec "$0" --profile p.json --script "job$OMPI_COMM_WORLD_RANK.kf"'
    result = job("/bin/sh")("-c", line, keyfold.path, ranks=2, status=1)
    assert get_messages(result) == [
        "keyfold: cannot read the script job1.kf: No such file or directory"
    ]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (b"range 3\n\n# c\nlimt 2\n", 'job.kf, line 4: unknown step "limt"'),
        (b"range 3\nfilter 'id > 1\ncount\n", "job.kf, line 2: a ' is never closed"),
        (b"--script job.kf\nrange 3\n", "job.kf, line 1: a script cannot name another"),
        (b"# nothing\n", "no steps"),
        ("range 3\n".encode("utf-16"), "save it as UTF-8"),
        (b" " * (4 << 20) + b"range 3", "limit of 4 MiB"),
    ],
    ids=range(6),
)
def test_rejects_invalid_script(keyfold, tmp_path, script, message):
    (tmp_path / "job.kf").write_bytes(script)
    assert message in keyfold("--script", "job.kf", status=2).stderr


def test_the_command_line_overrides_a_scripts_options(keyfold, tmp_path):
    (tmp_path / "job.kf").write_text("--memory 1G\n--profile p.json\nrange 3\n")
    assert keyfold.run_line("--memory 64M --script job.kf then count").stdout == "3\n"
    profile = json.loads((tmp_path / "p.json").read_text())
    assert profile["memory_budget"] == 64 << 20
    assert profile["command"] == "keyfold --memory 64M --profile p.json range 3 then count"


@pytest.mark.parametrize(
    "later_steps",
    [
        "key-by typo",
        "read goals.csv then key-by typo then count",
        "key-by typo then range 3",
        "join goals.csv then select typo then write b.csv",
    ],
)
def test_later_steps_are_validated_before_execution(keyfold, tmp_path, later_steps):
    result = keyfold.run_line(f"read goals.csv then write a.csv then {later_steps}", status=2)
    assert "typo" in result.stderr
    assert not (tmp_path / "a.csv").exists()


@pytest.mark.parametrize(
    ("output", "source"),
    [
        ("new.csv", "./new.csv"),
        ("goals.csv --overwrite", "goals.csv"),
        ("new.csv", "'n*.csv'"),
        ("new.csv", "link.csv"),
        ("out/", "out"),
    ],
)
def test_a_step_reads_what_an_earlier_one_wrote(keyfold, tmp_path, output, source):
    (tmp_path / "link.csv").symlink_to("new.csv")
    line = f"range 2 then write {output} then read {source} then select id"
    assert keyfold.run_line(line).stdout == "id\n0\n1\n"


def test_a_dataset_outlives_its_file(keyfold):
    line = "read goals.csv then as old then limit 1 then write goals.csv --overwrite then from old"
    assert keyfold.run_line(line + " then count").stdout == "3\n"


def test_a_name_keeps_its_records_when_the_file_is_replaced_before_its_use(keyfold):
    line = "read goals.csv then as old then range 1 then write goals.csv --overwrite then from old"
    assert keyfold.run_line(line + " then keys").stdout == "player\nMessi\nRonaldo\nMessi\n"


@pytest.mark.parametrize(
    ("uses", "output"),
    [
        ("count then count then limit 1 then count", "10\n10\n1\n"),
        ("as few then limit 2 then count then range 5 then join few then count", "2\n5\n"),
    ],
)
def test_actions_reuse_cached_datasets(keyfold, tmp_path, uses, output):
    line = f"--profile p.json range 5000 then filter 'id < 10' then {uses}"
    assert keyfold.run_line(line, ranks=2).stdout == output
    assert [sum(stage["rows_in"]) for stage in load_stages(tmp_path)].count(5000) == 1


def test_explain_does_not_execute(keyfold, tmp_path):
    line = "read goals.csv then reduce-by-key sum then count then write a.h5 then read a.h5"
    text = keyfold.run_line(f"--explain --profile p.json {line}", ranks=2).stdout
    assert "shuffle" in text
    assert text.endswith("print: its plan depends on files that an earlier step writes\n")
    assert not re.search(r"^\d+$", text, re.MULTILINE)
    assert os.listdir(tmp_path) == ["goals.csv"]


def test_explain_lists_a_shared_datasets_stages_once(keyfold):
    text = keyfold.run_line(
        "--explain read goals.csv then reduce-by-key sum then count then print"
    ).stdout
    assert (text.count("read goals.csv"), text.count("cached")) == (1, 2)


def test_a_missing_column_is_traced_to_the_delimiter(keyfold):
    result = keyfold.run_line(
        "read goals.csv --delimiter whitespace --no-header --columns c1,c2", status=2
    )
    assert 'with the delimiter "whitespace", each row is the one cell' in result.stderr


def test_the_output_records_its_command(keyfold):
    arguments = ["read", "goals.csv", "then", "map", "x = 'a $b'", "then", "write", "o.h5"]
    keyfold(*arguments)
    recorded_command = keyfold("inspect", "o.h5").stdout.split("made by:")[1]
    assert shlex.split(recorded_command) == ["keyfold", *arguments]


def test_quiet_hides_notices(keyfold, tmp_path):
    (tmp_path / "bad.csv").write_text("a,b\n1,2\n3,4,5\n6,7\n")
    line = "read bad.csv --bad-rows skip --null 2 --null 6"
    result = keyfold.run_line(line, ranks=2)
    assert (result.stdout, len(get_messages(result))) == ("a,b\n1,\n,7\n", 1)
    assert keyfold.run_line(f"--quiet {line}").stderr == ""


@pytest.mark.parametrize(
    "line",
    ["--help", "range 3", "range 1e5", "--explain range 3", "range 3 then count then write a.h5"],
)
def test_a_full_standard_output_is_an_error(keyfold, tmp_path, line):
    with open("/dev/full", "w") as full:
        result = keyfold.run_line(line, stdout=full, status=1)
    assert len(get_messages(result)) == 1
    assert "No space left" in result.stderr
    assert not (tmp_path / "a.h5").exists()


def test_a_closed_standard_output_is_an_error(keyfold):
    result = keyfold("range", 3, status=1, preexec_fn=lambda: os.close(1))
    assert "Bad file descriptor" in result.stderr


def run_on_terminal(keyfold, line, ranks=1, stop_at=None):
    """Returns the terminal output; the run is interrupted once that includes `stop_at`."""
    controller_fd, terminal_fd = pty.openpty()
    streams = {"stdout": terminal_fd, "stderr": terminal_fd, "env": {"TERM": "xterm"}}
    displayed = b""
    with keyfold.start(*shlex.split(line), ranks=ranks, preexec_fn=limit_cpu, **streams) as process:
        os.close(terminal_fd)
        with contextlib.suppress(OSError):  # EIO: the terminal was closed
            while chunk := os.read(controller_fd, 4096):
                displayed += chunk
                if stop_at and stop_at in displayed:
                    process.send_signal(signal.SIGUSR1)
                    stop_at = None
    os.close(controller_fd)
    return displayed.decode()


def test_a_terminal_gets_a_table_unless_under_a_launcher(keyfold):
    table = keyfold.run_line("read goals.csv then print --format table").stdout
    assert run_on_terminal(keyfold, "read goals.csv").replace("\r", "") == table
    assert run_on_terminal(keyfold, "read goals.csv", ranks=2).startswith("player,goals")


@pytest.mark.parametrize("ranks", [1, 2])
def test_progress_bar_is_erased_on_a_terminal(keyfold, ranks):
    displayed = run_on_terminal(keyfold, f"--progress {ENDLESS}", ranks, stop_at=b"rows/s")
    assert re.search(r"stage 1 \[\.+\] 0%, \S+ rows/s.*range", displayed)
    assert re.search(r"\r\x1b\[K(\x1b\[A\r\n)?keyfold: stopped", displayed)


def test_stopped_run_logs_progress_and_writes_its_profile(keyfold, tmp_path):
    arguments = shlex.split(f"--progress --profile p.json {ENDLESS}")
    with keyfold.start(*arguments, preexec_fn=limit_cpu) as process:
        first = process.stderr.readline()
        process.terminate()
        assert (process.wait(), process.stdout.read()) == (75, "")
    assert re.fullmatch(r"keyfold: stage 1 \(range.*\): 0%, \S+ rows/s.*\n", first)
    assert json.loads((tmp_path / "p.json").read_text())["status"] == "stopped"


def test_a_short_run_shows_no_progress(keyfold):
    assert keyfold.run_line("range 1e6 then reduce sum").stderr == ""
    assert keyfold.run_line("--quiet --progress range 1e6 then reduce sum").stderr == ""


def test_profile_metrics_match_the_run(keyfold, tmp_path):
    keyfold.run_line("--profile p.json range 30000 then sort-by id:desc then write o.h5", ranks=3)
    profile = json.loads((tmp_path / "p.json").read_text())
    assert (profile["status"], profile["ranks"]) == ("done", 3)
    assert [(host["ranks"], host["usable_cores"]) for host in profile["hosts"]] == [
        ([0, 1, 2], len(os.sched_getaffinity(0)))
    ]
    assert profile["versions"]["mpi"].startswith("Open MPI")
    first, last = profile["stages"][0], profile["stages"][-1]
    assert sum(first["rows_in"]) == sum(last["rows_out"]) == 30000
    assert sum(sum(stage["shuffled_bytes"]) for stage in profile["stages"]) > 0
    for stage in profile["stages"]:
        parts = [
            stage[name] for name in ["reading", "computing", "exchanging", "waiting", "writing"]
        ]
        lengths = [end - start for start, end in zip(stage["start"], stage["end"])]
        assert list(map(sum, zip(*parts))) == pytest.approx(lengths, abs=1e-5)
    assert "This run was limited by" in keyfold("report", "p.json").stdout


def test_a_failed_run_has_a_profile(keyfold):
    keyfold.run_line("--profile p.json range 9 then map 'x = 1 // (id - 8)'", ranks=2, status=1)
    assert re.match(r"This run failed.*\nIts message: .*zero", keyfold("report", "p.json").stdout)


def test_profile_is_valid_json_for_any_path(keyfold, tmp_path):
    name = os.fsdecode(b"caf\xe9") + "é" * 120 + ".csv"
    (tmp_path / "goals.csv").rename(tmp_path / name)
    keyfold("--profile", "p.json", "read", name, stdout=subprocess.DEVNULL)
    assert "caf?é" in json.loads((tmp_path / "p.json").read_text())["command"]


def test_a_profile_replaces_only_a_profile(keyfold, tmp_path):
    for count in (3, 4):
        keyfold("--profile", "p.json", "range", count)
    assert load_stages(tmp_path)[0]["rows_in"] == [4]
    result = keyfold.run_line("--profile goals.csv range 1", status=1)
    assert "another kind of file" in result.stderr
    assert (tmp_path / "goals.csv").read_text().startswith("player")
