"""What `keyfold report` concludes, and how it handles untrusted files."""

import json
import resource
import signal

import pytest
from profiles import make_hostile_profile, make_profile, make_timed_profile, save_profiles


@pytest.fixture
def summary(keyfold, tmp_path):
    def run(*profiles, options=()):
        text = keyfold("report", *save_profiles(tmp_path, *profiles), *options).stdout
        return "\n".join(" ".join(line.split()) for line in text.splitlines())

    return run


SKEWED = {"computing": [8, 1, 1, 2], "waiting": [0, 7, 7, 6]}
RUNS = {
    "reading": (
        make_profile(2, {"reading": 1, "computing": 2}, {"reading": 6, "writing": 1}),
        ["limited by reading: 70% of its time, most of all in stage 2", "time 10.0 s"],
    ),
    "hot key": (
        make_profile(4, SKEWED | {"rows_in": [700, 100, 100, 100]}),
        ["limited by waiting", "rank 0, which worked 2.7× as long as the mean, with 2.8× the rows"],
    ),
    "slow rank": (make_profile(4, SKEWED | {"rows_in": 100}), ["no great share of the rows"]),
    "even waiting": (
        make_profile(2, {"computing": 1, "waiting": 3}),
        ["even work and still waited"],
    ),
    "spills": (
        make_profile(2, {"writing": 90, "spilled_bytes": 3 << 29, "rows_in": 1_250_000}),
        ["spilled 3.00 GiB to scratch", "1 1 min 30 s 2.50M 0 - 3.00 GiB 0 B 1.00× step 1"],
    ),
    "few cores": (make_timed_profile(4, 1, cores=2), ["4 ranks shared 2 cores on node1"]),
    "no stages": (make_profile(1, seconds=0.5), ["limited by work outside the stages: 100%"]),
    "failed": (
        make_timed_profile(1, 2, status="failed", error="disk full"),
        ["failed after 2", "disk full"],
    ),
    "stopped": (make_timed_profile(1, 2, status="stopped"), ["was stopped after 2.00 s"]),
    "long loop": (
        make_profile(1, *[{"computing": 1}] * 1001),
        ["\n997–1000 4.00 s", "\n1001 1.00 s"],
    ),
}
STUDIES = {
    "strong": (
        [make_timed_profile(4, 4), make_timed_profile(1, 8), make_timed_profile(2, 5)],
        ["Strong scaling from 1 to 4 ranks: a speed-up of 2.00×, and an efficiency of 50%."],
    ),
    "weak": (
        [make_timed_profile(2, 4, rows=2000), make_timed_profile(8, 5, rows=8000)],
        [
            "Weak scaling from 2 to 8 ranks: a scaled speed-up of 3.20×, and an efficiency of 80%.",
            "slowest scaled speed-up efficiency",
        ],
    ),
    "medians": (
        [
            make_timed_profile(1, 9),
            make_timed_profile(1, 30),
            make_timed_profile(1, 8),
            make_timed_profile(2, 4),
            make_timed_profile(2, 6),
        ],
        [
            "1 1 3 1.00k 9.00 s 8.00 s 30.0 s 1.00× 100%",
            "2 1 2 1.00k 5.00 s 4.00 s 6.00 s 1.80× 90%",
        ],
    ),
    "one size": (
        [make_timed_profile(2, 3), make_timed_profile(2, 1), make_timed_profile(2, 2)],
        ["3 runs on 2 ranks: the median is 2.00 s, the fastest 1.00 s and the slowest 3.00 s."],
    ),
    "loss": (
        [
            make_timed_profile(1, 8),
            make_profile(2, {"computing": 4, "exchanging": 1, "rows_in": 500}),
        ],
        ["largest loss against the ideal is in exchanging"],
    ),
    "few cores": (
        [make_timed_profile(ranks, 8 / min(ranks, 2), cores=2) for ranks in (1, 2, 4)],
        ["from 1 to 2 ranks: a speed-up of 2.00×", "* marks more ranks than cores", "\n4* 1 1"],
    ),
    "failed point": (
        [
            make_timed_profile(1, 8),
            make_timed_profile(2, 4),
            make_timed_profile(4, 0.1, status="failed"),
        ],
        ["from 1 to 2 ranks", "run2.json, on 4 ranks, did not finish"],
    ),
    "all failed": (
        [make_timed_profile(1, 1, status="failed")] * 2,
        ["None of these 2 runs finished."],
    ),
    "other inputs": (
        [make_timed_profile(1, 8), make_timed_profile(2, 1, rows=100)],
        ["may not be comparable"],
    ),
}


@pytest.mark.parametrize("case", RUNS)
def test_summary_of_one_run(summary, case):
    run, phrases = RUNS[case]
    text = summary(run)
    assert [phrase for phrase in phrases if phrase not in text] == [], text


@pytest.mark.parametrize("case", STUDIES)
def test_summary_of_several_runs(summary, case):
    runs, phrases = STUDIES[case]
    text = summary(*runs)
    assert [phrase for phrase in phrases if phrase not in text] == [], text
    assert ("comparable" in text) == (case == "other inputs")


def test_scaling_option_selects_the_study_type(summary):
    text = summary(
        make_timed_profile(1, 4), make_timed_profile(2, 5), options=["--scaling", "weak"]
    )
    assert "Weak scaling from 1 to 2 ranks: a scaled speed-up of 1.60×" in text


def make_word_count_profile(ranks, seconds, **members):
    """The combiner passes on every distinct word from every rank."""
    source = {"name": "read a.txt [line] > split > shuffle", "rows_in": 1000 // ranks}
    return make_profile(ranks, source | {"computing": seconds}, {"rows_in": 5000}, **members)


@pytest.mark.parametrize("members", [{}, {"source_rows": 1000}])
def test_study_counts_rows_at_the_source(summary, members):
    runs = [make_word_count_profile(1, 7.9, **members), make_word_count_profile(2, 10, **members)]
    text = summary(*runs)
    assert "Strong scaling from 1 to 2 ranks: a speed-up of 0.79×" in text
    assert "comparable" not in text
    assert "\nrows 1.00k\n" in summary(runs[1])


@pytest.mark.parametrize(
    ("steps", "ranks", "expected"),
    [
        ("read words.txt then split line then map n=1 then reduce-by-key sum", 3, 50),
        ("range 7 then as few then range 100 then join few then checkpoint c.h5", 1, 107),
        ("read late.csv then filter x>0", 1, 200_001),  # restarts, as x is not an integer
    ],
)
def test_profile_records_source_rows(keyfold, tmp_path, steps, ranks, expected):
    (tmp_path / "words.txt").write_text("ash elm oak yew\n" * 50)
    (tmp_path / "late.csv").write_text("x\n" + "123\n" * 200_000 + "0.5\n")
    keyfold.run_line(f"--profile p.json {steps} then count", ranks=ranks)
    assert json.loads((tmp_path / "p.json").read_text())["source_rows"] == expected


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("keyfold range 9 then count", "keyfold range 9 then distinct then count", False),
        ("keyfold read a then reduce sum", "keyfold read a then reduce max", False),
        ("./pagerank a", "./word_count a", False),
        ("./pagerank a", "bin/pagerank b", True),
        (
            "keyfold --profile a.json read small.csv then map 'k = id % 1e3' then write a/",
            "keyfold --memory 1G read large.csv then map k=id%2000 then write b.h5",
            True,
        ),
    ],
)
def test_study_requires_one_pipeline(summary, first, second, is_same):
    runs = [make_timed_profile(1, 8, command=first), make_timed_profile(2, 4, command=second)]
    text = summary(*runs)
    assert ("a speed-up of 2.00×" in text) == is_same
    assert ("run0.json and run1.json ran different pipelines" in text) != is_same
    assert ("give --scaling strong" in text) != is_same
    assert "a speed-up of 2.00×" in summary(*runs, options=["--scaling", "strong"])


def test_error_keeps_its_lines(summary):
    text = summary(make_timed_profile(1, 1, status="failed", error="bad expression\n  x +\n     ^"))
    assert "Its message: bad expression\nx +\n^\n" in text


@pytest.mark.parametrize(
    ("options", "env"),
    [
        ("--profile p.json range 3 then cuont", {}),
        ("--memory lots --profile=p.json range 3", {}),
        ("range three", {"KEYFOLD_PROFILE": "p.json"}),
    ],
)
def test_usage_error_replaces_the_profile(keyfold, tmp_path, options, env):
    (tmp_path / "p.json").write_text(json.dumps(make_timed_profile(1, 1)))
    keyfold.run_line("--profile p.json report p.json --no-such-option", status=2, env=env)
    assert json.loads((tmp_path / "p.json").read_text())["status"] == "done"
    error = keyfold.run_line(options, status=2, env=env).stderr
    text = keyfold("report", "p.json").stdout
    assert text.startswith("This run failed")
    assert error.removeprefix("keyfold: ") in text


def test_control_characters_in_names_are_escaped(summary):
    text = summary(make_hostile_profile(2))
    assert text.count("</script><img") == 5
    assert "\x1b" not in text
    assert "\x9b" not in text


def with_metric(name, value):
    run = make_timed_profile(2, 1)
    run["stages"][0][name] = value
    return json.dumps(run)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "ends too early"),
        (json.dumps(make_timed_profile(2, 1))[:-20], "ends too early"),
        ("a,b\n1,2\n", "line 1 is not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[1]", "is not a profile"),
        ('{"keyfold_profile": 2}', "needs a newer keyfold"),
        ('{"keyfold_profile": 1}', "command"),
        (json.dumps(make_timed_profile(2, 1) | {"ranks": 2**40}), "do not add up"),
        (json.dumps(make_timed_profile(2, 1) | {"ranks": 0, "hosts": []}), "do not add up"),
        (json.dumps(make_timed_profile(2, 1, hosts=[{}])), "a host lacks"),
        (json.dumps(make_timed_profile(2, 0)), "its seconds"),
        (json.dumps(make_timed_profile(2, 1) | {"stages": 3}), "not a list"),
        (json.dumps(make_timed_profile(2, 1, source_rows=-1)), "its source_rows"),
        (with_metric("name", 3), '"name" of stage 1'),
        (with_metric("waiting", [1]), '"waiting" of stage 1'),
        (with_metric("rows_in", [1, "2"]), '"rows_in" of stage 1'),
        (with_metric("end", [1, -1]), '"end" of stage 1'),
        (with_metric("reading", [1e308, 1e308]), '"reading" of stage 1'),
    ],
    ids=lambda text: text[:20],
)
def test_rejects_a_corrupt_profile(keyfold, tmp_path, content, cause):
    (tmp_path / "bad.json").write_text(content)
    valid_files = save_profiles(tmp_path, make_timed_profile(1, 1))
    error = keyfold("report", *valid_files, "bad.json", "--output", "r.html", status=1).stderr
    assert "bad.json" in error
    assert cause in error
    assert not (tmp_path / "r.html").exists()


def test_unreadable_profile(keyfold):
    assert "gone.json: No such file" in keyfold("report", "gone.json", status=1).stderr
    assert "Is a directory" in keyfold("report", ".", status=1).stderr


def test_output_replaces_only_a_report(keyfold, tmp_path):
    first, second = save_profiles(tmp_path, make_timed_profile(1, 1), make_timed_profile(2, 1))
    assert keyfold("report", first, "--output", "r.html").stdout == ""
    keyfold("report", first, second, "--output", "r.html")
    assert "Strong scaling" in (tmp_path / "r.html").read_text()
    assert "another kind of file" in keyfold("report", "--output", first, second, status=1).stderr
    assert json.loads((tmp_path / first).read_text()) == make_timed_profile(1, 1)


def test_failed_write_leaves_no_file(keyfold, tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    names = save_profiles(tmp_path, make_timed_profile(1, 1))
    result = keyfold("report", *names, "--output", "r.html", status=1, preexec_fn=limit_file_size)
    assert "cannot write the report r.html: File too large" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == names
