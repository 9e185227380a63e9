"""Converts the buffers of read_columns() to NumPy arrays."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

DTYPES = {
    "b": "bool",
    "c": "int8",
    "s": "int16",
    "i": "int32",
    "l": "int64",
    "C": "uint8",
    "S": "uint16",
    "I": "uint32",
    "L": "uint64",
    "f": "float32",
    "g": "float64",
    "tsu:UTC": "datetime64[us]",
    "tsn:UTC": "datetime64[ns]",
}
"""By Arrow format string."""


def make_object_array(items: list[Any]) -> NDArray[Any]:
    """Unlike np.array(), this never makes a dimension of nested lists."""
    return np.fromiter(items, object, len(items))


def convert_to_list(array: NDArray[Any]) -> list[Any]:
    """Nulls become None. tolist() would turn nanosecond timestamps into integers."""
    if array.dtype == "datetime64[ns]":
        return [None if item is np.ma.masked else item for item in array]
    items: list[Any] = array.tolist()
    if array.ndim == 1 or not np.ma.is_masked(array):
        return items
    is_null = np.ma.getmaskarray(array).all(axis=1)
    return [None if is_row_null else row for row, is_row_null in zip(items, is_null)]


def convert_column(column: tuple[Any, ...]) -> NDArray[Any]:
    _, arrow_format, values, null_flags, children = column
    mask: NDArray[Any] = np.frombuffer(null_flags, bool)
    if arrow_format == "n":
        return np.ma.masked_all(len(mask), object)
    if arrow_format in DTYPES:
        array = np.frombuffer(values, DTYPES[arrow_format])
    elif arrow_format == "tdD":
        array = np.frombuffer(values, np.int32).astype("datetime64[D]")
    elif arrow_format == "+L":
        items = convert_to_list(convert_column(children[0]))
        offsets = [0, *np.frombuffer(values, np.int64).cumsum().tolist()]
        array = make_object_array([items[start:end] for start, end in pairwise(offsets)])
    elif arrow_format.startswith("+w:"):
        array = convert_column(children[0]).reshape(len(mask), int(arrow_format[3:]))
        mask = np.ma.getmaskarray(array) | mask[:, np.newaxis]
    else:
        array = make_object_array(values)
    return np.ma.MaskedArray(array, mask) if mask.any() else array
