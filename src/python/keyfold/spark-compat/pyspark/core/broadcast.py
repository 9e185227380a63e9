from __future__ import annotations

from typing import Any, Generic, TypeVar

from keyfold.spark import plan, serialization
from keyfold.spark.driver import RemoteNode
from keyfold.spark.errors import create_job_error
from keyfold.spark.nodes.sources import BroadcastValue

T = TypeVar("T")


class Broadcast(Generic[T]):
    """A read-only value. It is pickled at once, and each rank unpickles it once."""

    def __init__(self, value: T) -> None:
        self._source: BroadcastValue | None = BroadcastValue(value)
        self._node: RemoteNode | None = RemoteNode(self._source)
        self._id = self._node.id

    def _get_source(self) -> BroadcastValue:
        if self._source is None:
            raise create_job_error(f"Attempted to use Broadcast({self._id}) after it was destroyed")
        return self._source

    @property
    def value(self) -> T:
        value: T = self._get_source().value
        return value

    def unpersist(self, blocking: bool = False) -> None:
        """Has no effect: the copies are freed once nothing refers to the broadcast."""

    def destroy(self, blocking: bool = False) -> None:
        self._source = self._node = None

    def __reduce__(self) -> tuple[Any, ...]:
        self._get_source()
        if serialization.sharing.dependencies is not None and self._node:
            serialization.sharing.dependencies.append(self._node)
        return TaskBroadcast, (self._id,)


class TaskBroadcast(Broadcast[T]):
    """What a broadcast unpickles as."""

    def __init__(self, node_id: int) -> None:
        source = plan.nodes.get(node_id)
        self._source = source if isinstance(source, BroadcastValue) else None
        self._node, self._id = None, node_id
