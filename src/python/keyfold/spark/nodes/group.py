"""groupByKey and cogroup."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import pairwise
from typing import Any, Generic, TypeVar

from keyfold._native import GroupReader, Step, Table
from keyfold.spark import runtime
from keyfold.spark.nodes.shuffle import POSITION_LIMIT, HashShuffle, get_first_position
from keyfold.spark.partitions import Layout, Partitions, StoredTable, write_table

T = TypeVar("T")

KEY_FIELD, POSITION_FIELD, VALUE_FIELD = range(3)


class ResultIterable(Generic[T]):
    """The values of one key. It can be iterated repeatedly, and has a length."""

    __slots__ = ("data",)

    def __init__(self, data: list[T] | StoredValues) -> None:
        self.data = data

    def __iter__(self) -> Iterator[T]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)

    def __reduce__(self) -> tuple[Any, ...]:
        return ResultIterable, (list(self.data),)


class StoredValues:
    """A group that is too large for memory. Each iteration decodes its rows again."""

    def __init__(self, stored: StoredTable, rows: range) -> None:
        self.stored, self.rows = stored, rows

    def __iter__(self) -> Iterator[Any]:
        return self.stored.read_rows(self.rows, VALUE_FIELD)

    def __len__(self) -> int:
        return len(self.rows)


def cluster_tables(tables: Iterable[Table]) -> StoredTable:
    """Collective. Stores the rows of each key as one run, ordered by table and then by row."""
    return StoredTable(reduce(Table.concatenate, tables).cluster_by_key())


def separate_colliding_keys(
    stored: StoredTable, input_count: int, rows: range
) -> dict[Any, Sequence[list[Any]]]:
    groups: dict[Any, Sequence[list[Any]]] = {}
    for key, position, value in stored.read_rows(rows, (KEY_FIELD, POSITION_FIELD, VALUE_FIELD)):
        lists = groups.setdefault(key, tuple([] for _ in range(input_count)))
        lists[position // (POSITION_LIMIT // input_count)].append(value)
    return groups


def view_large_group(stored: StoredTable, input_count: int, rows: range) -> dict[Any, Any]:
    def get_input_index(row: int) -> int:
        position: int = next(stored.read_rows(range(row, row + 1), POSITION_FIELD))
        return position // (POSITION_LIMIT // input_count)

    bounds = [bisect_left(rows, index, key=get_input_index) for index in range(input_count + 1)]
    views = tuple(StoredValues(stored, rows[first:end]) for first, end in pairwise(bounds))
    return {next(stored.read_rows(rows, KEY_FIELD)): views}


def read_groups(stored: StoredTable, rows: range, input_count: int = 1) -> Iterator[Any]:
    """Yields (key, values), or for several inputs (key, (values of each input...))."""

    def read_irregular_run(first_row: int, end_row: int, has_collision: bool) -> Iterable[Any]:
        read = separate_colliding_keys if has_collision else view_large_group
        groups = read(stored, input_count, range(first_row, end_row))
        return ((key, lists if input_count > 1 else lists[0]) for key, lists in groups.items())

    return GroupReader(
        stored.table,
        rows.start,
        rows.stop,
        input_count,
        POSITION_LIMIT // input_count,
        runtime.get_object_memory_limit(),
        read_irregular_run,
    )


def wrap_all_values(lists: Iterable[list[Any]]) -> tuple[ResultIterable[Any], ...]:
    return tuple(map(ResultIterable, lists))


def read_result_iterables(stored: StoredTable, rows: range, input_count: int) -> Iterator[Any]:
    groups = read_groups(stored, rows, input_count)
    if input_count == 1:
        return Step("map_values", groups, ResultIterable)
    return Step("map_values", groups, wrap_all_values)


class Group(HashShuffle[StoredTable]):
    """With several parents, a key's value is a tuple with a group for each."""

    is_result_stored = True
    input_count = 1

    def shuffle(self, inputs: Sequence[Partitions]) -> StoredTable:
        self.input_count = len(inputs)
        return cluster_tables(
            write_table("keyed", source.read_local(), get_first_position(index, len(inputs)))
            for index, source in enumerate(inputs)
        )

    def arrange(self, shuffled: StoredTable, layout: Layout) -> Partitions:
        read = partial(read_result_iterables, input_count=self.input_count)
        return self.arrange_runs(shuffled, layout, read)
