from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from pyspark import _unsupported
from pyspark.errors import PySparkValueError


class Row(tuple[Any, ...]):
    """A tuple whose items have names: Row(a=1, b=2), or Row("a", "b")(1, 2)."""

    __fields__: Sequence[str] | None = None

    def __new__(cls, *values: Any, **named_values: Any) -> Row:
        if values and named_values:
            raise PySparkValueError("Row takes either positional or keyword arguments, not both")
        if named_values:
            return create_row(list(named_values), named_values.values())
        return tuple.__new__(cls, values)

    def __call__(self, *values: Any) -> Row:
        if len(values) > len(self):
            raise PySparkValueError(f"{self} has {len(self)} fields, but got {len(values)} values")
        return create_row(list(self), values)

    def asDict(self, recursive: bool = False) -> dict[str, Any]:
        if self.__fields__ is None:
            raise TypeError("Cannot convert a Row without field names into a dict")
        return dict(zip(self.__fields__, map(convert_rows, self) if recursive else self))

    def __contains__(self, item: object) -> bool:
        return super().__contains__(item) if self.__fields__ is None else item in self.__fields__

    def __getitem__(self, item: Any) -> Any:
        if not isinstance(item, str):
            return tuple.__getitem__(self, item)
        if item not in (fields := self.__fields__ or ()):
            raise PySparkValueError(f"no field {item!r} among {list(fields)}")
        return tuple.__getitem__(self, fields.index(item))

    def __getattr__(self, name: str) -> Any:
        if name not in (self.__fields__ or ()):
            raise AttributeError(f"the Row has no field {name!r}")
        return self[name]

    def __setattr__(self, name: str, value: object) -> None:
        raise RuntimeError("Row is read-only")

    def __reduce__(self) -> tuple[Any, ...]:
        return create_row, (self.__fields__, tuple(self))

    def __repr__(self) -> str:
        if self.__fields__ is None:
            return f"<Row({', '.join(map(repr, self))})>"
        items = (f"{name}={value!r}" for name, value in zip(self.__fields__, self))
        return f"Row({', '.join(items)})"


def create_row(fields: Sequence[str] | None, values: Iterable[Any]) -> Row:
    row = tuple.__new__(Row, values)
    row.__dict__["__fields__"] = fields
    return row


def convert_rows(value: Any) -> Any:
    """Replaces the Rows in `value` by dicts."""
    if isinstance(value, Row):
        return value.asDict(recursive=True)
    if isinstance(value, dict):
        return {key: convert_rows(item) for key, item in value.items()}
    return list(map(convert_rows, value)) if isinstance(value, list) else value


def __getattr__(name: str) -> NoReturn:
    if name[0].isupper():  # an import statement would discard an AttributeError's message
        raise ImportError(f"keyfold does not support {__name__}.{name}: {_unsupported.SCOPE}")
    _unsupported.reject_attribute(__name__, name)
