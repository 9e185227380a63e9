"""The actions of RDD that return or save records."""

from __future__ import annotations

import heapq
import math
import random
import sys
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from itertools import chain, islice
from typing import Any, TypeVar

from keyfold._native import count_items
from keyfold.spark import jobs, part_files
from keyfold.spark.errors import create_unsupported_error
from keyfold.spark.input_files import resolve_path
from keyfold.spark.partitions import Layout
from pyspark.core.rdd_transformations import Transformations
from pyspark.core.sampling import compute_oversampling_fraction

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
U = TypeVar("U")

CODEC_EXTENSIONS = {"GzipCodec": ".gz", "BZip2Codec": ".bz2"}
MAX_SAMPLE_SIZE = sys.maxsize - int(10 * math.sqrt(sys.maxsize))
TAKE_GROWTH_FACTOR = 4


def apply_unless_empty(function: Callable[[Iterable[T]], U], records: Iterator[T]) -> list[U]:
    return [function(chain([first], records)) for first in islice(records, 1)]


def require_valid_depth(depth: int) -> None:
    if depth < 1:
        raise ValueError(f"Depth cannot be smaller than 1 but got {depth}.")


class Actions(Transformations[T_co]):
    def collect(self) -> list[T_co]:
        return self._submit(jobs.collect_records, Layout.ORDERED)

    def collectWithJobGroup(
        self, groupId: str, description: str, interruptOnCancel: bool = False
    ) -> list[T_co]:
        self.ctx.setJobGroup(groupId, description, interruptOnCancel)
        return self.collect()

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[T_co]:
        """Runs a job for each partition, so the driver holds one at a time."""
        for index in range(self.getNumPartitions()):
            yield from self._submit(jobs.collect_partitions, [index])

    def count(self) -> int:
        return sum(self._summarize(lambda records: [count_items(records)], Layout.UNORDERED))

    def countByValue(self) -> dict[T_co, int]:
        totals: dict[T_co, int] = defaultdict(int)
        for record, count in self._summarize(lambda part: Counter(part).items(), Layout.ORDERED):
            totals[record] += count
        return totals

    def take(self, num: int) -> list[T_co]:
        """Computes the first partition, and then more and more until it has `num` records."""
        records: list[T_co] = []
        indexes = range(self.getNumPartitions())
        first, end = 0, 1
        while len(records) < num and first < len(indexes):
            records += self._take_from(indexes[first:end], num - len(records))
            first, end = end, end * (1 + TAKE_GROWTH_FACTOR)
        return records[:num]

    def _take_from(self, indexes: range, limit: int) -> list[T_co]:
        limit = min(limit, sys.maxsize)
        heads = self.mapPartitions(lambda records: islice(records, limit))
        return heads._submit(jobs.collect_partitions, indexes)

    def first(self) -> T_co:
        for record in self.take(1):
            return record
        raise ValueError("RDD is empty")

    def isEmpty(self) -> bool:
        return not self.take(1)

    def takeSample(self, withReplacement: bool, num: int, seed: int | None = None) -> list[T_co]:
        if num < 0:
            raise ValueError("Sample size cannot be negative.")
        if num > MAX_SAMPLE_SIZE:
            raise ValueError(f"Sample size cannot be greater than {MAX_SAMPLE_SIZE}.")
        if num == 0 or (total := self.count()) == 0:
            return []
        generator = random.Random(seed)
        if not withReplacement and num >= total:
            samples = self.collect()
        else:
            fraction = compute_oversampling_fraction(num, total, withReplacement)
            while len(samples := self.sample(withReplacement, fraction, seed).collect()) < num:
                seed = generator.randint(0, sys.maxsize)
        generator.shuffle(samples)
        return samples[:num]

    def top(self, num: int, key: Callable[[T_co], Any] | None = None) -> list[T_co]:
        select: Callable[[Iterable[Any]], list[Any]] = partial(heapq.nlargest, num, key=key)
        return select(self._summarize(select, Layout.ORDERED))

    def takeOrdered(self, num: int, key: Callable[[T_co], Any] | None = None) -> list[T_co]:
        if num < 0:
            raise ValueError("top N cannot be negative.")
        select: Callable[[Iterable[Any]], list[Any]] = partial(heapq.nsmallest, num, key=key)
        return select(self._summarize(select, Layout.ORDERED))

    def _reduce_with(self, function: Callable[[Iterable[Any]], Any], layout: Layout) -> T_co:
        """Applies `function` to each partition that is not empty, and then to the results."""
        results = self._summarize(partial(apply_unless_empty, function), layout)
        if not results:
            raise ValueError("Can not reduce() empty RDD")
        result: T_co = function(results)
        return result

    def reduce(self, f: Callable[[T_co, T_co], T_co]) -> T_co:
        return self._reduce_with(partial(reduce, f), Layout.PARTITIONED)

    def max(self, key: Callable[[T_co], Any] | None = None) -> T_co:
        return self._reduce_with(partial(max, key=key), Layout.ORDERED if key else Layout.UNORDERED)

    def min(self, key: Callable[[T_co], Any] | None = None) -> T_co:
        return self._reduce_with(partial(min, key=key), Layout.ORDERED if key else Layout.UNORDERED)

    def _fold_partitions(self, zero: U, function: Callable[[U, T_co], U]) -> list[U]:
        return self._summarize(lambda part: [reduce(function, part, zero)], Layout.PARTITIONED)

    def aggregate(
        self, zeroValue: U, seqOp: Callable[[U, T_co], U], combOp: Callable[[U, U], U]
    ) -> U:
        return reduce(combOp, self._fold_partitions(zeroValue, seqOp), zeroValue)

    def fold(self: Actions[T], zeroValue: T, op: Callable[[T, T], T]) -> T:
        return self.aggregate(zeroValue, op, op)

    def treeReduce(self, f: Callable[[T_co, T_co], T_co], depth: int = 2) -> T_co:
        """The same as `reduce`: the driver merges the partitions' results at any `depth`."""
        require_valid_depth(depth)
        return self.reduce(f)

    def treeAggregate(
        self,
        zeroValue: U,
        seqOp: Callable[[U, T_co], U],
        combOp: Callable[[U, U], U],
        depth: int = 2,
    ) -> U:
        require_valid_depth(depth)
        states = self._fold_partitions(zeroValue, seqOp)
        return reduce(combOp, states) if states else zeroValue

    def foreach(self, f: Callable[[T_co], object]) -> None:
        self.map(f)._summarize(partial(deque, maxlen=0), Layout.ORDERED)

    def foreachPartition(self, f: Callable[[Iterator[T_co]], object]) -> None:
        def visit_partition(records: Iterator[T_co]) -> Iterable[Any]:
            result = f(records)  # a generator does nothing until it is consumed
            return deque(result if isinstance(result, Iterable) else (), maxlen=0)

        self._summarize(visit_partition, Layout.PARTITIONED)

    def _save(self, path: str, extension: str, write: Callable[[str, Any], None]) -> None:
        with part_files.stage_directory(resolve_path(path)) as directory:

            def write_partition(index: int, records: Iterator[Any]) -> Iterable[Any]:
                write(part_files.get_part_path(directory, index, extension), records)
                return ()

            self.mapPartitionsWithIndex(write_partition).collect()

    def saveAsTextFile(self, path: str, compressionCodecClass: str | None = None) -> None:
        codec = (compressionCodecClass or "").rpartition(".")[2]
        if codec and codec not in CODEC_EXTENSIONS:
            reason = f"use {' or '.join(CODEC_EXTENSIONS)}"
            raise create_unsupported_error(f"the codec {compressionCodecClass}", reason)
        self._save(path, CODEC_EXTENSIONS.get(codec, ""), part_files.write_text_file)

    def saveAsPickleFile(self, path: str, batchSize: int = 10) -> None:
        batch_size = batchSize if batchSize > 0 else part_files.BATCH_SIZE
        self._save(path, "", partial(part_files.write_pickle_file, batch_size=batch_size))
