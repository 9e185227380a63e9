"""The base classes of nodes that compare keys."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

from keyfold.spark import runtime
from keyfold.spark.partitions import Layout, Partitions, StoredTable
from keyfold.spark.plan import Node
from keyfold.spark.serialization import Closure

Shuffled = TypeVar("Shuffled")

POSITION_LIMIT = 1 << 62


class Shuffle(Node, Generic[Shuffled]):
    """Has two phases, so that a job that needs a stricter layout repeats only the second."""

    shuffled: Shuffled | None = None
    shuffled_input_layout = Layout.UNORDERED

    def get_required_layout(self, layout: Layout) -> Layout:
        """The layout of the inputs that determines the result in `layout`."""
        return Layout.ORDERED

    def shuffle(self, inputs: Sequence[Partitions]) -> Shuffled:
        """Collective. Consumes the inputs."""
        raise NotImplementedError

    def arrange(self, shuffled: Shuffled, layout: Layout) -> Partitions:
        """Collective."""
        raise NotImplementedError

    def get_input_layout(self, layout: Layout) -> Layout | None:
        required = self.get_required_layout(layout)
        is_current = self.shuffled is not None and self.shuffled_input_layout >= required
        return None if is_current else required

    def compute(self, inputs: Sequence[Partitions], layout: Layout) -> Partitions:
        if inputs:
            self.shuffled = self.shuffle(inputs)
            self.shuffled_input_layout = min(source.layout for source in inputs)
            if self.shuffled_input_layout >= self.get_required_layout(Layout.PARTITIONED):
                self.parents = ()
        assert self.shuffled is not None
        result = self.arrange(self.shuffled, layout)
        if result.layout == Layout.PARTITIONED:
            self.shuffled = None
        return self.retain(result)


class HashShuffle(Shuffle[Shuffled]):
    """Its result is in PySpark's order: by partition, then by each key's first appearance."""

    def __init__(self, partitioner: Callable[[Any], int], count: int, *parents: Node) -> None:
        super().__init__(count, *parents)
        self.partitioner = Closure(partitioner)

    def arrange_runs(
        self,
        stored: StoredTable,
        layout: Layout,
        read: Callable[[StoredTable, range], Any] | None = None,
    ) -> Partitions:
        """`stored` has the rows of each key in one run. `read` replaces a record for each row."""
        if layout == Layout.UNORDERED:
            return stored.split_by_rank(layout, partial(read, stored) if read else None)
        table = stored.table.partition_by_key(max(self.partition_count, 1), self.partitioner.load())
        stored = StoredTable(table, stored.shape)
        return stored.split_by_partition(
            self.partition_count, partial(read, stored) if read else None
        )


def get_first_position(input_index: int = 0, input_count: int = 1) -> int:
    """Positions number the records of all inputs in order. Each rank has a range in each input."""
    positions_per_input = POSITION_LIMIT // input_count
    positions_per_rank = positions_per_input // runtime.context.rank_count
    return input_index * positions_per_input + runtime.context.rank * positions_per_rank
