"""Nodes without parents."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from keyfold._native import Table
from keyfold.spark import runtime
from keyfold.spark.input_files import Split
from keyfold.spark.partitions import Layout, Partitions, StoredTable
from keyfold.spark.plan import Node
from keyfold.spark.serialization import dump_object, load_object, share_with_executors

ReadOptions = dict[str, Any]


class SplitSource(Node):
    """A function for each partition."""

    def __init__(self, splits: Sequence[Split]) -> None:
        super().__init__(len(splits))
        self.splits = splits

    def compute(self, inputs: Sequence[Partitions], layout: Layout) -> Partitions:
        splits = self.splits
        return Partitions(len(splits), Layout.PARTITIONED, lambda index: splits[index]())


def read_table(paths: Iterable[str], options: ReadOptions) -> Table:
    return Table.read(runtime.context, tuple(map(os.fsencode, paths)), **options)


def inspect_table(paths: list[str], options: ReadOptions) -> tuple[list[str], int]:
    """A job. Returns the field names and the partition count."""
    table = read_table(paths, options)
    return table.get_field_names(), table.get_partition_count()


class TableSource(Node):
    """Files that the library reads. A record is a tuple of `field_count` fields."""

    def __init__(
        self, partition_count: int, field_count: int, paths: list[str], options: ReadOptions
    ) -> None:
        super().__init__(partition_count)
        self.field_count, self.paths, self.options = field_count, paths, options

    def compute(self, inputs: Sequence[Partitions], layout: Layout) -> Partitions:
        options = self.options | {"partitions": self.partition_count}
        stored = StoredTable(read_table(self.paths, options), tuple(range(self.field_count)))
        return self.retain(stored.split_by_partition(self.partition_count))


class BroadcastValue(Node):
    """Not an RDD, but a node so that it is sent once and lives while any closure needs it."""

    def __init__(self, value: object) -> None:
        super().__init__(0)
        with share_with_executors() as self.dependencies:
            self.pickled = dump_object(value)

    @cached_property
    def value(self) -> Any:
        return load_object(self.pickled)
