"""Converts between NumPy arrays and pandas, without pyarrow."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from keyfold._numpy_export import convert_to_list, make_object_array


def convert_to_series(array: NDArray[Any]) -> pd.Series:
    if array.ndim > 1:
        return pd.Series(make_object_array(convert_to_list(array)))
    values, kind = np.ma.getdata(array), array.dtype.kind
    if not np.ma.is_masked(array):
        return pd.Series(values, copy=False)
    mask = np.ma.getmaskarray(array)
    if kind in "iub":
        array_type = pd.arrays.BooleanArray if kind == "b" else pd.arrays.IntegerArray
        return pd.Series(array_type(values, mask))
    values[mask] = None  # which NumPy stores as NaN or NaT
    return pd.Series(values, copy=False)


def convert_to_frame(arrays: dict[str, NDArray[Any]]) -> pd.DataFrame:
    return pd.DataFrame({name: convert_to_series(arrays[name]) for name in arrays}, copy=False)


def convert_from_series(series: pd.Series) -> NDArray[Any]:
    """Whatever pandas considers missing, including NaN, becomes a null."""
    mask = series.isna().to_numpy()
    if isinstance(series.dtype, pd.DatetimeTZDtype):
        series = series.dt.tz_convert(None)
    dtype = getattr(series.dtype, "numpy_dtype", None)
    if isinstance(series.dtype, pd.CategoricalDtype) and not mask.all():
        values = convert_from_series(series.cat.categories.to_series())[series.cat.codes.to_numpy()]
    elif isinstance(series.dtype, pd.StringDtype) and mask.all():
        values = np.zeros(len(series), str)
    elif dtype is not None and dtype.kind in "iubf":
        values = series.to_numpy(dtype, na_value=dtype.type(0))
    else:
        values = series.to_numpy()
    return np.ma.MaskedArray(values, mask)


def convert_from_frame(frame: pd.DataFrame) -> dict[str, NDArray[Any]]:
    if named_levels := [name for name in frame.index.names if name is not None]:
        frame = frame.reset_index(named_levels)
    arrays = {}
    for label, series in frame.items():
        if str(label) in arrays:
            raise ValueError(f"the DataFrame has more than one column named {str(label)!r}")
        arrays[str(label)] = convert_from_series(series)
    return arrays
