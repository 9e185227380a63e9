"""Compares a result with the reference baseline's. A difference is an AssertionError."""

from pathlib import Path

import h5py
import numpy as np
import polars as pl
import xarray
from baselines import scan_with_polars
from polars.testing import assert_frame_equal
from workloads import Workload

LISTS = pl.selectors.list()
# list.sort() wakes the thread pool for each list of a frame in one chunk, which takes minutes.
SORTED_LISTS = LISTS.list.eval(pl.element().sort())


def load_frame(path: Path) -> pl.DataFrame:
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return pl.read_parquet(path)
    if magic == b"\x89HDF":
        cells = xarray.load_dataset(path, engine="netcdf4").to_dataframe().reset_index()
        return pl.from_pandas(cells)
    return pl.read_ipc(path, memory_map=False) if magic == b"ARRO" else pl.read_csv(path)


def load_numbers(path: Path, reference: pl.DataFrame) -> pl.DataFrame | None:
    """Loads keyfold's result with h5py, if it has only non-null numbers and timestamps."""
    other_columns = reference.drop(pl.selectors.numeric() | pl.selectors.datetime())
    if other_columns.width or any(reference.null_count().row(0)):
        return None
    with h5py.File(path) as stored:
        return pl.DataFrame({name: stored[name][:] for name in stored if name != "_keyfold"})


def choose_text_suffix(reference: pl.DataFrame) -> str:
    """Returns the suffix of a text format that can represent the columns of `reference`."""
    return ".jsonl" if reference.select(LISTS).width else ".csv"


def load_text(path: Path, reference: pl.DataFrame) -> pl.DataFrame:
    if path.suffix == ".jsonl":
        return pl.read_ndjson(path, schema=reference.schema)
    return pl.read_csv(path, schema_overrides=reference.schema)


def check_records(actual: pl.DataFrame, reference: pl.DataFrame, tolerance: float) -> None:
    """Compares with `reference`, ignoring the order of fields, records and list elements."""
    assert sorted(actual.columns) == sorted(reference.columns), f"the fields are {actual.columns}"
    assert len(actual) == len(reference) > 0, f"{len(actual)} records, not {len(reference)}"
    actual_frame, expected_frame = (
        frame.select(reference.columns)
        .cast(reference.schema)
        .with_columns(SORTED_LISTS, pl.selectors.float().fill_nan(None))
        for frame in (actual, reference)
    )
    if (
        actual_frame.hash_rows().to_numpy().sum() == expected_frame.hash_rows().to_numpy().sum()
    ):  # Mod 2^64.
        return
    order = sorted(
        expected_frame.columns, key=lambda name: bool(expected_frame[name].dtype.is_float())
    )
    assert_frame_equal(
        actual_frame.sort(order),
        expected_frame.sort(order),
        rel_tol=tolerance,
        abs_tol=tolerance * 1e-6,
    )


def check_order(actual: pl.DataFrame, workload: Workload, directory: Path) -> None:
    """Checks sort order and stability, which only keyfold guarantees."""
    keys = workload.sorted_by or ("k",)
    if workload.sorted_by:
        assert actual.select(keys).equals(actual.select(keys).sort(keys)), f"not sorted by {keys}"
    if workload.stable:
        source = scan_with_polars(str(directory / workload.inputs[0])).collect()
        flat = actual if workload.sorted_by else actual.explode("v").sort(keys, maintain_order=True)
        assert_frame_equal(flat, source.sort(keys, maintain_order=True), check_exact=True)


def check_stored(actual: pl.DataFrame, path: Path) -> None:
    with h5py.File(path) as stored:
        for column in actual.select(pl.selectors.numeric()):
            if not column.has_nulls():
                np.testing.assert_array_equal(stored[column.name], column, "h5py values differ")
