"""Nodes whose partitions are computed from the parents' partitions of the same index."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, count, product
from typing import Any, NamedTuple

from keyfold._native import Step, count_items
from keyfold.spark import runtime
from keyfold.spark.part_files import split_into_batches
from keyfold.spark.partitions import Layout, Partitions, allgather
from keyfold.spark.plan import Node
from keyfold.spark.serialization import Closure

PartitionReader = Callable[[], Iterable[Any]]

ONE_TO_ONE_KINDS = {"map", "map_values", "key_by", "keys", "values", "index_pairs", "unpack_pairs"}


class Transformation(NamedTuple):
    kind: Any
    """A StepKind, or "partition" for `function(partition_index, iterator)`."""
    function: Any = None
    input_layout: Layout = Layout.UNORDERED


class Pipeline(Node):
    """Fused narrow transformations. As in Spark, each partition gets new copies of them."""

    def __init__(self, parent: Node, transformations: Sequence[Transformation]) -> None:
        super().__init__(parent.partition_count, parent)
        self.closure = Closure([(kind, function) for kind, function, _ in transformations])
        self.input_layout = max(item.input_layout for item in transformations)
        if b"TaskContext" in self.closure.pickled:  # any function may ask for its partition
            self.input_layout = Layout.PARTITIONED
        self.is_recordwise = all(item.kind != "partition" for item in transformations)
        self.preserves_length = all(item.kind in ONE_TO_ONE_KINDS for item in transformations)

    def get_input_layout(self, layout: Layout) -> Layout:
        return max(layout, self.input_layout)

    def compute(self, inputs: Sequence[Partitions], layout: Layout) -> Partitions:
        source = inputs[0]
        return source._replace(
            read=partial(run_pipeline, self.closure, self.is_recordwise, source),
            get_length=source.get_length if self.preserves_length else None,
        )


def run_pipeline(
    closure: Closure[list[tuple[Any, Any]]], is_recordwise: bool, source: Partitions, index: int
) -> Iterable[Any]:
    # A loop of joins doubles the number of partitions each time, and leaves most of them empty.
    if is_recordwise and source.get_length and source.get_length(index) == 0:
        return ()
    runtime.partition_index = index
    records = source.read(index)
    for kind, function in closure.load():
        if kind == "partition":  # called through a Step, which converts a StopIteration
            records = next(Step("map", [iter(records)], partial(function, index)))
        else:
            records = Step(kind, records, function)
    return records


class ZipWithIndex(Node):
    first_indexes: list[int] | None = None
    """Of each of PySpark's partitions, once they have been counted."""

    def __init__(self, parent: Node) -> None:
        super().__init__(parent.partition_count, parent)

    def get_input_layout(self, layout: Layout) -> Layout:
        return max(layout, Layout.ORDERED)

    def compute(self, inputs: Sequence[Partitions], layout: Layout) -> Partitions:
        source = inputs[0]
        if source.layout == Layout.PARTITIONED:
            first_indexes = self.first_indexes = self.first_indexes or find_first_indexes(source)
        else:
            first_indexes = find_first_indexes(source)
        return source._replace(read=lambda i: zip(source.read(i), count(first_indexes[i])))


def find_first_indexes(source: Partitions) -> list[int]:
    """Collective. The index of each partition's first record."""
    if source.partition_count == 1:
        return [0]
    get_length = source.get_length or (lambda index: count_items(source.read(index)))
    return [0, *accumulate(allgather(map(get_length, source.get_local_indexes())))]


class ZipPartitions(Node):
    """Calls `function` with a reader for the same partition of each parent."""

    def __init__(self, function: Callable[..., Iterable[Any]], *parents: Node) -> None:
        super().__init__(parents[0].partition_count, *parents)
        self.function = function

    def get_input_layout(self, layout: Layout) -> Layout:
        return Layout.PARTITIONED

    def compute(self, inputs: Sequence[Partitions], layout: Layout) -> Partitions:
        function = self.function
        return Partitions(
            self.partition_count,
            Layout.PARTITIONED,
            lambda index: function(*(partial(source.read, index) for source in inputs)),
        )


def concatenate_records(*readers: PartitionReader) -> Iterator[Any]:
    return chain.from_iterable(read() for read in readers)


def zip_records(read_left: PartitionReader, read_right: PartitionReader) -> Iterator[Any]:
    end = object()
    right_records = iter(read_right())
    for left in chain(read_left(), [end]):
        right = next(right_records, end)
        if (left is end) != (right is end):
            raise ValueError("Can only zip RDDs with same number of elements in each partition")
        if left is not end:
            yield left, right


def pair_all_records(read_left: PartitionReader, read_right: PartitionReader) -> Iterator[Any]:
    batch_size = 1024
    return chain.from_iterable(
        product(left_batch, right_batch)
        for left_batch in split_into_batches(read_left(), batch_size)
        for right_batch in split_into_batches(read_right(), batch_size)
    )
