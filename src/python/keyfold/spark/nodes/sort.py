"""sortByKey."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import count, islice
from operator import itemgetter
from typing import Any

from keyfold._native import Writer
from keyfold.spark import runtime
from keyfold.spark.nodes.combine import estimate_size
from keyfold.spark.nodes.shuffle import Shuffle, get_first_position
from keyfold.spark.partitions import (
    Layout,
    Partitions,
    StoredTable,
    allgather,
    exchange_records,
    write_table,
)
from keyfold.spark.plan import Node

SAMPLES_PER_BUCKET = 16


class Sort(Shuffle[StoredTable]):
    """A stable sort of (key, value) pairs by key."""

    def __init__(self, partition_count: int, parent: Node, is_ascending: bool) -> None:
        super().__init__(partition_count, parent)
        self.is_ascending = is_ascending

    def shuffle(self, inputs: Sequence[Partitions]) -> StoredTable:
        writer = Writer(runtime.context, "sortable", inputs[0].read_local())
        order = "key" if self.is_ascending else "key:desc"
        stored = StoredTable(writer.create_table().sort_by(order), (0, 1))
        rank_states = allgather([(writer.has_unordered_keys, writer.key_signature)])
        signatures = {signature for _, signature in rank_states if signature}
        if len(signatures) > 1 or any(is_unordered for is_unordered, _ in rank_states):
            return self.sort_by_comparison(stored)
        return stored

    def get_partition(self, bounds: list[Any], key: Any) -> int:
        index = bisect_left(bounds, key)
        return index if self.is_ascending else len(bounds) - index

    def sort_by_comparison(self, stored: StoredTable) -> StoredTable:
        """Collective. For keys that only their own `<` can order, or reject with a TypeError.

        The library moves the pairs into ranges that are small enough for Python to sort.
        """

        def read_unique_keys() -> Iterator[tuple[Any, int]]:
            """The position breaks ties, so that one frequent key can span several buckets."""
            step = 1 if self.is_ascending else -1
            pairs = stored.read_rows(range(stored.row_count))
            return zip(map(itemgetter(0), pairs), count(step * get_first_position(), step))

        sizes = [estimate_size(pair) for pair in stored.read_rows(range(min(stored.row_count, 64)))]
        local_bytes = stored.row_count * sum(sizes) // max(len(sizes), 1)
        total_bytes, row_count = map(sum, zip(*allgather([(local_bytes, stored.row_count)])))
        bucket_count = runtime.context.rank_count + total_bytes // runtime.get_object_memory_limit()
        interval = max(1, row_count // (bucket_count * SAMPLES_PER_BUCKET))
        samples = sorted(allgather(islice(read_unique_keys(), 0, None, interval)))
        bounds = samples[SAMPLES_PER_BUCKET::SAMPLES_PER_BUCKET]

        bucket_indexes = (self.get_partition(bounds, key) for key in read_unique_keys())
        routed = zip(bucket_indexes, stored.read_rows(range(stored.row_count)))
        sorted_buckets = (
            sorted(bucket, key=itemgetter(0), reverse=not self.is_ascending)
            for bucket in exchange_records([routed], len(bounds) + 1).read_local()
        )
        return StoredTable(write_table("values", sorted_buckets))

    def find_bounds(self, stored: StoredTable) -> list[Any]:
        """Collective. The greatest key of each partition but the last, in ascending order."""
        row_counts = allgather([stored.row_count])
        total, offset = sum(row_counts), sum(row_counts[: runtime.context.rank])
        indexes = [total * i // self.partition_count for i in range(1, self.partition_count)]
        rows = sorted((i if self.is_ascending else total - 1 - i) - offset for i in indexes)
        bounds = allgather(
            next(stored.read_rows(range(row, row + 1)))[0]
            for row in rows
            if 0 <= row < stored.row_count
        )
        return bounds if self.is_ascending else bounds[::-1]

    def arrange(self, shuffled: StoredTable, layout: Layout) -> Partitions:
        if layout < Layout.PARTITIONED:
            return shuffled.split_by_rank(Layout.ORDERED)
        bounds = self.find_bounds(shuffled)
        pairs = shuffled.read_rows(range(shuffled.row_count))
        routed = ((self.get_partition(bounds, pair[0]), pair) for pair in pairs)
        return exchange_records([routed], self.partition_count)
