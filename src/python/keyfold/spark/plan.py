"""The nodes of the plan, and their evaluation on the executors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from weakref import WeakValueDictionary

from keyfold.spark.part_files import store_checkpoint
from keyfold.spark.partitions import Layout, Partitions, store_partitions


class Node:
    """One RDD. The driver constructs and pickles it; each executor evaluates its own copy."""

    id = 0
    is_persisted = False
    is_result_stored = False
    """Whether `retained` is as good as a cache even if a record is not one row of it."""
    checkpoint_directory: str | None = None
    cached: Partitions | None = None
    """What `persist` stored."""
    retained: Partitions | None = None
    """A stored result that later jobs reuse, as they do Spark's shuffle files."""

    def __init__(self, partition_count: int, *parents: Node) -> None:
        self.partition_count = partition_count
        self.parents = parents

    def get_input_layout(self, layout: Layout) -> Layout | None:
        """What `compute` needs of the parents to give `layout`; None if it needs no parent."""
        return layout

    def compute(self, inputs: Sequence[Partitions], layout: Layout) -> Partitions:
        """Collective. Returns the records in `layout`, or in a stricter one."""
        raise NotImplementedError

    def retain(self, result: Partitions) -> Partitions:
        self.retained = result
        if result.layout == Layout.PARTITIONED:  # final, so the lineage can be freed
            self.parents = ()
        return result

    def is_reusable(self, layout: Layout) -> bool:
        result = self.cached or self.retained
        return result is not None and result.layout >= layout

    def evaluate(self, inputs: Sequence[Partitions], layout: Layout) -> Partitions:
        result = self.cached or self.retained
        if result is None or result.layout < layout:
            result = self.compute(inputs, layout)
        if self.checkpoint_directory:
            result = self.retain(store_checkpoint(result, self.checkpoint_directory))
            self.checkpoint_directory = self.cached = None
        is_stored = result is self.retained and (self.is_result_stored or result.get_length)
        if self.is_persisted and not self.cached and not is_stored:
            result = self.cached = store_partitions(result)
        return result


nodes: WeakValueDictionary[int, Node] = WeakValueDictionary()
referenced_nodes: dict[int, Node] = {}
"""Those that the script can still reach. Others live only as long as a descendant needs them."""


def get_node(node_id: int) -> Node:
    return nodes[node_id]


def add_node(node: Node) -> None:
    nodes[node.id] = referenced_nodes[node.id] = node


def release_node(node_id: int) -> None:
    node = referenced_nodes.pop(node_id)
    if node.cached:  # nothing can unpersist it now
        node.parents = ()


def set_persisted(node: Node, is_persisted: bool) -> None:
    node.is_persisted = is_persisted
    if not is_persisted:
        node.cached = None


def set_checkpoint_directory(node: Node, directory: str) -> None:
    node.checkpoint_directory = directory


def schedule_nodes(root: Node, root_layout: Layout) -> list[tuple[Node, Layout, tuple[Node, ...]]]:
    """Lists (node, layout, inputs) for the nodes that `root` needs, descendants first."""
    schedule = []
    demands = {root: root_layout}
    while demands:
        node = max(demands, key=lambda candidate: candidate.id)
        layout = demands.pop(node)
        if node.is_persisted or node.checkpoint_directory:
            layout = Layout.PARTITIONED
        input_layout = None if node.is_reusable(layout) else node.get_input_layout(layout)
        schedule.append((node, layout, () if input_layout is None else node.parents))
        if input_layout is not None:
            for parent in node.parents:
                demands[parent] = max(demands.get(parent, input_layout), input_layout)
    return schedule


def evaluate_plan(root: Node, layout: Layout) -> Partitions:
    """Collective. Runs the shuffles that `root` needs. A loop, since a lineage may be deep."""
    schedule = schedule_nodes(root, layout)
    consumer_counts = Counter(parent.id for _, _, inputs in schedule for parent in inputs)
    results: dict[int, Partitions] = {}
    while schedule:
        node, node_layout, inputs = schedule.pop()
        results[node.id] = node.evaluate([results[parent.id] for parent in inputs], node_layout)
        for parent in inputs:
            consumer_counts[parent.id] -= 1
            if consumer_counts[parent.id] == 0:
                del results[parent.id]
    return results[root.id]
