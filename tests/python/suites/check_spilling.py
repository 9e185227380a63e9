"""Run with a small KEYFOLD_MEMORY. The records total ten times the ranks' budgets."""

import datetime
import operator

import pytest
from keyfold.spark import runtime

PADDING = "x" * 1000


@pytest.fixture
def row_count():
    return 10 * runtime.context.memory_budget * runtime.context.rank_count // len(PADDING)


def test_sorts_and_reduces(context, row_count):
    pairs = context.range(row_count).map(lambda number: (-number, PADDING)).cache()
    indexed_keys = pairs.sortByKey().keys().zipWithIndex()
    assert indexed_keys.filter(lambda p: p[1] - p[0] == row_count - 1).count() == row_count
    longest = pairs.map(lambda p: (p[0] // 2, p[1])).reduceByKey(operator.add).values().map(len)
    assert longest.stats().max() == 2 * len(PADDING)


def test_sorts_by_comparison(context, row_count):
    dates = context.range(row_count).map(
        lambda n: (datetime.date(2020, 1 + n % 2, 1), (n, PADDING))
    )
    numbers = dates.sortByKey().map(lambda pair: pair[1][0]).collect()
    assert numbers == [*range(0, row_count, 2), *range(1, row_count, 2)]


def test_groups_and_joins_one_large_key(context, row_count):
    pairs = context.range(row_count).map(lambda number: ("hot", (number, PADDING)))
    sums = pairs.groupByKey().mapValues(lambda values: (len(values), sum(n for n, _ in values)))
    assert sums.collect() == [("hot", (row_count, row_count * (row_count - 1) // 2))]
    joined = pairs.join(context.parallelize([("hot", 2), ("cold", 3)]))
    assert joined.count() == row_count
    assert joined.map(lambda pair: pair[1][1]).reduce(operator.add) == 2 * row_count
