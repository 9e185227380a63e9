"""An RDD's place in the plan: its node, its partitioner and its storage."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, NoReturn, TypeVar, cast

from keyfold.spark import driver, jobs, plan
from keyfold.spark.driver import RemoteNode
from keyfold.spark.errors import create_job_error
from keyfold.spark.nodes.narrow import Pipeline, Transformation
from keyfold.spark.part_files import SUCCESS_FILE
from keyfold.spark.partitions import Layout
from pyspark._unsupported import reject_attribute
from pyspark.errors import PySparkRuntimeError
from pyspark.storagelevel import StorageLevel

if TYPE_CHECKING:
    from pyspark.core.context import SparkContext
    from pyspark.core.rdd import RDD

T_co = TypeVar("T_co", covariant=True)
U = TypeVar("U")

_rdd_ids = itertools.count()


@dataclass(frozen=True)
class Partitioner:
    numPartitions: int
    partitionFunc: Callable[[Any], int]

    def __call__(self, key: Any) -> int:
        return self.partitionFunc(key) % self.numPartitions


class Lineage(NamedTuple):
    """For toDebugString. It refers to no RDD, so it keeps no stored data alive."""

    label: str
    parents: tuple[Lineage, ...]


class RDDBase(Generic[T_co]):
    _lineage: Lineage

    def __init__(
        self,
        context: SparkContext,
        kind: str,
        create_node: Callable[[], RemoteNode],
        parents: Iterable[RDDBase[Any]] = (),
        partitioner: Partitioner | None = None,
    ) -> None:
        """`create_node` is called once, when the node is first needed."""
        self.ctx = context
        self.partitioner = partitioner
        self.is_cached = self.is_checkpointed = False
        self._id = next(_rdd_ids)
        parent_lineages = tuple(rdd._lineage for rdd in parents)
        self._lineage = Lineage(f"{kind}[{self._id}]", parent_lineages)
        self._node: RemoteNode | Callable[[], RemoteNode] = create_node
        self._pipeline: tuple[RDDBase[Any], tuple[Transformation, ...]] | None = None
        self._name: str | None = None
        self._storage_level = StorageLevel.NONE
        self._checkpoint_directory: str | None = None
        self._is_locally_checkpointed = False
        self._resource_profile: object = None

    def _get_node(self) -> RemoteNode:
        if not isinstance(self._node, RemoteNode):
            self._node = self._node()
        return self._node

    def _derive(
        self,
        kind: str,
        node: plan.Node,
        others: Iterable[RDDBase[Any]] = (),
        partitioner: Partitioner | None = None,
    ) -> RDD[Any]:
        """Returns the RDD of `node`, whose parents are this RDD and `others`."""
        remote_node = RemoteNode(node)
        rdd = type(self)(self.ctx, kind, lambda: remote_node, [self, *others], partitioner)
        return cast("RDD[Any]", rdd)

    def _transform(self, step: Transformation, preserves_partitioning: bool = False) -> RDD[Any]:
        """Appends a narrow step. As in PySpark, functions are pickled when the node is needed."""
        is_fusible = not (self.is_cached or self.is_checkpointed)
        source, steps = self._pipeline if self._pipeline and is_fusible else (self, ())
        steps = (*steps, step)
        rdd = type(self)(
            self.ctx,
            "PythonRDD",
            lambda: RemoteNode(Pipeline(source._get_node(), steps)),
            [source],
            self.partitioner if preserves_partitioning else None,
        )
        rdd._pipeline = (source, steps)
        return cast("RDD[Any]", rdd)

    def _transform_partitions(
        self, function: Callable[[Iterator[T_co]], Iterable[U]], layout: Layout
    ) -> RDD[U]:
        """mapPartitions for a `function` that cannot observe more than `layout`."""
        step = Transformation("partition", lambda _, records: function(records), layout)
        return self._transform(step)

    def _submit(self, job: Callable[..., U], *arguments: object) -> U:
        """Runs `job(node, *arguments)` on the executors."""
        self.ctx._require_active()
        return driver.submit_job(partial(job, self._get_node(), *arguments))

    def _summarize(
        self, function: Callable[[Iterator[T_co]], Iterable[U]], layout: Layout
    ) -> list[U]:
        """Collects the results of `function` for each partition."""
        return self._transform_partitions(function, layout)._submit(jobs.collect_records, layout)

    def _get_default_partition_count(self, *others: RDDBase[Any]) -> int:
        """The number of partitions after a shuffle of this RDD and `others`."""
        if self.ctx._conf.contains("spark.default.parallelism"):
            return self.ctx.defaultParallelism
        rdds = [self] if self._is_copartitioned(others) else [self, *others]
        return sum(rdd.getNumPartitions() for rdd in rdds)

    def _is_copartitioned(self, others: Iterable[RDDBase[Any]]) -> bool:
        return all(self.partitioner and rdd.partitioner == self.partitioner for rdd in others)

    def __reduce__(self) -> NoReturn:
        raise PySparkRuntimeError(
            "It appears that you are attempting to broadcast an RDD or reference an RDD from an "
            "action or transformation. Only the driver can use an RDD; collect it, or join with it."
        )

    def __repr__(self) -> str:
        return f"{self._name} {self._lineage.label}" if self._name else self._lineage.label

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name == "toDF" or "Hadoop" in name or "Sequence" in name or name.startswith("_j"):
                reject_attribute("RDD", name)
            raise AttributeError(f"'RDD' object has no attribute {name!r}", name=name, obj=self)

    @property
    def context(self) -> SparkContext:
        return self.ctx

    def id(self) -> int:
        return self._id

    def name(self) -> str | None:
        return self._name

    def setName(self, name: str) -> RDD[T_co]:
        self._name = name
        return cast("RDD[T_co]", self)

    def getNumPartitions(self) -> int:
        return (self._pipeline[0] if self._pipeline else self)._get_node().partition_count

    def toDebugString(self) -> bytes:
        lines, visited = [f"({self.getNumPartitions()}) {self!r}"], set()
        stack = [(1, parent) for parent in reversed(self._lineage.parents)]
        while stack:
            depth, lineage = stack.pop()
            lines.append(" |  " * depth + lineage.label)
            if lineage.label not in visited:
                visited.add(lineage.label)
                depth += len(lineage.parents) > 1
                stack += [(depth, parent) for parent in reversed(lineage.parents)]
        return "\n".join(lines).encode()

    def cache(self) -> RDD[T_co]:
        return self.persist(StorageLevel.MEMORY_ONLY)

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> RDD[T_co]:
        if not isinstance(storageLevel, StorageLevel):
            raise TypeError("storageLevel must be of type pyspark.StorageLevel")
        if self._storage_level not in (StorageLevel.NONE, storageLevel):
            raise create_job_error(
                f"Cannot change the storage level of an RDD from {self._storage_level} to "
                f"{storageLevel}; call unpersist() first"
            )
        driver.send_command(plan.set_persisted, self._get_node(), True)
        self.is_cached, self._storage_level = True, storageLevel
        return cast("RDD[T_co]", self)

    def unpersist(self, blocking: bool = False) -> RDD[T_co]:
        if self.is_cached:
            driver.send_command(plan.set_persisted, self._get_node(), False)
        self.is_cached, self._storage_level = False, StorageLevel.NONE
        return cast("RDD[T_co]", self)

    def getStorageLevel(self) -> StorageLevel:
        return self._storage_level

    def checkpoint(self) -> None:
        """The next job that needs this RDD writes it to the checkpoint directory."""
        if self.ctx._checkpoint_directory is None:
            raise create_job_error("Checkpoint directory has not been set in the SparkContext")
        if not self.is_checkpointed:
            directory = os.path.join(self.ctx._checkpoint_directory, f"rdd-{self._id}")
            driver.send_command(plan.set_checkpoint_directory, self._get_node(), directory)
            self.is_checkpointed, self._checkpoint_directory = True, directory

    def localCheckpoint(self) -> None:
        self._is_locally_checkpointed = True
        if not self.is_cached:
            self.persist(StorageLevel.MEMORY_AND_DISK)

    def getCheckpointFile(self) -> str | None:
        directory = self._checkpoint_directory
        is_written = directory and os.path.exists(os.path.join(directory, SUCCESS_FILE))
        return f"file:{directory}" if is_written else None

    def isCheckpointed(self) -> bool:
        if self._is_locally_checkpointed:
            return self._submit(jobs.check_cached)
        return self.getCheckpointFile() is not None

    def isLocallyCheckpointed(self) -> bool:
        return self._is_locally_checkpointed

    def cleanShuffleDependencies(self, blocking: bool = False) -> None:
        """Has no effect: a shuffle's data is freed as soon as no RDD can need it."""

    def withResources(self, profile: object) -> RDD[T_co]:
        """Only records `profile`: the launcher has already assigned the resources."""
        self._resource_profile = profile
        return cast("RDD[T_co]", self)

    def getResourceProfile(self) -> object:
        return self._resource_profile
