from __future__ import annotations

from typing import Generic, TypeVar

from keyfold._native import portable_hash
from pyspark.core.rdd_base import Partitioner
from pyspark.core.rdd_statistics import BoundedFloat, Statistics

__all__ = ["RDD", "BoundedFloat", "Partitioner", "PipelinedRDD", "RDDBarrier", "portable_hash"]

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class RDD(Statistics[T_co]):
    """A lazy, partitioned collection of Python objects. Its base classes have the methods."""

    def barrier(self) -> RDDBarrier[T_co]:
        return RDDBarrier(self)


class RDDBarrier(Generic[T]):
    """All ranks run every stage together, so a barrier stage is an ordinary one."""

    def __init__(self, rdd: RDD[T]) -> None:
        self.rdd = rdd
        self.mapPartitions = rdd.mapPartitions
        self.mapPartitionsWithIndex = rdd.mapPartitionsWithIndex


PipelinedRDD = RDD
