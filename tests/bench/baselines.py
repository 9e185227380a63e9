"""Runs one job in one baseline: baselines.py BASELINE JOB OUTPUT [MEMORY_BYTES SCRATCH]."""

from __future__ import annotations

import os
import sys
from typing import Any

from extended_workloads import WORKLOADS
from sql_engines import ClickHouse, DuckDB
from workloads import CLICKHOUSE_SQL, CORES, Workload

BASELINES = ("duckdb", "clickhouse", "polars", "polars-streaming", "h5py", "xarray", "pyspark")


def get_reference_baseline(workload: Workload) -> str:
    """Returns the baseline whose result is the expected one."""
    return "duckdb" if workload.sql else "xarray" if workload.xarray else "h5py"


def can_run(baseline: str, job: str) -> bool:
    workload = WORKLOADS[job]
    implementations = {
        "clickhouse": CLICKHOUSE_SQL.get(job),
        "polars": workload.polars,
        "polars-streaming": workload.polars,
        "pyspark": workload.pyspark,
    }
    return baseline == get_reference_baseline(workload) or bool(implementations.get(baseline))


def make_duckdb_source(name: str) -> str:
    if name == "edges.txt":
        columns = "{'source': 'bigint', 'target': 'bigint'}"
        return f"read_csv('{name}', delim=' ', header=false, columns={columns}, auto_detect=false)"
    if name.endswith(".txt"):
        return f"read_csv('{name}', header=false, columns={{'line': 'varchar'}}, auto_detect=false)"
    if name.endswith(".d"):
        return f"'{name}/*.csv'"
    return f"'{name}'" if "." in name else f"'{name}.parquet'"


def run_duckdb(workload: Workload, output: str, memory: str = "", scratch: str = "") -> None:
    settings: dict[str, Any] = {
        "threads": CORES,
        "preserve_insertion_order": bool(workload.sorted_by),
        "default_null_order": "nulls_first",
    }
    if memory:
        settings |= {"memory_limit": f"{memory}B", "temp_directory": scratch}
    db = DuckDB()
    for setting, value in settings.items():
        db.execute(f"set {setting} = {value!r}")
    for view, name in zip("ab", workload.inputs):
        db.execute(f"create view {view} as from {make_duckdb_source(name)}")
    query = workload.sql if isinstance(workload.sql, str) else workload.sql(db)
    plain = "parquet, compression uncompressed, dictionary_size_limit 0"
    db.execute(
        f"copy ({query}) to '{output}' (format {'csv' if workload.output == '.csv' else plain})"
    )


def make_clickhouse_source(name: str) -> str:
    if name.endswith(".txt"):
        return f"file('{name}', LineAsString)"
    return f"file('{name}')" if "." in name else f"file('{name}.parquet')"


def run_clickhouse(job: str, output: str) -> None:
    tables = ", ".join(
        f"{table} as (select * from {make_clickhouse_source(name)})"
        for table, name in zip("ab", WORKLOADS[job].inputs)
    )
    server = ClickHouse()
    server.execute(
        f"set max_threads = {CORES}, max_parsing_threads = {CORES},"
        " schema_inference_make_columns_nullable = 0,"
        " output_format_parquet_compression_method = 'none'"
    )
    server.execute(
        f"insert into function file('{output}', Parquet) with {tables} {CLICKHOUSE_SQL[job]}"
    )
    server.close()


def scan_with_polars(path: str) -> Any:
    import polars as pl

    name = os.path.basename(path)
    if name.endswith(".txt"):
        return pl.scan_csv(path, has_header=False, new_columns=["line"], quote_char=None)
    if name.endswith(".d"):
        return pl.scan_csv(f"{path}/*.csv")
    if name.endswith(".jsonl"):
        return pl.scan_ndjson(path)
    if name.endswith(".parquet"):
        return pl.scan_parquet(path)
    return pl.scan_csv(path) if "." in name else pl.scan_ipc(f"{path}.arrow")


def run_polars(workload: Workload, output: str, engine: Any) -> None:
    import polars as pl

    assert workload.polars
    result = workload.polars(pl, *map(scan_with_polars, workload.inputs))
    if workload.output == ".csv":
        result.sink_csv(output, engine=engine)
    elif workload.output == ".parquet":
        result.sink_parquet(output, compression="uncompressed", engine=engine)
    else:
        result.sink_ipc(output, compression="uncompressed", engine=engine)


def run_h5py(workload: Workload, output: str) -> None:
    """Sums every column, reading each dataset once."""
    import h5py

    (name,) = workload.inputs
    totals: dict[str, Any] = {}
    for path in [entry.path for entry in os.scandir(name)] if os.path.isdir(name) else [name]:
        with h5py.File(path) as file:
            for field, dataset in file.items():
                values = dataset[:]
                for member in values.dtype.names or [""]:
                    total = (values[member] if member else values).sum()
                    totals[member or field] = totals.get(member or field, 0) + total
    with open(output, "w") as result:
        print(",".join(totals), ",".join(map(str, totals.values())), sep="\n", file=result)


def run_xarray(workload: Workload, output: str) -> None:
    import xarray

    assert workload.xarray
    with xarray.open_dataset(workload.inputs[0], engine="netcdf4") as dataset:
        workload.xarray(dataset.load()).to_netcdf(output, engine="netcdf4")


def run_pyspark(workload: Workload, output: str) -> None:
    from pyspark.sql import SparkSession

    settings = {
        "driver.host": "127.0.0.1",
        "driver.bindAddress": "127.0.0.1",
        "driver.memory": "8g",
    }
    builder = SparkSession.builder.master(f"local[{CORES}]").config("spark.ui.enabled", "false")
    spark = builder.config(
        map={f"spark.{name}": value for name, value in settings.items()}
    ).getOrCreate()

    def scan_input(name: str) -> Any:
        if "." not in name:
            return spark.read.parquet(f"{name}.parquet").rdd.map(tuple)
        lines = spark.sparkContext.textFile(name)
        if name.endswith(".txt"):
            return lines
        return lines.filter(lambda line: not line.startswith("k,")).map(
            lambda line: tuple(line.split(","))
        )

    assert workload.pyspark
    workload.pyspark(*map(scan_input, workload.inputs)).saveAsPickleFile(output, batchSize=10_000)


def main(baseline: str, job: str, output: str, *limit: str) -> None:
    workload = WORKLOADS[job]
    if baseline == "duckdb":
        run_duckdb(workload, output, *limit)
    elif baseline == "clickhouse":
        run_clickhouse(job, output)
    elif baseline == "xarray":
        run_xarray(workload, output)
    elif baseline == "h5py":
        run_h5py(workload, output)
    elif baseline == "pyspark":
        run_pyspark(workload, output)
    else:
        run_polars(workload, output, "streaming" if baseline == "polars-streaming" else "in-memory")


if __name__ == "__main__":
    main(*sys.argv[1:])
