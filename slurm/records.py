"""Compares the records of two runs, in any order and in constant memory.

A fingerprint is the sum of the records' hashes. It uses Python's hash(), so fingerprints are
comparable only within one process.
"""

from __future__ import annotations

import json
import math
import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Steps that leave the records in an order which depends on the ranks.
SHUFFLES = {
    *("reduce-by-key", "group-by-key", "join", "cogroup", "subtract-by-key", "distinct"),
    *("intersection", "subtract", "partition-by", "repartition"),
}
ORDER_DEPENDENT = re.compile(
    r"^(limit|sample|zip-with-index|take-ordered)\b|\b(first|last|m.._by) *\("
    r"|^reduce(?:-by-key)? +(first|last) *$"
)
LISTS = re.compile(r"^(group-by-key|cogroup)\b")
INEXACT = re.compile(
    r"\b((sample_)?(variance|stdev)|corr) *\(|^reduce(-by-key)? +(sample_)?(variance|stdev) *$"
)
# A correlation's rounding error is relative to 1, however close to 0 its value is.
CORRELATION_TOLERANCE = 1e-14


class RecordsError(Exception):
    pass


def get_record_tolerance(arguments: list[str]) -> float:
    return CORRELATION_TOLERANCE if re.search(r"\bcorr *\(", " ".join(arguments)) else 0.0


def get_exemptions(arguments: list[str]) -> tuple[bool, str]:
    """How a pipeline's records may differ between rank counts: whether in the order of lists and
    the last bits of floats, and which step, if any, depends on a shuffle's output order."""
    is_approximate, order_dependent_step, shuffled = False, "", False
    for step in " ".join(arguments).split(" then "):
        if shuffled and (match := ORDER_DEPENDENT.search(step)):
            order_dependent_step = match[1] or match[2] or match[3]
        is_approximate = is_approximate or bool(
            INEXACT.search(step) or (shuffled and LISTS.search(step))
        )
        shuffled = shuffled or step.partition(" ")[0] in SHUFFLES or "--per-key" in step
    return is_approximate, order_dependent_step


@dataclass
class Fingerprint:
    count: int = 0
    hashes: int = 0
    # For each field, the sums of its floats and of their magnitudes, weighted by record hash.
    floats: dict[str, tuple[float, float]] = field(default_factory=dict)

    def add_approximate(self, line: bytes) -> None:
        """Adds a record, ignoring the order of its lists and rounding errors in its floats."""
        try:
            record = json.loads(line)
        except ValueError:
            record = None
        if not isinstance(record, dict):
            self.hashes += hash(line)
            return
        floats = {n: v for n, v in record.items() if isinstance(v, float) and math.isfinite(v)}
        exact_hash = hash(
            repr([(n, sort_nested_lists(v)) for n, v in record.items() if n not in floats])
        )
        self.hashes += exact_hash
        for name, value in floats.items():
            weighted = value * (1 + exact_hash % 1024) / 1024
            total, size = self.floats.get(name, (0.0, 0.0))
            self.floats[name] = total + weighted, size + abs(weighted)

    def matches(self, other: Fingerprint, record_tolerance: float) -> bool:
        """Each float may differ by `record_tolerance`, beyond its relative error."""
        if (self.count, self.hashes, set(self.floats)) != (
            other.count,
            other.hashes,
            set(other.floats),
        ):
            return False
        return all(
            math.isclose(
                total, other.floats[name][0], abs_tol=1e-10 * size + record_tolerance * self.count
            )
            for name, (total, size) in self.floats.items()
        )


def sort_nested_lists(value: Any) -> Any:
    return sorted(map(sort_nested_lists, value), key=repr) if isinstance(value, list) else value


def read_line_batches(path: Path, keyfold: str) -> Iterator[list[bytes]]:
    """Yields batches of lines, one line per record of `path`."""
    if not path.is_dir() and path.suffix not in (".h5", ".hdf5", ".gz", ".zst"):
        with path.open("rb") as file:
            while lines := file.readlines(1 << 20):
                yield lines
        return
    as_text = [] if path.is_dir() or path.suffix in (".h5", ".hdf5") else ["--format", "text"]
    command = [keyfold, "--quiet", "read", f"./{path.name}", *as_text]
    command += ["then", "print", "--format", "jsonl"]
    environment = {**os.environ, "KEYFOLD_ALONE": "1"}
    with subprocess.Popen(command, cwd=path.parent, env=environment, stdout=subprocess.PIPE) as run:
        while run.stdout and (lines := run.stdout.readlines(1 << 20)):
            yield lines
    if run.returncode != 0:
        raise RecordsError(f"cannot read the records in {path}")


def compute_fingerprint(paths: list[Path], keyfold: str, comparison: str) -> Fingerprint:
    result = Fingerprint()
    for path in paths:
        for lines in read_line_batches(path, keyfold):
            result.count += len(lines)
            if comparison == "exact":
                result.hashes += sum(map(hash, lines))
            else:
                for line in lines:
                    result.add_approximate(line)
    return result
