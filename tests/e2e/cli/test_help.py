"""The manual, the man page and the completion must agree with the help, and so with the steps."""

import re
import shlex
import shutil
import subprocess

import pytest
from conftest import BUILD, ROOT, Program

CLI = ROOT / "src" / "cli"


def find_options(text):
    return set(re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE))


@pytest.fixture(scope="module")
def help_texts():
    """The help of every step, and under "" the overview."""
    keyfold = Program(BUILD / "keyfold", ROOT)
    overview = keyfold("--help").stdout
    steps = re.findall(r"^  ([a-z][a-z-]*)", overview, re.MULTILINE)
    assert {"read", "take-ordered", "help"} < set(steps)
    return {"": overview} | {step: keyfold("help", step).stdout for step in steps}


def test_help_fits_a_terminal(help_texts):
    lines = [
        line for text in help_texts.values() for line in text.split("Example:")[0].splitlines()
    ]
    assert [line for line in lines if len(line) > 80] == []


def test_help_invocations(keyfold, help_texts):
    assert keyfold("help").stdout == keyfold("-h").stdout == help_texts[""]
    assert keyfold.run_line("range 3 then join --help").stdout == help_texts["join"]
    assert keyfold("--help", ranks=2).stdout == help_texts[""]
    assert re.fullmatch(r"keyfold \d+\.\d+\.\d+\n", keyfold("--version", ranks=2).stdout)


def test_every_example_runs(keyfold, help_texts, tmp_path):
    shutil.copytree(ROOT / "docs" / "examples", tmp_path, dirs_exist_ok=True)
    keyfold.run_line("--profile profile.json range 3 then count")
    for step, text in help_texts.items():
        if step:
            arguments = shlex.split(text.split("Example:")[1])
            assert step in arguments
            assert keyfold(*arguments[1:]).stderr == ""


def test_man_page_has_each_step_with_its_options(keyfold, help_texts):
    page = keyfold("help", "--man").stdout.replace("\\-", "-").split(".SH OPTIONS")[1]
    page = page.split(".SH EXIT")[0]
    parts = ["", *re.split(r"^\.TP\n\\fB([a-z][a-z-]*)", page, flags=re.MULTILINE)]
    pattern = re.compile(r"^\\fB(--[a-z-]+)", re.MULTILINE)
    found = {step: set(pattern.findall(text)) for step, text in zip(parts[::2], parts[1::2])}
    assert found == {step: find_options(text) for step, text in help_texts.items()}


def test_manual_has_each_step_and_option(help_texts):
    manual = (ROOT / "docs" / "command.md").read_text()
    first_cells = " ".join(re.findall(r"^\| (`.*?) \| ", manual, re.MULTILINE))
    options = set().union(*map(find_options, help_texts.values()))
    assert set(re.findall(r"--[a-z-]+", first_cells)) == options
    assert set(help_texts) - set(re.findall(r"`([a-z][a-z-]*)[ `]", first_cells)) == {""}


def get_completions(directory, arguments):
    script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _keyfold "$1"
                for word in "${COMPREPLY[@]}"; do echo "$word"; done"""
    command = ["bash", "-c", script, "bash", CLI / "keyfold.bash", BUILD / "keyfold", *arguments]
    return set(subprocess.check_output(command, cwd=directory, text=True).splitlines())


def test_completion_offers_each_step_and_option(help_texts, tmp_path):
    assert get_completions(tmp_path, [""]) == set(help_texts) - {""}
    for step, text in help_texts.items():
        assert get_completions(tmp_path, [step, "--"] if step else ["--"]) == find_options(text)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("--memory 1G --quiet ra", {"range"}),
        ("read d", {"data file.csv"}),
        ("--script d", {"data file.csv"}),
        ("read x --no-header th", {"then"}),
        ("read x then sort", {"sort-by", "sort-by-key"}),
        ("read x then keys ''", {"then"}),
        ("read x then limit ''", set()),
        ("read x then join y --how ''", {"inner", "left", "right", "full", "semi", "anti"}),
        ("read x --format = t", {"tsv", "text"}),
        ("read x then as days then join d", {"days", "data file.csv"}),
        ("read x then as '$(echo hi)' then from ''", {"$(echo hi)"}),
        ("help cog", {"cogroup"}),
    ],
)
def test_completion_candidates(tmp_path, line, expected):
    (tmp_path / "data file.csv").touch()
    assert get_completions(tmp_path, shlex.split(line)) == expected
