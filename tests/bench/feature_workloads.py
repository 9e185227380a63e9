"""The `features` suite: windows, as-of joins, times, JSON Lines, Parquet and NetCDF grids."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from workloads import HEADLINE, Workload

ISO_FORMAT = "%Y-%m-%dT%H:%M:%S"
LOG_FORMAT = "%d/%b/%Y:%H:%M:%S"
FRAME_ROW_COUNT = 20


def make_window_workload(
    arguments: str, function: str, polars: Callable[[Any], Any], frame: str = ""
) -> Workload:
    """`arguments` are those of keyfold's `window`; `function` and `frame` are SQL."""
    return Workload(
        ("events",),
        f"read {{0}} then window --order t {arguments}",
        f"select *, ({function} over (partition by k order by t {frame}))"
        f"::{'double' if function.startswith('avg') else 'bigint'} w from a",
        lambda pl, a: a.with_columns(w=polars(pl).over("k", order_by="t")),
    )


def make_parquet_workload(job: str, *inputs: str) -> Workload:
    return replace(HEADLINE[job], inputs=inputs, output=".parquet")


FEATURES = {
    "window-row-number": make_window_workload(
        "'w = row_number()'", "row_number()", lambda pl: pl.col("v").cum_count()
    ),
    "window-lag": make_window_workload("'w = lag(v)'", "lag(v)", lambda pl: pl.col("v").shift()),
    "window-running-sum": make_window_workload(
        "'w = sum(v)'", "sum(v)", lambda pl: pl.col("v").cum_sum(), "rows unbounded preceding"
    ),
    "window-moving-mean": make_window_workload(
        f"--frame rows:{FRAME_ROW_COUNT} 'w = mean(v)'",
        "avg(v)",
        lambda pl: pl.col("v").rolling_mean(FRAME_ROW_COUNT, min_samples=1),
        f"rows {FRAME_ROW_COUNT - 1} preceding",
    ),
    "join-asof": Workload(
        ("events", "quotes"),
        "read {0} then join {1} --asof t=u",
        "select a.*, u, w from a asof join b on a.k = b.k and t >= u",
        lambda pl, a, b: (
            a.sort("t")
            .join_asof(b.sort("u"), left_on="t", right_on="u", by="k", check_sortedness=False)
            .drop_nulls("u")
        ),
    ),
    "time-iso": Workload(
        ("iso-times",),
        "read {0} then map 't = timestamp(t)'",
        "select t::timestamp t from a",
        lambda pl, a: a.select(pl.col("t").str.to_datetime(ISO_FORMAT, time_unit="us")),
    ),
    "time-log": Workload(
        ("log-times",),
        f"""read {{0}} then map 't = timestamp(t, "{LOG_FORMAT}")'""",
        f"select strptime(t, '{LOG_FORMAT}') t from a",
        lambda pl, a: a.select(pl.col("t").str.to_datetime(LOG_FORMAT, time_unit="us")),
    ),
    "jsonl": Workload(
        ("requests.jsonl",),
        "read {0} then reduce-by-key 'path = max(path)' 'size = sum(size)'"
        " 'latency = mean(latency)'",
        "select k, max(path) as path, sum(size)::bigint as size, avg(latency) latency"
        " from a group by k",
        lambda pl, a: a.group_by("k").agg(pl.max("path"), pl.sum("size"), pl.mean("latency")),
    ),
    "parquet-reduce": make_parquet_workload("reduce-int", "small-facts.parquet"),
    "parquet-sort": make_parquet_workload("sort-int", "small-facts.parquet"),
    "parquet-join": make_parquet_workload("join", "small-facts.parquet", "small-dimension.parquet"),
    "grid-means": Workload(
        ("grid.nc",),
        "read {0} --table /temperature --coordinates --types time=timestamp"
        " then map 'month = month(time)' then key-by month,lat,lon"
        " then reduce-by-key 'temperature = mean(temperature)'",
        xarray=lambda grid: grid.groupby("time.month").mean(),
        tolerance=1e-5,  # xarray sums in float32.
    ),
}
