"""keyfold-submit as a command, and the suites that run inside it."""

import os
import signal
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SUITES = Path(__file__).with_name("suites")
PREAMBLE = "import os, sys, time\nfrom pyspark import SparkContext\nsc = SparkContext()\n"


def write_script(submitter, body):
    (submitter.directory / "script.py").write_text(PREAMBLE + textwrap.dedent(body))
    return "script.py"


@pytest.mark.parametrize("suite", ["pipelines", "semantics", "files", "spilling"])
def test_suite_passes(submitter, suite):
    env = {"KEYFOLD_MEMORY": "2M"} if suite == "spilling" else {}
    path = SUITES / f"check_{suite}.py"
    submitter.run(SUITES / "main.py", path, "--basetemp", submitter.directory / "tmp", env=env)


def test_lesson_prints_what_pyspark_prints(submitter):
    assert submitter.run(ROOT / "jobs/pair_rdd_tour.py").stdout.splitlines() == [
        "[('Sam', 23), ('Mary', 34), ('Peter', 25)]",
        "[('Sam', '23'), ('Mary', '34'), ('Peter', '25')]",
        "[('Messi', 47), ('Neymar', 22), ('Ronaldo', 34)]",
        "[(47, 'Messi'), (34, 'Ronaldo'), (22, 'Neymar')]",
        "FR ['CDG']",
        "UK ['LHR']",
        "US ['JFK', 'SFO']",
        "[('Messi', (34, 100)), ('Neymar', (24, 120)), ('Ronaldo', (32, 80))]",
    ]


def test_runs_script_once_and_tasks_on_all_ranks(submitter):
    script = write_script(
        submitter,
        """
        print(sys.argv, sc.appName, sc.getConf().get("a"))
        print(sc.range(30).map(lambda _: os.getpid()).distinct().count())
        sys.exit(7)
        """,
    )
    result = submitter.run("--name=N", "--conf", "a=b", script, "--", "--name", expected_status=7)
    assert result.stdout == f"['script.py', '--', '--name'] N b\n{submitter.rank_count}\n"


def test_uses_classes_and_modules_of_script(submitter):
    (submitter.directory / "sibling.py").write_text("def double(x):\n    return 2 * x\n")
    script = write_script(
        submitter,
        """
        import dataclasses, enum, sibling
        Color = enum.Enum("Color", "RED BLUE")
        @dataclasses.dataclass(frozen=True, order=True)
        class Key:
            number: int
            def scale(self):
                return self.number * factor
        factor = 1
        keys = sc.parallelize([Key(2), Key(1), Key(2)]).map(lambda key: (key, Color.RED))
        groups = keys.groupByKey().mapValues(list).sortByKey().collect()
        print(groups == [(Key(1), [Color.RED]), (Key(2), [Color.RED] * 2)])
        factor = 5
        print(sc.range(3).map(Key).map(Key.scale).map(sibling.double).collect())
        factor = 7
        print(Key(1).scale())
        """,
    )
    assert submitter.run(script).stdout == "True\n[0, 10, 20]\n7\n"


def test_prints_uncaught_exception_once(submitter):
    script = write_script(submitter, "sc.range(9).map(lambda x: {}[x]).count()")
    stderr = submitter.run(script, expected_status=1).stderr
    assert stderr.count("KeyError: 0") == 1
    assert 'script.py", line 4, in <lambda>' in stderr
    assert "keyfold/spark" not in stderr


def test_reports_invalid_invocation_once(submitter):
    assert submitter.run("missing.py", expected_status=2).stderr.count("is not a file") == 1
    script = write_script(submitter, "")
    result = submitter.run(script, expected_status=2, env={"KEYFOLD_MEMORY": "much"})
    assert result.stderr.count("KEYFOLD_MEMORY") == 1


def test_interrupt_stops_all_ranks(submitter):
    script = write_script(
        submitter,
        "sc.range(3).foreach(lambda _: (os.write(1, b'%d\\n' % os.getpid()), time.sleep(600)))",
    )
    with submitter.start(script) as process:
        try:
            rank_process_ids = [int(process.stdout.readline()) for _ in range(submitter.rank_count)]
            os.kill(min(rank_process_ids), signal.SIGINT)
            process.communicate(timeout=60)
        finally:
            process.terminate()
    assert process.returncode == 128 + signal.SIGINT
