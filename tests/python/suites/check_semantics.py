"""Errors, shared variables, laziness and the recognition of reducers."""

import errno
import operator
import pickle
import random
import threading

import pytest
from keyfold.spark.reducers import find_aggregates
from py4j.protocol import Py4JJavaError
from pyspark import TaskContext


def fail_on_last(number):
    return 1 // (number - 7)


@pytest.mark.parametrize(
    "run",
    [
        lambda rdd: rdd.map(fail_on_last).collect(),
        lambda rdd: rdd.keyBy(fail_on_last).groupByKey().count(),
        lambda rdd: rdd.map(fail_on_last).cache().count(),
        lambda rdd: rdd.sortBy(fail_on_last).first(),
        lambda rdd: rdd.keyBy(abs).reduceByKey(max, 4, fail_on_last).collect(),
        lambda rdd: rdd.map(lambda n: (0, n)).reduceByKey(lambda _, n: fail_on_last(n)).count(),
    ],
)
def test_continues_after_user_exception(context, run):
    numbers = context.range(8, numSlices=8)
    with pytest.raises(ZeroDivisionError) as caught:
        run(numbers)
    assert isinstance(caught.value, Py4JJavaError)
    assert str(caught.value).count("ZeroDivisionError") == 1
    assert "in fail_on_last" in str(caught.value)
    assert numbers.sum() == 28


def test_preserves_exception_attributes(context):
    class CodedError(Exception):
        def __init__(self, code):
            super().__init__(code)
            self.code = code

    def raise_coded_error(number):
        if number == 3:
            raise CodedError(number)

    with pytest.raises(CodedError) as caught:
        context.range(4).foreach(raise_coded_error)
    assert caught.value.code == 3
    with pytest.raises(FileNotFoundError) as caught:
        context.parallelize(["/nonexistent"]).foreach(open)
    assert (caught.value.errno, caught.value.filename) == (errno.ENOENT, "/nonexistent")


def test_failure_interrupts_other_ranks(context):
    """Only the first partition fails, and the others would run for days."""
    with pytest.raises(ZeroDivisionError):
        context.range(10**15).map(fail_on_last).count()


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda c: c.range(4).map(lambda _: next(iter(()))).count(), "Caught StopIteration"),
        (lambda c: c.range(2).mapPartitions(next).zipWithIndex().count(), "Caught StopIteration"),
        (lambda c: c.range(4).map(lambda _: threading.Lock()).collect(), "cannot pickle"),
        (lambda c: c.range(4).map(__import__("sys").exit).count(), "SystemExit"),
        (lambda c: c.range(4).groupByKey().count(), "cannot unpack non-iterable int"),
        (lambda c: c.parallelize([(1, 2, 3)]).reduceByKey(max).count(), "too many values"),
        (lambda c: c.parallelize([([1], 2)]).groupByKey().count(), "unhashable type: 'list'"),
        (lambda c: c.parallelize([1, "a"]).sortBy(lambda x: x).count(), "'<' not supported"),
        (lambda c: c.parallelize([1, None]).sortBy(lambda x: x).count(), "'<' not supported"),
        (lambda c: c.range(4).zip(c.range(5)).count(), "same number of elements"),
        (lambda c: c.range(4).pipe("false", checkCode=True).count(), "error code 1"),
        (lambda c: c.textFile("/nonexistent").count(), "Input path does not exist"),
    ],
)
def test_reports_cause_of_failure(context, run, message):
    with pytest.raises(Py4JJavaError, match=message):
        run(context)


def test_rejects_driver_objects_in_closures(context):
    numbers = context.range(4)
    with pytest.raises(pickle.PicklingError, match="reference an RDD"):
        numbers.map(lambda _: numbers.count()).collect()
    with pytest.raises(pickle.PicklingError, match="reference SparkContext"):
        numbers.map(lambda _: context.appName).collect()


def test_names_unsupported_features(context):
    with pytest.raises(NotImplementedError, match="RDD.saveAsHadoopFile"):
        context.range(1).saveAsHadoopFile("x")
    with pytest.raises(NotImplementedError, match="hdfs://"):
        context.textFile("hdfs://namenode/x").count()
    with pytest.raises(ImportError, match="keyfold does not support pyspark.sql.functions"):
        from pyspark.sql.functions import col  # noqa: F401


def test_accumulates_once_per_computation(context):
    counter = context.accumulator(0)
    pairs = context.range(100).map(lambda number: counter.add(1) or (number % 3, 1.5))
    totals = pairs.reduceByKey(operator.add)
    assert (totals.count(), len(totals.collect()), counter.value) == (3, 3, 100)
    pairs.cache().count(), pairs.count()
    assert counter.value == 200
    pairs.unpersist().count()
    assert counter.value == 300
    with pytest.raises(Py4JJavaError, match="inside tasks"):
        pairs.foreach(lambda _: counter.value)


def test_broadcast_outlives_its_variable(context):
    def create_rdd():
        table = context.broadcast({0: "even", 1: "odd"})
        return context.range(4).map(lambda number: (table.value[number % 2], 1)).groupByKey()

    assert sorted(create_rdd().mapValues(len).collect()) == [("even", 2), ("odd", 2)]


def test_isolates_driver_from_tasks(context):
    seen, data = [], [[1], [2]]
    rdd = context.parallelize(data)
    data[0].append(9)
    random.seed(5)
    expected = random.Random(5).random()
    rdd.foreach(lambda items: (seen.append(items), items.clear(), random.random()))
    assert (seen, rdd.collect(), random.random()) == ([], [[1], [2]], expected)


def test_separates_keys_with_equal_hashes(context):
    first, second = frozenset([-1]), frozenset([-2])
    assert hash(first) == hash(second)
    pairs = context.parallelize([(first, 1), (second, 10), (first, 2)])
    assert pairs.reduceByKey(operator.add).collectAsMap() == {first: 3, second: 10}
    joined = pairs.leftOuterJoin(context.parallelize([(second, "x")]))
    assert sorted(joined.values().collect()) == [(1, None), (2, None), (10, "x")]


def test_take_computes_only_needed_records(context):
    assert context.range(8).map(fail_on_last).take(3) == [-1, -1, -1]
    assert context.range(10**15).first() == 0


def test_task_context_has_partition_after_shuffle(context):
    totals = context.range(20).keyBy(abs).reduceByKey(max, 5)
    assert totals.filter(lambda pair: TaskContext.get().partitionId() == pair[0] % 5).count() == 20
    assert TaskContext.get() is None


def test_evaluates_deep_lineage(context):
    rdd = context.parallelize([(0, 0)], 2)
    for _ in range(1100):
        rdd = rdd.mapValues(lambda value: value + 1)
    assert rdd.collect() == [(0, 1100)]


def test_accepts_empty_rdd_everywhere(context):
    empty = context.emptyRDD()
    shuffled = [empty.distinct(), empty.groupByKey(), empty.sortByKey(), empty.join(empty)]
    for rdd in [*shuffled, empty + empty, empty.cartesian(empty), empty.zipWithIndex()]:
        assert (rdd.count(), rdd.collect(), rdd.glom().collect()) == (0, [], [])


def test_recognizes_only_equivalent_reducers():
    def add_named(left, right):
        """A docstring changes the constants."""
        return left[0] + right[0], min(left[1], right[1])

    assert find_aggregates(lambda a, b: a + b) == ("sum",)
    assert find_aggregates(add_named) == ("sum", "min")
    assert find_aggregates(lambda a, b: a + a) == ()
    assert find_aggregates(lambda a, b: (a[0] + b[1], a[1] + b[0])) == ()
    assert find_aggregates(eval("lambda a, b: max(a, b)", {"max": min})) == ()
