"""RDD operations on plain lists of partitions, with PySpark's numbering and order."""

import sys
from functools import reduce


def compute_hash(key):
    if not isinstance(key, tuple):
        return 0 if key is None else hash(key)
    state = 0x345678
    for item in key:
        state = (state ^ compute_hash(item)) * 1000003 & sys.maxsize
    return state ^ len(key)


def flatten(partitions):
    return [record for partition in partitions for record in partition]


def map_partitions(partitions, function):
    return [list(function(partition)) for partition in partitions]


def partition_by_key(partitions, count):
    pairs = flatten(partitions)
    return [[pair for pair in pairs if compute_hash(pair[0]) % count == i] for i in range(count)]


def group_pairs(pairs):
    groups = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups.items()


def group_by_key(partitions, count):
    return map_partitions(partition_by_key(partitions, count), group_pairs)


def combine_by_key(partitions, count, fold, merge):
    def fold_groups(function):
        return lambda pairs: [(key, function(values)) for key, values in group_pairs(pairs)]

    states = partition_by_key(map_partitions(partitions, fold_groups(fold)), count)
    return map_partitions(states, fold_groups(lambda values: reduce(merge, values)))


def cogroup(left, right, count):
    def split_sides(tagged_values):
        return tuple([value for tag, value in tagged_values if tag == side] for side in (0, 1))

    tagged = [
        [(key, (side, value)) for key, value in flatten(partitions)]
        for side, partitions in enumerate((left, right))
    ]
    return map_partitions(
        group_by_key(tagged, count), lambda groups: [(k, split_sides(v)) for k, v in groups]
    )


def join(left, right, count, preserves_left, preserves_right):
    return map_partitions(
        cogroup(left, right, count),
        lambda groups: [
            (key, (left_value, right_value))
            for key, (left_values, right_values) in groups
            for left_value in left_values or [None] * preserves_right
            for right_value in right_values or [None] * preserves_left
        ],
    )
