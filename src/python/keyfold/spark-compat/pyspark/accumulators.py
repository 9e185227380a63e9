from __future__ import annotations

import copy
import itertools
from typing import Any, Generic, TypeVar

from keyfold.spark import driver, runtime
from pyspark.errors import PySparkRuntimeError

T = TypeVar("T")

_accumulator_ids = itertools.count()


class AccumulatorParam(Generic[T]):
    """Defines how the values of an accumulator add up."""

    def zero(self, value: T) -> T:
        """Returns the neutral element that has the shape of `value`."""
        raise NotImplementedError

    def addInPlace(self, value1: T, value2: T) -> T:
        """Returns the sum. It may modify `value1`."""
        raise NotImplementedError


class AddingAccumulatorParam(AccumulatorParam[Any]):
    def __init__(self, zero_value: Any) -> None:
        self.zero_value = zero_value

    def zero(self, value: Any) -> Any:
        return self.zero_value

    def addInPlace(self, value1: Any, value2: Any) -> Any:
        value1 += value2
        return value1


INT_ACCUMULATOR_PARAM = AddingAccumulatorParam(0)
FLOAT_ACCUMULATOR_PARAM = AddingAccumulatorParam(0.0)
COMPLEX_ACCUMULATOR_PARAM = AddingAccumulatorParam(0j)


class Accumulator(Generic[T]):
    """Tasks add to it, and the driver reads it."""

    def __init__(self, value: T, accum_param: AccumulatorParam[T]) -> None:
        self.aid = next(_accumulator_ids)
        self.accum_param = accum_param
        self._value = value
        driver.update_handlers[self.aid] = self.add

    def __reduce__(self) -> tuple[Any, ...]:
        return TaskAccumulator, (self.aid, self.accum_param.zero(self._value), self.accum_param)

    @property
    def value(self) -> T:
        self._require_driver()
        return self._value

    @value.setter
    def value(self, value: T) -> None:
        self._require_driver()
        self._value = value

    def _require_driver(self) -> None:
        if isinstance(self, TaskAccumulator):
            raise PySparkRuntimeError("Accumulator.value cannot be accessed inside tasks")

    def add(self, term: T) -> None:
        self._value = self.accum_param.addInPlace(self._value, term)

    def __iadd__(self, term: T) -> Accumulator[T]:
        self.add(term)
        return self

    def __str__(self) -> str:
        return str(self._value)

    def __repr__(self) -> str:
        return f"Accumulator<id={self.aid}, value={self._value}>"


class TaskAccumulator(Accumulator[T]):
    """What an accumulator unpickles as. Its `_value` is the zero."""

    def __init__(self, aid: int, zero: T, accum_param: AccumulatorParam[T]) -> None:
        self.aid, self._value, self.accum_param = aid, zero, accum_param

    def add(self, term: T) -> None:
        updates = runtime.pending_updates
        total = updates[self.aid] if self.aid in updates else copy.deepcopy(self._value)
        updates[self.aid] = self.accum_param.addInPlace(total, term)
