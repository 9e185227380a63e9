"""The records of an evaluated node, and the collective operations on them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from keyfold._native import RowReader, Table, Writer
from keyfold.spark import runtime

if TYPE_CHECKING:
    from keyfold._native import Shape

T = TypeVar("T")

RowRangeReader = Callable[[range], Iterable[Any]]


class Layout(IntEnum):
    """How much of PySpark's arrangement of the records a consumer can observe.

    The library partitions its results in its own way. Rearranging them costs another shuffle,
    which is therefore made only on demand.
    """

    UNORDERED = 0
    ORDERED = 1
    PARTITIONED = 2


class Partitions(NamedTuple):
    """Lazy partitions. Each rank can read its own contiguous range of them, repeatedly."""

    partition_count: int
    layout: Layout
    read: Callable[[int], Iterable[Any]]
    get_length: Callable[[int], int] | None = None
    """Set if a partition's length is known without reading it."""

    def get_local_indexes(self) -> range:
        """The partitions that the library assigns to this rank."""
        rank, rank_count = runtime.context.rank, runtime.context.rank_count
        first, end = (-(-self.partition_count * i // rank_count) for i in (rank, rank + 1))
        return range(first, end)

    def read_local(self) -> Iterator[Iterable[Any]]:
        return (self.read(index) for index in self.get_local_indexes())


class StoredTable:
    """A table in the library's cache, which spills as needed. Creating one is collective."""

    def __init__(self, table: Table, shape: Shape = 0) -> None:
        self.table = table
        self.shape = shape
        self.row_count = 0
        self.partition_rows: dict[int, range] = {}
        for partition, batch_row_count in table.store():
            rows = self.partition_rows.get(partition)
            first_row = rows.start if rows else self.row_count
            self.row_count += batch_row_count
            self.partition_rows[partition] = range(first_row, self.row_count)
        runtime.commit_updates()

    def read_rows(self, rows: range, shape: Shape | None = None) -> Iterator[Any]:
        return RowReader(self.table, rows.start, rows.stop, self.shape if shape is None else shape)

    def split_by_rank(self, layout: Layout, read: RowRangeReader | None = None) -> Partitions:
        """One partition for each rank."""
        row_ranges = {runtime.context.rank: range(self.row_count)}
        return self.split(runtime.context.rank_count, layout, row_ranges, read)

    def split_by_partition(self, count: int, read: RowRangeReader | None = None) -> Partitions:
        """The table's own `count` partitions."""
        return self.split(count, Layout.PARTITIONED, self.partition_rows, read)

    def split(
        self, count: int, layout: Layout, row_ranges: dict[int, range], read: RowRangeReader | None
    ) -> Partitions:
        """`read` replaces the default of one record for each row."""

        def get_rows(index: int) -> range:
            return row_ranges.get(index, range(0))

        return Partitions(
            count,
            layout,
            lambda index: (read or self.read_rows)(get_rows(index)),
            None if read else lambda index: len(get_rows(index)),
        )


def write_table(row_format: str, partitions: Iterable[Iterable[Any]], position: int = 0) -> Table:
    return Writer(runtime.context, row_format, partitions, position).create_table()


def gather_records(partitions: Iterable[Iterable[Any]], on_all_ranks: bool = False) -> list[Any]:
    """Collective. Concatenates the `partitions` of all ranks."""
    records = write_table("values", partitions).collect(on_all_ranks)
    runtime.commit_updates()
    return records


def allgather(values: Iterable[T]) -> list[T]:
    """Collective. Every rank gets the concatenated `values` of all ranks."""
    return gather_records([values], on_all_ranks=True)


def store_partitions(source: Partitions) -> Partitions:
    """Collective. Computes `source` once, and stores each partition where it is."""
    writer = Writer(runtime.context, "values", source.read_local())
    stored = StoredTable(writer.create_table())
    row_ranges, first_row = {}, 0
    for index, row_count in zip(source.get_local_indexes(), writer.row_counts):
        row_ranges[index] = range(first_row, first_row + row_count)
        first_row += row_count
    return stored.split(source.partition_count, source.layout, row_ranges, None)


def exchange_records(routed: Iterable[Iterable[tuple[int, Any]]], count: int) -> Partitions:
    """Collective. Moves each (partition, record) into one of `count` partitions, in order."""
    table = write_table("routed", routed).partition_by_index(max(count, 1))
    return StoredTable(table).split_by_partition(count)
