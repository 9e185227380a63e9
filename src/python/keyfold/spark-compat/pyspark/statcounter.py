from __future__ import annotations

import copy
import math
from collections.abc import Iterable
from typing import Any


def _is_array(value: object) -> bool:
    return hasattr(value, "__array_ufunc__")


def _compute_square_root(value: Any) -> Any:
    return value**0.5 if _is_array(value) else math.sqrt(value)


class StatCounter:
    """Count, mean, variance and extremes in one pass, of numbers or of NumPy arrays.

    The updates are Welford's, and the merge is that of Chan, Golub and LeVeque.
    """

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        self.n = 0
        self.mu: Any = 0.0
        self.m2: Any = 0.0
        self.minValue: Any = math.inf
        self.maxValue: Any = -math.inf
        for value in () if values is None else values:
            self.merge(value)

    def _extend_range(self, low: Any, high: Any) -> None:
        if _is_array(low):
            import numpy

            self.minValue = numpy.minimum(self.minValue, low)
            self.maxValue = numpy.maximum(self.maxValue, high)
            return
        if low < self.minValue or low != low:
            self.minValue = low + 0.0
        if high > self.maxValue or high != high:
            self.maxValue = high + 0.0

    def merge(self, value: Any) -> StatCounter:
        self.n += 1
        deviation = value - self.mu
        self.mu = self.mu + deviation / self.n
        self.m2 = self.m2 + deviation * (value - self.mu)
        self._extend_range(value, value)
        return self

    def mergeStats(self, other: StatCounter) -> StatCounter:
        if not isinstance(other, StatCounter):
            raise TypeError(f"Can only merge StatCounter but got {type(other)}")
        if self.n == 0 or other.n == 0:
            vars(self).update(vars(other if other.n else self))
            return self
        count, difference = self.n + other.n, other.mu - self.mu
        # Correcting the mean of the much larger side loses the least precision.
        if self.n > 10 * other.n:
            mean = self.mu + difference * other.n / count
        elif other.n > 10 * self.n:
            mean = other.mu - difference * self.n / count
        else:
            mean = (self.mu * self.n + other.mu * other.n) / count
        self.m2 = self.m2 + (other.m2 + difference * difference * self.n * other.n / count)
        self.n, self.mu = count, mean
        self._extend_range(other.minValue, other.maxValue)
        return self

    def copy(self) -> StatCounter:
        return copy.deepcopy(self)

    def count(self) -> int:
        return self.n

    def mean(self) -> Any:
        return self.mu

    def sum(self) -> Any:
        return self.n * self.mu

    def min(self) -> Any:
        return self.minValue

    def max(self) -> Any:
        return self.maxValue

    def variance(self) -> Any:
        return self.m2 / self.n if self.n > 0 else math.nan

    def sampleVariance(self) -> Any:
        return self.m2 / (self.n - 1) if self.n > 1 else math.nan

    def stdev(self) -> Any:
        return _compute_square_root(self.variance())

    def sampleStdev(self) -> Any:
        return _compute_square_root(self.sampleVariance())

    def asDict(self, sample: bool = False) -> dict[str, Any]:
        """As in PySpark, `sample=True` selects the population's variance, not the sample's."""
        summary = {name: getattr(self, name)() for name in ("count", "mean", "sum", "min", "max")}
        variance = self.variance() if sample else self.sampleVariance()
        return summary | {"stdev": _compute_square_root(variance), "variance": variance}

    def __repr__(self) -> str:
        names = ("count", "mean", "stdev", "max", "min")
        return "(" + ", ".join(f"{name}: {getattr(self, name)()}" for name in names) + ")"
