"""The suites: which jobs each has, what is measured of them, and the targets."""

from __future__ import annotations

import shlex
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import extended_workloads
from bench import Bench, BenchmarkError, Command, Trial, run_command
from feature_workloads import FEATURES
from results import Metric, Row
from workloads import CORES, HEADLINE

MIB = 1 << 20
IDLE = "tests/bench.idle"
# Settings that make Open MPI start quickly on one host. keyfold must detect this case itself.
TUNED = "env OMPI_MCA_pml=ob1 OMPI_MCA_ess_singleton_isolated=1"
SHORT_RUNS = 7  # A job of milliseconds is run this many times more often.


@dataclass(frozen=True)
class Suite:
    title: str
    jobs: Iterable[str]
    measure: Callable[[Bench, str], Row]
    min_ratio: float | None = None  # For the first metric of each row.
    min_mean_ratio: float | None = None
    min_ratio_by_job: dict[str, float] = field(default_factory=dict)


def compare_with_baselines(trial: Trial, baselines: Sequence[str]) -> Row:
    trial.add_baselines(baselines)
    if not trial.commands:
        raise BenchmarkError(f"none of {', '.join(baselines)} runs this job")
    trial.add_keyfold()
    seconds = trial.time_and_check()
    fastest = min(value for name, value in seconds.items() if name != "keyfold")
    return Row(
        trial.job, seconds, [Metric("fastest baseline / keyfold", fastest / seconds["keyfold"])]
    )


def measure_speedup(bench: Bench, job: str) -> Row:
    return compare_with_baselines(Trial(bench, job), bench.baselines)


def measure_spark_speedup(bench: Bench, job: str) -> Row:
    return compare_with_baselines(Trial(bench, job, size=0.3), ["pyspark"])


def measure_disk_output(bench: Bench, job: str) -> Row:
    return compare_with_baselines(Trial(bench, job, output=bench.data / "output"), bench.baselines)


def measure_udf_overhead(bench: Bench, job: str) -> Row:
    """The program times its own action, since start-up would hide the difference."""
    trial = Trial(bench, job)
    for variant in ("built-in", "batch", "record"):
        trial.add_keyfold(variant, variant=variant)
    seconds = trial.measure_times(use_printed_time=True)
    trial.check_results()
    metrics = [
        Metric(f"{variant} / built-in", seconds[variant] / seconds["built-in"], maximum=limit)
        for variant, limit in (("batch", 1.2), ("record", 2))
    ]
    return Row(job, seconds, metrics)


def time_short_commands(bench: Bench, commands: dict[str, Command]) -> dict[str, float]:
    rounds = [
        {name: run_command(command, bench.data)[0] for name, command in commands.items()}
        for _ in range(SHORT_RUNS * bench.runs)
    ]
    return {name: statistics.median(times[name] for times in rounds) for name in commands}


def measure_rank_scaling(bench: Bench, job: str) -> Row:
    trial = Trial(bench, job)
    counts = {"1 rank": 1, "2 ranks": 2}
    for name, ranks in counts.items():
        trial.add_keyfold(name, ranks=ranks)
    empty_job = ("range", "1", "then", "count")
    start_up_seconds = time_short_commands(
        bench,
        {
            name: bench.make_command("keyfold", *empty_job, ranks=ranks)
            for name, ranks in counts.items()
        },
    )
    seconds = {
        name: value - start_up_seconds[name] for name, value in trial.time_and_check().items()
    }
    if min(seconds.values()) <= 0:
        raise BenchmarkError("the job is too short to tell from start-up; raise --scale")
    return Row(job, seconds, [Metric("speed-up", seconds["1 rank"] / seconds["2 ranks"])])


def measure_input_scaling(bench: Bench, job: str) -> Row:
    seconds: dict[str, float] = {}
    for name, size in (("a tenth", 0.1), ("all", 1)):
        trial = Trial(bench, job, size)
        trial.add_keyfold(name)
        # The headline verifies this job at full size; verification is far slower than the job.
        seconds |= trial.measure_times() if size == 1 else trial.time_and_check()
    return Row(
        job, seconds, [Metric("all / a tenth", seconds["all"] / seconds["a tenth"], maximum=12)]
    )


def measure_start_up(bench: Bench, job: str) -> Row:
    ranks = CORES if job == "lesson-mpirun" else 0
    goals = bench.data / "goals.csv"
    goals.write_text("player,goals\nMessi,23\nRonaldo,34\nNeymar,22\nMessi,24\n")
    steps = f"read {goals.name} then reduce-by-key sum then sort-by-key".split()
    lesson = bench.make_command("keyfold", *steps, ranks=ranks)
    if run_command(lesson, bench.data)[1].split() != [
        "player,goals",
        "Messi,47",
        "Neymar,22",
        "Ronaldo,34",
    ]:
        raise BenchmarkError("the result of keyfold is wrong")
    idle = [*TUNED.split(), *bench.make_command(IDLE, ranks=ranks)]
    seconds = time_short_commands(bench, {"idle MPI": idle, "keyfold": ["env", *lesson]})
    extra = 1000 * (seconds["keyfold"] - seconds["idle MPI"])
    return Row(job, seconds, [Metric("keyfold - idle", extra, " ms", maximum=25)])


def measure_spilling(bench: Bench, job: str) -> Row:
    """84M rows of 16 bytes are ten times two budgets of 64 MiB."""
    trial = Trial(bench, job, size=1.4)
    budget = max(MIB, int(64 * MIB * bench.scale))
    scratch, peaks = bench.data / "scratch", trial.output / "peaks"
    scratch.mkdir(exist_ok=True)
    peak_recorder = f"time --append --format %M --output {shlex.quote(str(peaks))}"

    def read_peak_mib() -> float:
        peak = max(map(int, peaks.read_text().split())) / 1024
        peaks.unlink()
        return peak

    run_command([*TUNED.split(), *bench.make_command(IDLE, wrapper=peak_recorder)], bench.data)
    idle = read_peak_mib()
    trial.add_keyfold("in memory")
    trial.add_keyfold(
        "spilling", [f"--memory={budget}", f"--scratch={scratch}"], wrapper=peak_recorder
    )
    seconds = trial.measure_times()
    metrics = [
        Metric("spilling / in memory", seconds["spilling"] / seconds["in memory"], maximum=2),
        Metric("peak - idle - budget", read_peak_mib() - idle - budget / MIB, " MiB", maximum=64),
    ]
    limited = trial.make_baseline_command("duckdb", "limited", str(CORES * budget), str(scratch))
    note = ""
    try:
        times = [trial.run_once("limited", limited)[0] for _ in range(bench.runs)]
        seconds["duckdb"] = statistics.median(times)
        metrics.append(
            Metric("duckdb / spilling", seconds["duckdb"] / seconds["spilling"], minimum=1)
        )
    except BenchmarkError as failure:
        if "Out of Memory" not in str(failure):
            raise
        note = "DuckDB runs out of memory"
    del trial.commands["in memory"]  # Other suites check that result.
    trial.check_results()
    return Row(job, seconds, metrics, note)


SUITES = {
    "headline": Suite(
        "Ten whole jobs",
        HEADLINE,
        measure_speedup,
        2.5,
        4,
        {"reduce-int": 3.2, "sort-int": 3.2, "group": 4},
    ),
    "keys": Suite("Other keys", extended_workloads.KEYS, measure_speedup, 1.5),
    "operators": Suite("Other operators", extended_workloads.OPERATORS, measure_speedup, 1.5, 2.5),
    "db-benchmark": Suite(
        "The questions of db-benchmark", extended_workloads.QUESTIONS, measure_speedup, 1.5, 2.5
    ),
    "files": Suite("Other files", extended_workloads.FILES, measure_speedup, 1),
    "features": Suite(
        "Windows, times and formats",
        FEATURES,
        measure_speedup,
        2,
        min_ratio_by_job={job: 1.5 for job in FEATURES if job.startswith(("jsonl", "parquet"))},
    ),
    "functions": Suite("Users' C functions", extended_workloads.FUNCTIONS, measure_udf_overhead),
    "graphs": Suite("Graphs", extended_workloads.GRAPHS, measure_speedup, 3),
    "ranks": Suite(
        "One rank to two, start-up aside",
        ["wordcount", "reduce-csv", "reduce-int", "reduce-string", "pipeline"],
        measure_rank_scaling,
        1.6,
    ),
    "growth": Suite(
        "Ten times the input",
        ["reduce-int", "reduce-string", "group", "sort-int", "join"],
        measure_input_scaling,
    ),
    "start-up": Suite("Start-up", ["lesson-alone", "lesson-mpirun"], measure_start_up),
    "memory": Suite("Ten times the memory budget", extended_workloads.SPILLING, measure_spilling),
    "disk": Suite("Writing to a disk, where only keyfold syncs", ["sort-int"], measure_disk_output),
    "spark": Suite(
        "PySpark's RDDs, on 0.3 of the input", HEADLINE, measure_spark_speedup, None, 50
    ),
}
GROUPS = {
    "wide": [name for name in SUITES if name not in ("headline", "memory", "disk", "spark")],
    "all": list(SUITES),
}
