"""Benchmark results and their JSON serialization. This needs only the standard library."""

from __future__ import annotations

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Metric:
    name: str
    value: float
    unit: str = "×"
    minimum: float | None = None
    maximum: float | None = None

    def is_met(self) -> bool:
        too_low = self.minimum is not None and self.value < self.minimum
        return not (too_low or (self.maximum is not None and self.value > self.maximum))

    def format_target(self) -> str:
        if self.minimum is not None:
            return f"≥ {self.minimum:g}{self.unit}"
        return "" if self.maximum is None else f"≤ {self.maximum:g}{self.unit}"

    def format_value(self) -> str:
        return f"{self.value:.{2 if self.unit == '×' else 0}f}{self.unit}"


@dataclass
class Row:
    job: str
    seconds: dict[str, float] = field(default_factory=dict)
    metrics: list[Metric] = field(default_factory=list)  # Empty if the job failed.
    note: str = ""

    def is_met(self) -> bool:
        return bool(self.metrics) and all(metric.is_met() for metric in self.metrics)


@dataclass
class Table:
    title: str
    configuration: dict[str, str]  # The machine, the versions and the options.
    min_mean_ratio: float | None = None
    rows: list[Row] = field(default_factory=list)

    def compute_mean(self) -> Metric | None:
        if self.min_mean_ratio is None or not all(row.metrics for row in self.rows):
            return None
        value = statistics.geometric_mean(row.metrics[0].value for row in self.rows)
        return Metric("geometric mean", value, minimum=self.min_mean_ratio)

    def is_met(self) -> bool:
        mean = self.compute_mean()
        return all(row.is_met() for row in self.rows) and (mean is None or mean.is_met())


def load_tables(path: Path) -> dict[str, Table]:
    def parse_row(row: dict[str, Any]) -> Row:
        metrics = [Metric(**metric) for metric in row["metrics"]]
        return Row(row["job"], row["seconds"], metrics, row["note"])

    return {
        name: Table(**table | {"rows": [parse_row(row) for row in table["rows"]]})
        for name, table in json.loads(path.read_text()).items()
    }


def save_table(path: Path, suite: str, table: Table) -> None:
    """Keeps the file's other suites, and its other jobs if their configuration is the same."""
    tables = load_tables(path) if path.exists() else {}
    earlier = (
        tables[suite].rows
        if suite in tables and tables[suite].configuration == table.configuration
        else []
    )
    rows = {row.job: row for row in earlier + table.rows}
    tables[suite] = Table(
        table.title, table.configuration, table.min_mean_ratio, list(rows.values())
    )
    path.write_text(json.dumps({name: asdict(each) for name, each in tables.items()}, indent=1))
