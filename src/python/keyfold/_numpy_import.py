"""Describes NumPy arrays as Arrow buffers, for import_buffers()."""

import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keyfold._numpy_export import DTYPES, make_object_array

FORMATS = {dtype: arrow_format for arrow_format, dtype in DTYPES.items()}
DATE_UNITS = ("Y", "M", "W", "D")
VALUE_CLASSES: dict[str, tuple[type, ...]] = {
    "str": (str,),
    "bytes": (bytes,),
    "list": (list, tuple, np.ndarray),
    "bool": (bool, np.bool_),
    "int64": (int, np.integer),
    "float64": (float, np.floating),
    "datetime64": (np.datetime64,),
    "datetime64[us]": (datetime.datetime,),
    "datetime64[D]": (datetime.date,),
}
"""A subclass precedes its base class."""


class ArrowArray(NamedTuple):
    name: str
    format: str
    length: int
    buffers: tuple[Any, ...]
    children: tuple[Any, ...] = ()


def pack_bits(flags: NDArray[Any]) -> NDArray[Any]:
    return np.packbits(flags, bitorder="little")


def classify_type(value_type: type) -> str:
    matches = (name for name, bases in VALUE_CLASSES.items() if issubclass(value_type, bases))
    return next(matches, "unsupported")


def convert_to_utc(time: datetime.datetime) -> datetime.datetime:
    return time.astimezone(datetime.UTC).replace(tzinfo=None) if time.tzinfo else time


def convert_scalars(name: str, items: list[Any], dtype: str) -> NDArray[Any]:
    if dtype == "datetime64[us]":
        items = list(map(convert_to_utc, items))
    if dtype == "float64" and any(isinstance(item, int) and float(item) != item for item in items):
        raise ValueError(f"field {name!r} has floats, and an integer that float64 cannot represent")
    if dtype == "int64":
        items = list(map(int, items))
        dtype = "uint64" if max(items) >= 2**63 and min(items) >= 0 else dtype
    try:
        return np.array(items, dtype)
    except OverflowError:
        raise ValueError(f"field {name!r} has an integer that does not fit {dtype}") from None


def describe_objects(name: str, array: NDArray[Any], mask: NDArray[Any]) -> ArrowArray:
    mask = mask | np.fromiter((item is None for item in array), bool, len(array))
    items = array[~mask].tolist()
    types = set(map(type, items))
    classes = set(map(classify_type, types))
    if not classes:
        return ArrowArray(name, "n", len(array), ())
    if classes == {"int64", "float64"}:
        classes = {"float64"}
    if len(classes) > 1 or "unsupported" in classes:
        type_names = ", ".join(sorted(value_type.__name__ for value_type in types))
        raise TypeError(f"field {name!r} has values of type {type_names}, which fit no one type")
    class_name = classes.pop()
    if class_name not in ("str", "bytes", "list"):
        scalars = convert_scalars(name, items, class_name)
        values = np.zeros(len(array), scalars.dtype)
        values[~mask] = scalars
        return describe_array(name, np.ma.MaskedArray(values, mask))
    if class_name == "str":
        items = [item.encode() for item in items]
    sizes = np.zeros(len(array) + 1, np.int64)
    sizes[1:][~mask] = list(map(len, items))
    buffers = (pack_bits(~mask), sizes.cumsum())
    if class_name == "list":
        child = describe_array(name, make_object_array([item for row in items for item in row]))
        return ArrowArray(name, "+L", len(array), buffers, (child,))
    arrow_format = "U" if class_name == "str" else "Z"
    return ArrowArray(name, arrow_format, len(array), (*buffers, b"".join(items)))


def describe_times(name: str, array: NDArray[Any], mask: NDArray[Any]) -> ArrowArray:
    unit, _ = np.datetime_data(array.dtype)
    if unit in ("ps", "fs", "as"):
        raise TypeError(f"field {name!r} has dtype {array.dtype}; cast it to datetime64[ns]")
    if unit in DATE_UNITS:
        arrow_format, unit = "tdm", "ms"
    else:
        unit = unit if unit in ("ms", "us", "ns") else "s"
        arrow_format = f"ts{unit[0]}:"
    values = array.astype(f"datetime64[{unit}]", copy=False).view(np.int64)
    return ArrowArray(
        name, arrow_format, len(array), (pack_bits(~(mask | np.isnat(array))), values)
    )


def describe_array(name: str, source: Any) -> ArrowArray:
    # np.asanyarray() would turn a list of integers and strings into strings.
    is_sequence = isinstance(source, list | tuple)
    array = make_object_array(list(source)) if is_sequence else np.asanyarray(source)
    if array.ndim == 0:
        raise ValueError(f"field {name!r} is a scalar; expected an array")
    mask = np.ma.getmaskarray(array)
    if array.ndim > 1:
        child = describe_array(name, array.reshape(len(array) * array.shape[1], *array.shape[2:]))
        is_null = mask.all(axis=tuple(range(1, array.ndim))) & (array.size > 0)
        return ArrowArray(
            name, f"+w:{array.shape[1]}", len(array), (pack_bits(~is_null),), (child,)
        )
    array = np.ma.getdata(array)
    if array.dtype.kind in "OSUT":
        description = describe_objects(name, array.astype(object), mask)
        if description.format == "n" and array.dtype.kind != "O":  # the dtype gives the type
            buffers = (pack_bits(~mask), np.zeros(len(array) + 1, np.int64), b"")
            return ArrowArray(name, "Z" if array.dtype.kind == "S" else "U", len(array), buffers)
        return description
    if array.dtype.kind == "M":
        return describe_times(name, array, mask)
    dtype = "float32" if array.dtype.name == "float16" else array.dtype.name
    if dtype not in FORMATS:
        raise TypeError(f"field {name!r} has dtype {array.dtype}, for which keyfold has no type")
    values = pack_bits(array) if dtype == "bool" else np.ascontiguousarray(array, dtype)
    validity = pack_bits(~mask) if mask.any() else None
    return ArrowArray(name, FORMATS[dtype], len(array), (validity, values))


def describe_columns(columns: Any) -> ArrowArray:
    names = (
        columns.dtype.names
        if isinstance(columns, np.ndarray)
        else getattr(columns, "keys", tuple)()
    )
    if not names:
        raise TypeError("columns must be a non-empty mapping of arrays, or a structured array")
    children = tuple(describe_array(str(name), columns[name]) for name in names)
    for child in children:
        if child.length != children[0].length:
            raise ValueError(
                f"field {child.name!r} has {child.length} rows, "
                f"but field {children[0].name!r} has {children[0].length}"
            )
    return ArrowArray("", "+s", children[0].length, (None,), children)
