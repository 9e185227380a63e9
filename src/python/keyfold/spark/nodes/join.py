"""The four joins."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from keyfold._native import Writer
from keyfold.spark import runtime
from keyfold.spark.nodes.group import cluster_tables, read_groups
from keyfold.spark.nodes.shuffle import HashShuffle, get_first_position
from keyfold.spark.partitions import Layout, Partitions, StoredTable, allgather
from keyfold.spark.plan import Node


class JoinKind(NamedTuple):
    preserves_left: bool
    preserves_right: bool


class Sides(NamedTuple):
    tables: list[StoredTable]
    has_lossy_keys: bool


def join_groups(kind: JoinKind, stored: StoredTable, rows: range) -> Iterator[Any]:
    missing_left = [None] if kind.preserves_right else []
    missing_right = [None] if kind.preserves_left else []
    return (
        (key, (left, right))
        for key, (left_values, right_values) in read_groups(stored, rows, input_count=2)
        for left in left_values or missing_left
        for right in right_values or missing_right
    )


class Join(HashShuffle[Sides]):
    """Uses the library's join, unless PySpark's order or Python's equality requires a cogroup."""

    def __init__(
        self, partitioner: Callable[[Any], int], count: int, left: Node, right: Node, kind: JoinKind
    ) -> None:
        super().__init__(partitioner, count, left, right)
        self.kind = kind

    def get_required_layout(self, layout: Layout) -> Layout:
        return min(layout, Layout.ORDERED)

    def shuffle(self, inputs: Sequence[Partitions]) -> Sides:
        writers = [
            Writer(runtime.context, "keyed", source.read_local(), get_first_position(index, 2))
            for index, source in enumerate(inputs)
        ]
        tables = [StoredTable(writer.create_table()) for writer in writers]
        return Sides(tables, any(allgather(writer.has_lossy_keys for writer in writers)))

    def arrange(self, shuffled: Sides, layout: Layout) -> Partitions:
        if layout == Layout.UNORDERED and not shuffled.has_lossy_keys:
            left, right = (side.table.select("key, value") for side in shuffled.tables)
            return StoredTable(left.join(right, *self.kind), (0, (1, 2))).split_by_rank(layout)
        clustered = cluster_tables(side.table for side in shuffled.tables)
        return self.arrange_runs(clustered, layout, partial(join_groups, self.kind))
