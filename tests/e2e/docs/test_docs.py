"""Runs the `console` examples of the README and of docs/, and compares their output.

A command starts with `$ `. It continues while a line ends in a backslash, a quote is open, or a
here-document lasts. What follows is its standard output and error, where a line of `...` stands
for any lines. The examples of a page run sequentially, in a copy of docs/examples/.
"""

import os
import re
import shutil
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT, TEST_ENVIRONMENT

BLOCK = re.compile(r"^```console\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OVERSUBSCRIBED = {
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def is_complete(command):
    check = subprocess.run(["bash", "-n"], input=command, text=True, capture_output=True)
    return not command.endswith("\\\n") and not check.stderr


def parse_examples(text):
    """Yields each command with its expected output."""
    for block in BLOCK.findall(text):
        lines = block.splitlines(keepends=True)
        while lines:
            assert lines[0].startswith("$ "), f"output without a command: {lines[0]}"
            command, output = lines.pop(0)[2:], ""
            while not is_complete(command):
                command += lines.pop(0).removeprefix("> ")
            while lines and not lines[0].startswith("$ "):
                output += lines.pop(0)
            yield command, output


def matches_output(expected, actual):
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else re.escape(line.rstrip()) + r" *\n"
        for line in expected.splitlines()
    )
    return re.fullmatch(pattern, actual) is not None


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.exists() and BLOCK.search(page.read_text())],
    ids=lambda page: page.name,
)
def test_console_examples_print_the_documented_output(page, tmp_path):
    shutil.copytree(ROOT / "docs" / "examples", tmp_path, dirs_exist_ok=True)
    (tmp_path / "build").symlink_to(BUILD)
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    path = os.pathsep.join([str(BUILD), os.path.dirname(sys.executable), os.environ["PATH"]])
    environment = TEST_ENVIRONMENT | OVERSUBSCRIBED | dict(os.environ) | {"PATH": path}
    mismatches = []
    for command, expected in parse_examples(page.read_text()):
        result = subprocess.run(
            ["timeout", "60", "bash", "-o", "pipefail", "-c", command],
            cwd=tmp_path,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        failed_unexpectedly = result.returncode != 0 and "keyfold: " not in expected
        if failed_unexpectedly or not matches_output(expected, result.stdout):
            mismatches.append(
                f"$ {command}{expected}but, with {result.returncode}:\n{result.stdout}"
            )
    assert not mismatches, "\n".join(mismatches)


def test_example_parser():
    page = "```console\n$ a \\\n  b\n1\n$ cat <<E\n$ x\nE\n$ c 'd\ne'\n2\n```\n```sh\n$ no\n```\n"
    assert list(parse_examples(page)) == [
        ("a \\\n  b\n", "1\n"),
        ("cat <<E\n$ x\nE\n", ""),
        ("c 'd\ne'\n", "2\n"),
    ]
    assert matches_output("a\n...\nd\n", "a\nb\nc\nd\n")
    assert not matches_output("a\n", "a\nb\n")
    assert not matches_output("a.\n", "ab\n")
