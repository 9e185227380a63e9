"""The manual's pages on C: their examples run, and they name the interface as it is."""

import re
import subprocess

import pytest
from conftest import BUILD, ROOT

PAGES = {
    name: (ROOT / "docs" / name).read_text(encoding="utf-8")
    for name in ("first-job.md", "c-reference.md", "pyspark.md")
}
HEADERS = "".join(path.read_text() for path in (ROOT / "include/keyfold").glob("*.h"))
EXAMPLES = [
    pytest.param(page, source, output, id=f"{name}-{number}")
    for name, page in PAGES.items()
    for number, (source, output) in enumerate(
        re.findall(r"```c\n(.*?)```\n\n```output\n(.*?)```", page, re.DOTALL)
    )
]


def compile_example(source, program):
    cache = dict(re.findall(r"^(\w+):\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M))
    flags = ["-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include"]
    if cache.get("KEYFOLD_SANITIZE", "OFF") != "OFF":
        flags += ["-fsanitize=address,undefined", "-D_GNU_SOURCE", ROOT / "tests/sanitize/leaks.c"]
    libraries = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lkeyfold"]
    command = [cache["MPI_C_COMPILER"], *flags, source, "-o", program, *libraries]
    subprocess.run(["env", f"OMPI_CC={cache['CMAKE_C_COMPILER']}", *command], check=True)


@pytest.mark.parametrize(("page", "source", "output"), EXAMPLES)
def test_example_prints_the_documented_output(job, tmp_path, page, source, output):
    for name, text in re.findall(r"`([\w.]+)`:\n\n```csv\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(text)
    (tmp_path / "example.c").write_text(source)
    compile_example(tmp_path / "example.c", tmp_path / "example")
    assert job(tmp_path / "example")(ranks=2).stdout == output


def test_every_example_is_run():
    assert len(EXAMPLES) == sum(page.count("```c\n") for page in PAGES.values()) > 0


def find_names(text):
    return set(re.findall(r"\b(?:kf|KF)_\w+", text))


@pytest.mark.parametrize("name", PAGES)
def test_documented_names_exist(name):
    assert find_names(PAGES[name]) - find_names(HEADERS) == set()


def test_the_reference_names_every_public_function():
    declared = set(re.findall(r"^(?!typedef|static)\w[^(\n]*\b(kf_\w+)\(", HEADERS, re.M))
    assert "kf_map_with" in declared
    assert declared - find_names(PAGES["c-reference.md"]) == set()
