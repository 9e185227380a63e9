"""The lazy dataset, and its conversions to other libraries' tables."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, get_args

from keyfold._methods import DatasetSteps
from keyfold._native import Handle, read_columns

if TYPE_CHECKING:
    import pandas
    from numpy.typing import NDArray

    from keyfold.context import Context

Destination = Literal["local", "root", "all"]
"""Each rank gets its own records; rank 0 gets all and the others none; or every rank gets all."""

MAX_REPR_STEPS = 12


class Field(NamedTuple):
    name: str
    type: str
    is_key: bool


class ArrowStream:
    """The result of an action, which one consumer of `__arrow_c_stream__` can read."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        capsule, self._capsule = self._capsule, None
        if capsule is None:
            raise ValueError("the Arrow stream has been consumed; call to_arrow() again")
        return capsule


class Dataset(DatasetSteps):
    """Keyed records on all ranks of a context.

    A transformation is local and lazy. An action is collective, and raises Error on all ranks.
    """

    _handle: Handle

    def __init__(self, context: Context, handle: Handle, steps: tuple[str, ...]) -> None:
        self._context = context
        self._handle = handle
        self._steps = steps if len(steps) <= MAX_REPR_STEPS else ("..", *steps[2:])

    def __repr__(self) -> str:
        return f"<keyfold.Dataset {'.'.join(self._steps)}>"

    def cache(self) -> Self:
        """Makes the next action store the records, in memory or in the spill file."""
        self._handle.set_cached(True)
        return self

    def unpersist(self) -> Self:
        """Frees the records that cache() stored."""
        self._handle.set_cached(False)
        return self

    def get_schema(self) -> list[Field]:
        """An action. Returns the fields."""
        return [Field(*field) for field in self._handle.get_schema()]

    def _export_stream(self, destination: Destination) -> object:
        choices = get_args(Destination)  # in the order of kf_destination
        if destination not in choices:
            raise ValueError(f"destination must be one of {choices}, not {destination!r}")
        return self._handle.export_stream(choices.index(destination))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """An action. Exports all records on every rank."""
        return self._export_stream("all")

    def to_arrow(self, destination: Destination = "all") -> ArrowStream:
        """An action. Stores the records within the budget, for pyarrow or Polars to read."""
        return ArrowStream(self._export_stream(destination))

    def to_numpy(self, destination: Destination = "all") -> dict[str, NDArray[Any]]:
        """An action. Returns an array for each field, which is masked if the field has nulls."""
        from keyfold._numpy_export import convert_column

        columns = read_columns(self._export_stream(destination))
        return {column[0]: convert_column(column) for column in columns}

    def to_pandas(self, destination: Destination = "all") -> pandas.DataFrame:
        """An action. Returns the records as a DataFrame, with times in UTC and without a zone."""
        from keyfold._pandas import convert_to_frame

        return convert_to_frame(self.to_numpy(destination))
