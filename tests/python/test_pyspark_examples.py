"""PySpark's own docstrings and example programs. KEYFOLD_PYSPARK names its package directory."""

import itertools
import os
import random
import re
from pathlib import Path

import pytest

PYSPARK = Path(os.environ.get("KEYFOLD_PYSPARK", ""))

pytestmark = pytest.mark.skipif(not PYSPARK.name, reason="KEYFOLD_PYSPARK is not set")


def run_example(submitter, name, input_text, *arguments):
    if input_text:
        (submitter.directory / "input.txt").write_text(input_text)
        arguments = ("input.txt", *arguments)
    return submitter.run(PYSPARK / f"examples/src/main/python/{name}.py", *arguments).stdout


def parse_floats(text):
    return [float(number) for number in re.findall(r"-?\d+\.\d*(?:e[-+]\d+)?", text)]


def test_docstrings_pass(submitter):
    submitter.run(Path(__file__).with_name("run_docstrings.py"), PYSPARK)


def test_wordcount(submitter):
    output = run_example(submitter, "wordcount", "a b\nb c b\n")
    assert sorted(output.splitlines()) == ["a: 1", "b: 3", "c: 1"]


def test_sort(submitter):
    assert run_example(submitter, "sort", "10 -2\n7\n") == "-2\n7\n10\n"


def test_pagerank(submitter):
    output = run_example(submitter, "pagerank", "1 2\n1 3\n2 1\n3 1\n", 2)
    assert sorted(parse_floats(output)) == pytest.approx([0.93625, 0.93625, 1.1275])


def test_kmeans(submitter):
    output = run_example(submitter, "kmeans", "0 0\n0 1\n9 9\n9 10\n", 2, 0.001)
    assert sorted(parse_floats(output)) == [0, 0.5, 9, 9.5]


def test_pi(submitter):
    assert parse_floats(run_example(submitter, "pi", "", 3)) == [pytest.approx(3.14, abs=0.05)]


def test_transitive_closure(submitter):
    """The example's graph comes from a fixed seed."""
    generator, paths = random.Random(42), set()
    while len(paths) < 200:
        source, target = generator.randrange(100), generator.randrange(100)
        paths |= {(source, target)} if source != target else set()
    for middle, source, target in itertools.product(range(100), repeat=3):
        if (source, middle) in paths and (middle, target) in paths:
            paths.add((source, target))
    assert run_example(submitter, "transitive_closure", "") == f"TC has {len(paths)} edges\n"


def test_als(submitter):
    errors = parse_floats(run_example(submitter, "als", "", 20, 30, 3, 3, 2))
    assert len(errors) == 3
    assert errors[2] < errors[0]


def test_logistic_regression(submitter):
    points = "".join(f"{label} " + " ".join([str(label)] * 10) + "\n" for label in (1, -1) * 4)
    output = run_example(submitter, "logistic_regression", points, 5)
    initial, final = map(parse_floats, output.split("Final w"))
    assert sum(final) > max(sum(initial), 0)
