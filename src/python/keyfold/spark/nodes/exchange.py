"""Nodes that move records between partitions without comparing them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, chain, repeat

from keyfold.spark import runtime
from keyfold.spark.partitions import Layout, Partitions, exchange_records
from keyfold.spark.plan import Node


class Exchange(Node):
    """The parent's records are (partition, record)."""

    def get_input_layout(self, layout: Layout) -> Layout:
        return Layout.ORDERED

    def compute(self, inputs: Sequence[Partitions], layout: Layout) -> Partitions:
        return self.retain(exchange_records(inputs[0].read_local(), self.partition_count))


class Union(Node):
    def __init__(self, *parents: Node) -> None:
        super().__init__(sum(parent.partition_count for parent in parents), *parents)

    def get_input_layout(self, layout: Layout) -> Layout:
        return layout if layout == Layout.UNORDERED else Layout.PARTITIONED

    def compute(self, inputs: Sequence[Partitions], layout: Layout) -> Partitions:
        if layout == Layout.UNORDERED:  # nothing needs to move
            return Partitions(
                runtime.context.rank_count,
                layout,
                lambda _: chain.from_iterable(
                    records for source in inputs for records in source.read_local()
                ),
            )
        offsets = accumulate((source.partition_count for source in inputs), initial=0)
        routed = (
            zip(repeat(offset + index), source.read(index))
            for source, offset in zip(inputs, offsets)
            for index in source.get_local_indexes()
        )
        return self.retain(exchange_records(routed, self.partition_count))
