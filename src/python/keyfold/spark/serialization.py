"""Pickles functions and values so that other ranks can load them.

cloudpickle sends a class that the script defines by value, which is too slow to repeat for every
record. So the driver *shares* such a class once, and records refer to it by its index.
"""

from __future__ import annotations

import io
import pickle
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import cloudpickle

T = TypeVar("T")

load_object = pickle.loads

shared_classes: dict[int, type] = {}
class_indexes: dict[type, int] = {}
unsent_classes: dict[int, Closure[type]] = {}
"""On the driver: the classes that the next job must deliver."""


class SharingState(threading.local):
    dependencies: list[object] | None = None
    """While the driver pickles something for the executors: the nodes that it refers to."""


sharing = SharingState()


@contextmanager
def share_with_executors() -> Iterator[list[object]]:
    """In this block, pickling a class of the script shares it. Yields the dependencies."""
    outer_dependencies = sharing.dependencies
    sharing.dependencies = dependencies = list[object]()
    try:
        yield dependencies
    finally:
        sharing.dependencies = outer_dependencies


def get_shared_class(index: int) -> type:
    return shared_classes[index]


def register_class(index: int, shared_class: type) -> None:
    shared_classes[index] = shared_class
    class_indexes[shared_class] = index


def find_class_index(candidate: type) -> int | None:
    """Returns the index of a shared class, first sharing it if it should and can be."""
    is_dynamic = candidate.__module__ == "__main__" or "<locals>" in candidate.__qualname__
    if is_dynamic and candidate not in class_indexes and sharing.dependencies is not None:
        index = max(shared_classes, default=0) + 1
        register_class(index, candidate)
        try:
            unsent_classes[index] = Closure(candidate)
        except BaseException:
            del shared_classes[index], class_indexes[candidate]
            raise
    return class_indexes.get(candidate)


class CodePickler(cloudpickle.CloudPickler):  # type: ignore[misc]
    """Pickles classes by value, so that executors see their current attributes and globals."""

    def reducer_override(self, item: object) -> Any:
        if isinstance(item, type):
            find_class_index(item)
        return super().reducer_override(item)


class DataPickler(cloudpickle.CloudPickler):  # type: ignore[misc]
    """Pickles shared classes by index."""

    def __init__(self) -> None:
        self.output = io.BytesIO()
        super().__init__(self.output)

    def reducer_override(self, item: object) -> Any:
        if isinstance(item, type) and (index := find_class_index(item)):
            return get_shared_class, (index,)
        return super().reducer_override(item)


idle_picklers: list[DataPickler] = []


def dump_object(value: object) -> bytes:
    pickler = idle_picklers.pop() if idle_picklers else DataPickler()
    pickler.dump(value)
    pickled = pickler.output.getvalue()
    pickler.clear_memo()
    pickler.output.seek(0)
    pickler.output.truncate()
    idle_picklers.append(pickler)
    return pickled


class Closure(Generic[T]):
    """A snapshot of functions and what they refer to. Each `load` returns a new copy."""

    def __init__(self, value: T) -> None:
        output = io.BytesIO()
        with share_with_executors() as self.dependencies:
            try:
                CodePickler(output).dump(value)
            except pickle.PickleError:
                raise
            except Exception as error:
                message = f"Could not serialize object: {type(error).__name__}: {error}"
                raise pickle.PicklingError(message) from None
        self.pickled = output.getvalue()

    def load(self) -> T:
        value: T = load_object(self.pickled)
        return value
