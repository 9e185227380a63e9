"""Seeded random pipelines against the model. repr() is compared, so types and order count."""

import datetime
import operator
import random
from collections import Counter, namedtuple
from decimal import Decimal
from fractions import Fraction
from functools import reduce

import model
import pytest
from keyfold.spark.partitions import Layout

Point = namedtuple("Point", "x y")

NUMBERS = [0, -0.0, False, 1, 1.0, True, -1, -2, 255, 256, -256, -257, 0.5, -0.5, 1.5, 5e-324]
NUMBERS += [2**53, 2.0**53, 2**53 + 1, 2**63 - 1, 2**63, -(2**63), -(2**63) - 1, 2**64, 2.0**64]
NUMBERS += [-(10**30), 10**30, 1e30, float("inf"), float("-inf")]
STRINGS = ["", "a", "a\0", "a\0b", "\0", "ab", "é", "\ud800", "\U0001f600", "x" * 13, "x" * 14]
SORTABLE_KEYS = [
    list(range(-6, 6)),
    NUMBERS,
    STRINGS,
    [b"", b"\0", b"\0\xff", b"\xff", b"a" * 20],
    [(number, text) for number in (1, 1.0, 1.5, -1) for text in STRINGS[:4]],
    [(), (1,), (1, 2), Point(1, 2), (1.0, 2, 3), (0.5,)],
    [Decimal("0.1"), Fraction(1, 10), Decimal(1), 1, Fraction(1, 2), 0.5, Fraction(1, 3)],
    [datetime.date(2020, month, 1) for month in range(1, 7)],
]
HASHABLE_KEYS = [None, (None, 1), "1", b"1", 1, 1 + 0j, 1j, frozenset([1]), frozenset([2])]
VALUES = [None, True, -0.0, 2**70, "", "\ud800", b"\0", (), [], [[1], (2.5, "x" * 40)], {"a": 1}]
VALUES += [Point(1, [2]), Decimal("1.10"), -129, 2**63 - 1]

REDUCERS = [
    (operator.add, lambda rng: rng.randrange(-99, 99)),
    (lambda a, b: a + b, lambda rng: rng.choice([2**62, -5, 2**63, True])),
    (lambda a, b: a + b, lambda rng: rng.choice("abc")),
    (operator.add, lambda rng: rng.random()),
    (max, lambda rng: rng.randrange(1000)),
    (lambda a, b: min(a, b), lambda rng: rng.randrange(1000)),
    (lambda a, b: (a[0] + b[0], max(a[1], b[1])), lambda rng: (rng.randrange(9), rng.randrange(9))),
    (lambda a, b: a - b, lambda rng: rng.randrange(1000)),
]


def generate_input(context, rng, keys, generate_value=lambda rng: rng.choice(VALUES)):
    """Returns an RDD of pairs and the same partitions as lists."""
    partitions = [
        [(rng.choice(keys), generate_value(rng)) for _ in range(rng.choice([0, 1, 30]))]
        for _ in range(rng.randint(1, 5))
    ]
    return context.parallelize(partitions, len(partitions)).flatMap(iter), partitions


def choose_keys(rng):
    return rng.choice([*SORTABLE_KEYS, HASHABLE_KEYS, SORTABLE_KEYS[0]])


def assert_matches(rdd, expected, rng):
    """An action that ignores order takes another path, so one sometimes runs first."""
    if rng.random() < 0.7:
        unordered = rdd.map(repr)._summarize(list, Layout.UNORDERED)
        assert Counter(unordered) == Counter(map(repr, model.flatten(expected)))
    assert repr(rdd.glom().collect()) == repr(expected)


@pytest.mark.parametrize("seed", range(32))
def test_reduces_by_key(context, seed):
    rng = random.Random(seed)
    function, generate_value = REDUCERS[seed % len(REDUCERS)]
    rdd, partitions = generate_input(context, rng, choose_keys(rng), generate_value)
    count = rng.randint(1, 5)
    expected = model.combine_by_key(partitions, count, lambda v: reduce(function, v), function)
    assert_matches(rdd.reduceByKey(function, count), expected, rng)


@pytest.mark.parametrize("seed", range(6))
def test_applies_zero_once_per_key_and_partition(context, seed):
    rng = random.Random(seed)
    rdd, partitions = generate_input(context, rng, choose_keys(rng))
    expected = model.combine_by_key(partitions, 3, lambda values: ["zero", *values], operator.add)
    actual = rdd.aggregateByKey(["zero"], lambda a, b: a.append(b) or a, operator.iadd, 3)
    assert_matches(actual, expected, rng)


@pytest.mark.parametrize("seed", range(24))
def test_joins_and_groups(context, seed):
    rng = random.Random(seed)
    keys, count = choose_keys(rng), rng.randint(1, 5)
    (left, left_lists), (right, right_lists) = (generate_input(context, rng, keys) for _ in "lr")
    method = ["join", "rightOuterJoin", "leftOuterJoin", "fullOuterJoin"][seed % 4]
    joined = getattr(left, method)(right, count)
    expected = model.join(left_lists, right_lists, count, seed % 4 // 2, seed % 2)
    assert_matches(joined, expected, rng)
    assert_matches(joined.groupByKey(2).mapValues(list), model.group_by_key(expected, 2), rng)
    cogrouped = left.cogroup(right, count).mapValues(lambda sides: tuple(map(list, sides)))
    assert_matches(cogrouped, model.cogroup(left_lists, right_lists, count), rng)


@pytest.mark.parametrize("seed", range(24))
def test_sorts_stably(context, seed):
    rng = random.Random(seed)
    rdd, partitions = generate_input(context, rng, SORTABLE_KEYS[seed % len(SORTABLE_KEYS)])
    is_ascending, count = rng.random() < 0.5, rng.randint(1, 4)
    expected = sorted(model.flatten(partitions), key=lambda p: p[0], reverse=not is_ascending)
    actual = rdd.sortByKey(is_ascending, count)
    assert repr(actual.zipWithIndex().collect()) == repr([p[::-1] for p in enumerate(expected)])
    actual_partitions = actual.glom().collect()
    assert len(actual_partitions) == count
    assert repr(model.flatten(actual_partitions)) == repr(expected)
    key_counts = [len({key for key, _ in part}) for part in actual_partitions]
    assert sum(key_counts) == len({key for key, _ in expected})


@pytest.mark.parametrize("seed", range(8))
def test_moves_records(context, seed):
    rng = random.Random(seed)
    keys = choose_keys(rng)
    (left, left_lists), (right, right_lists) = (generate_input(context, rng, keys) for _ in "lr")
    united, expected = (left + right.cache() + left), left_lists + right_lists + left_lists
    assert_matches(united, expected, rng)
    assert_matches(united.partitionBy(4), model.partition_by_key(expected, 4), rng)
    middle = len(expected) // 2
    halves = [model.flatten(expected[:middle]), model.flatten(expected[middle:])]
    assert_matches(united.coalesce(2), halves, rng)
    products = [[(a, b) for a in x for b in y] for x in left_lists for y in right_lists]
    assert_matches(left.cartesian(right), products, rng)
