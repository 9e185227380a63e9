"""combineByKey, and with it reduceByKey, foldByKey, aggregateByKey and distinct.

Integers with a known reducer are reduced by the library. Anything else is folded as PySpark does:
within each partition first, and then over the partitions in order.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import chain, islice
from typing import Any, NamedTuple

from keyfold._native import Step, Writer, combine_pairs
from keyfold.spark import runtime
from keyfold.spark.nodes.group import (
    KEY_FIELD,
    POSITION_FIELD,
    VALUE_FIELD,
    cluster_tables,
    read_groups,
)
from keyfold.spark.nodes.shuffle import HashShuffle, get_first_position
from keyfold.spark.partitions import Layout, Partitions, StoredTable, allgather, write_table
from keyfold.spark.plan import Node
from keyfold.spark.serialization import Closure

MAX_SAMPLING_INTERVAL = 1024


class Combiner(NamedTuple):
    create: Callable[[Any], Any] | None
    merge_value: Callable[[Any, Any], Any]
    merge_states: Callable[[Any, Any], Any]


class Reduced(NamedTuple):
    stored: StoredTable
    is_final: bool
    """Whether a key has one row. Otherwise it has a run of states to merge."""


def estimate_size(value: object, depth: int = 3) -> int:
    """The bytes that `value` occupies, extrapolated from a few of its items."""
    size = sys.getsizeof(value)
    if isinstance(value, dict):
        value = value.values()
    elif not isinstance(value, (tuple, list, set, frozenset)):
        attributes = getattr(value, "__dict__", None)
        return size + (estimate_size(attributes, depth - 1) if attributes and depth else 0)
    sizes = [estimate_size(item, depth - 1) for item in islice(value, 4 if depth else 0)]
    return size + sum(sizes) * len(value) // max(len(sizes), 1)


def combine_partition(
    closure: Closure[Combiner], records: Iterable[Any]
) -> Iterator[Iterable[tuple[Any, Any]]]:
    """Yields the states of `records`: all at once, unless they could exceed the memory limit."""
    create, merge_value, _ = closure.load()
    memory_limit = runtime.get_object_memory_limit()
    states: dict[Any, Any] = {}
    estimated_bytes, interval = 0, 1
    iterator = iter(records)
    for sampled_record in iterator:
        record_bytes = estimate_size(sampled_record)
        interval = max(1, min(2 * interval, MAX_SAMPLING_INTERVAL, memory_limit // record_bytes))
        pairs = chain([sampled_record], islice(iterator, interval - 1))
        combine_pairs(states, pairs, create, merge_value)
        estimated_bytes += interval * record_bytes
        if estimated_bytes > memory_limit:
            yield states.items()
            states, estimated_bytes = {}, 0
    yield states.items()


def merge_runs(closure: Closure[Combiner], stored: StoredTable, rows: range) -> Iterator[Any]:
    merge_all = partial(reduce, closure.load().merge_states)
    return Step("map_values", read_groups(stored, rows), merge_all)


class Combine(HashShuffle[Reduced]):
    def __init__(
        self,
        partitioner: Callable[[Any], int],
        partition_count: int,
        parent: Node,
        combiner: Combiner,
        aggregates: tuple[str, ...],
    ) -> None:
        """`aggregates` are what `combiner` computes for integers, or () if that is unknown."""
        super().__init__(partitioner, partition_count, parent)
        self.combiner = Closure(combiner)
        self.aggregates = aggregates

    def get_required_layout(self, layout: Layout) -> Layout:
        is_unobservable = self.aggregates and layout == Layout.UNORDERED
        return Layout.UNORDERED if is_unobservable else Layout.PARTITIONED

    def shuffle(self, inputs: Sequence[Partitions]) -> Reduced:
        partitions = inputs[0].read_local()
        position = get_first_position()
        totals = None
        if self.aggregates:
            totals, writer = self.reduce_integers(partitions, position)
            rank_states = allgather([(writer.remainder is not None, totals.row_count > 0)])
            if not any(has_remainder for has_remainder, _ in rank_states):
                return Reduced(totals, is_final=True)
            if writer.remainder:
                rejected_record, later_records = writer.remainder
                partitions = chain([chain([rejected_record], later_records)], partitions)
            position += sum(writer.row_counts)
            if not any(has_totals for _, has_totals in rank_states):
                totals = None

        states = chain.from_iterable(combine_partition(self.combiner, part) for part in partitions)
        table = write_table("keyed", states, position)
        if totals:  # the records were of mixed types, and the totals are states like the others
            rows = totals.read_rows(range(totals.row_count), (POSITION_FIELD, totals.shape))
            table = table.concatenate(write_table("positioned", [rows])).sort_by("position")
        return Reduced(cluster_tables([table]), is_final=False)

    def reduce_integers(
        self, partitions: Iterator[Iterable[Any]], position: int
    ) -> tuple[StoredTable, Writer]:
        """Collective. Each rank consumes `partitions` up to its first record of other types."""
        size = len(self.aggregates)
        row_format = "integer" if size == 1 else f"integers{size}"
        writer = Writer(runtime.context, row_format, partitions, position)
        calls = [f"v{index} = {name}(v{index})" for index, name in enumerate(self.aggregates)]
        table = writer.create_table().reduce_by_key(", ".join(["position = min(position)", *calls]))
        if size == 1:
            return StoredTable(table, (KEY_FIELD, VALUE_FIELD)), writer
        return StoredTable(
            table, (KEY_FIELD, tuple(range(VALUE_FIELD, VALUE_FIELD + size)))
        ), writer

    def arrange(self, shuffled: Reduced, layout: Layout) -> Partitions:
        read = None if shuffled.is_final else partial(merge_runs, self.combiner)
        return self.arrange_runs(shuffled.stored, layout, read)
