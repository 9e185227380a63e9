"""The jobs that the driver submits. Every executor calls them, so they are collective."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import repeat
from operator import itemgetter
from typing import Any

from keyfold.spark.partitions import Layout, exchange_records, gather_records
from keyfold.spark.plan import Node, evaluate_plan
from keyfold.spark.serialization import share_with_executors


def collect_records(node: Node, layout: Layout) -> list[Any]:
    return gather_records(evaluate_plan(node, layout).read_local())


def collect_partitions(node: Node, indexes: Sequence[int]) -> list[Any]:
    """Computes only the partitions `indexes`, and concatenates them in that order."""
    source = evaluate_plan(node, Layout.PARTITIONED)
    local_indexes = source.get_local_indexes()
    numbered_records = gather_records(
        zip(repeat(position), source.read(index))
        for position, index in enumerate(indexes)
        if index in local_indexes
    )
    numbered_records.sort(key=itemgetter(0))
    return [record for _, record in numbered_records]


def scatter_records(node: Node, routed: Iterable[Iterable[tuple[int, Any]]] = ()) -> list[object]:
    """Stores the driver's (partition, record) pairs as `node`. Returns what they depend on."""
    with share_with_executors() as dependencies:
        node.retain(exchange_records(routed, node.partition_count))
    return dependencies


def check_cached(node: Node) -> bool:
    return node.is_reusable(Layout.PARTITIONED)
