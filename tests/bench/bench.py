"""Generates a job's inputs, times each engine as a separate process, and verifies the results."""

from __future__ import annotations

import os
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import h5py
import inputs
import numpy as np
import polars as pl
import verify_results
from baselines import can_run, get_reference_baseline
from extended_workloads import WORKLOADS
from workloads import CORES

Command = list[str]
ENVIRONMENT = os.environ | {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "POLARS_MAX_THREADS": str(CORES),
    "POLARS_THP": "1",
    "PYSPARK_PYTHON": sys.executable,
    "SPARK_LOCAL_IP": "127.0.0.1",
}
BASELINES_SCRIPT = Path(__file__).resolve().with_name("baselines.py")


class BenchmarkError(Exception):
    """A process failed, or a result is wrong."""


def run_command(command: Command, directory: Path) -> tuple[float, str]:
    """Returns the elapsed seconds and the standard output of `command`."""
    start = time.perf_counter()
    process = subprocess.run(
        ["timeout", "1800", *command],
        cwd=directory,
        env=ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if process.returncode:
        raise BenchmarkError(f"{shlex.join(command)} failed: {process.stderr[-600:].strip()}")
    return time.perf_counter() - start, process.stdout


def recreate_directory(directory: Path) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)


def warm_page_cache(path: Path) -> None:
    """Brings a file or a directory into the page cache."""
    for file in path.iterdir() if path.is_dir() else [path]:
        with file.open("rb", buffering=0) as stream:
            while stream.read(1 << 20):
                pass


@dataclass
class Bench:
    """Settings and state shared by all jobs of one invocation."""

    keyfold: Path
    data: Path
    output: Path
    scale: float
    seed: int
    runs: int
    baselines: Sequence[str]
    converted: set[Path] = field(default_factory=set)

    def make_command(
        self, program: str, *arguments: str, ranks: int = CORES, wrapper: str = ""
    ) -> Command:
        """If `ranks` is 0, omits mpirun. `wrapper` is a command that runs each rank."""
        path = self.keyfold if program == "keyfold" else self.keyfold.parent / program
        launcher = ["mpirun", "-n", str(ranks)] if ranks else []
        return [*launcher, *shlex.split(wrapper), str(path), *arguments]

    def convert_input(self, name: str, directory: Path) -> None:
        """Converts input `name` to keyfold's native layout, untimed, as for the baselines."""
        generic, native = directory / f"{name}.plain.h5", directory / f"{name}.keyfold.h5"
        if native in self.converted:
            return
        self.converted.add(native)
        run_command(
            self.make_command(
                "keyfold", "read", str(generic), "then", "write", str(native), "--overwrite"
            ),
            directory,
        )
        with h5py.File(generic) as before, h5py.File(native) as after:
            last = list(before)[-1]
            np.testing.assert_array_equal(
                after[last], before[last], "converting reordered the rows"
            )

    def remove_outputs(self) -> None:
        shutil.rmtree(self.output, ignore_errors=True)
        for path in self.converted:
            path.unlink(missing_ok=True)


class Trial:
    """One workload at one size. Each engine writes into a directory named after it."""

    def __init__(self, bench: Bench, job: str, size: float = 1, output: Path | None = None):
        self.bench, self.job, self.workload = bench, job, WORKLOADS[job]
        scale = round(bench.scale * size, 9)
        self.directory = bench.data / f"scale{scale}-seed{bench.seed}"
        self.output = output or bench.output
        self.commands: dict[str, Command] = {}
        self.keyfold_variants: list[str] = []
        self.directory.mkdir(parents=True, exist_ok=True)
        recreate_directory(self.output)
        for name in self.workload.inputs:
            inputs.ensure_input(name, self.directory, scale, bench.seed)
            if "." not in name:
                bench.convert_input(name, self.directory)
            for suffix in [""] if "." in name else [".parquet", ".arrow", ".keyfold.h5"]:
                warm_page_cache(self.directory / f"{name}{suffix}")
        os.sync()

    def get_result_path(self, name: str) -> Path:
        return (
            self.output
            / name
            / f"result{self.workload.output if name in self.keyfold_variants else ''}"
        )

    def add_keyfold(
        self,
        name: str = "keyfold",
        options: Sequence[str] = (),
        ranks: int = CORES,
        wrapper: str = "",
        variant: str = "",
    ) -> None:
        self.keyfold_variants.append(name)
        workload = self.workload
        paths = [path if "." in path else f"{path}.keyfold.h5" for path in workload.inputs]
        line = workload.keyfold + (" then write {output}" if workload.program == "keyfold" else "")
        arguments = shlex.split(
            line.format(
                *paths, output=shlex.quote(str(self.get_result_path(name))), variant=variant
            )
        )
        self.commands[name] = self.bench.make_command(
            workload.program, *options, *arguments, ranks=ranks, wrapper=wrapper
        )

    def make_baseline_command(self, baseline: str, name: str, *limit: str) -> Command:
        return [
            sys.executable,
            str(BASELINES_SCRIPT),
            baseline,
            self.job,
            str(self.get_result_path(name)),
            *limit,
        ]

    def add_baselines(self, baselines: Sequence[str]) -> None:
        for baseline in baselines:
            if can_run(baseline, self.job):
                self.commands[baseline] = self.make_baseline_command(baseline, baseline)

    def run_once(self, name: str, command: Command) -> tuple[float, str]:
        recreate_directory(self.output / name)
        return run_command(command, self.directory)

    def measure_times(self, use_printed_time: bool = False) -> dict[str, float]:
        """Returns the median seconds per engine, from interleaved runs."""
        seconds: dict[str, list[float]] = {name: [] for name in self.commands}
        if list(self.commands) == self.keyfold_variants:  # Warm up, so that no variant runs cold.
            self.run_once(self.keyfold_variants[0], self.commands[self.keyfold_variants[0]])
        for _ in range(self.bench.runs):
            for name, command in self.commands.items():
                elapsed, stdout = self.run_once(name, command)
                seconds[name].append(float(stdout) if use_printed_time else elapsed)
        return {name: statistics.median(times) for name, times in seconds.items()}

    def load_keyfold_result(self, result: Path, reference: pl.DataFrame) -> pl.DataFrame:
        if result.suffix == ".csv":
            return verify_results.load_text(result, reference)
        if result.suffix == ".parquet":
            return verify_results.load_frame(result)
        if (numbers := verify_results.load_numbers(result, reference)) is not None:
            return numbers
        text = result.with_suffix(verify_results.choose_text_suffix(reference))
        run_command(
            self.bench.make_command("keyfold", "read", str(result), "then", "write", str(text)),
            self.directory,
        )
        actual = verify_results.load_text(text, reference)
        verify_results.check_stored(actual, result)
        return actual

    def check_results(self) -> None:
        """Verifies the baselines too: a ratio is valid only if the results are equal."""
        reference_engine = get_reference_baseline(self.workload)
        if reference_engine not in self.commands:
            self.run_once(
                reference_engine, self.make_baseline_command(reference_engine, reference_engine)
            )
        reference = verify_results.load_frame(self.get_result_path(reference_engine))
        for name in [name for name in self.commands if name not in (reference_engine, "pyspark")]:
            result = self.get_result_path(name)
            try:
                actual = (
                    self.load_keyfold_result(result, reference)
                    if name in self.keyfold_variants
                    else verify_results.load_frame(result)
                )
                verify_results.check_records(actual, reference, self.workload.tolerance)
                if name in self.keyfold_variants:
                    verify_results.check_order(actual, self.workload, self.directory)
            except AssertionError as error:
                raise BenchmarkError(f"the result of {name} is wrong: {error}") from error
            shutil.rmtree(result.parent)
        shutil.rmtree(self.output)

    def time_and_check(self) -> dict[str, float]:
        seconds = self.measure_times()
        self.check_results()
        return seconds
