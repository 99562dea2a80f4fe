"""Conversion of array parameters. A plain numpy cast accepts dates and masks, and changes their meaning."""

import sys
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.model.errors import TrackFitError

# Unix time after the year 9999. A GNSS time in milliseconds, microseconds or nanoseconds is larger.
MAX_TIME_S = 3e11


def to_float_array(values: Any, name: str) -> FloatArray:
    """Return the real numbers `values` as floats. Masked and missing values become NaN.

    Raise `TrackFitError`, naming the parameter `name`, for dates, durations, booleans, complex numbers and other text.
    """
    try:
        array = np.asarray(values)
        if array.dtype.kind in "Mmcb" and array.size:
            raise TypeError(f"got {array.dtype}")
        if array.dtype.kind == "O":
            array = np.where(_find_missing(array), np.nan, array)
        array = array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise TrackFitError(f"{name} must be an array of real numbers: {error}") from None
    return _fill_masked(values, array)


def to_time_array(values: Any, name: str) -> FloatArray:
    """Return the times `values` in seconds: numbers unchanged, and dates and durations as in `convert_datetimes`."""
    time_s = convert_datetimes(values)
    if time_s is None:
        time_s = to_float_array(values, name)
        if len(invalid_s := time_s[(np.abs(time_s) > MAX_TIME_S) & np.isfinite(time_s)]):
            raise TrackFitError(f"{name} must be in seconds, got {invalid_s[0]:.0f}. Pass seconds or datetimes.")
    return time_s


def convert_datetimes(values: Any) -> FloatArray | None:
    """Convert dates to Unix time and durations to seconds. Return None if `values` contains neither.

    A date without a time zone is UTC, and a missing one becomes NaN.
    """
    # numpy would convert a pandas column with a time zone to one Python object per row.
    has_time_zone = getattr(getattr(values, "dtype", None), "tz", None) is not None
    array = np.asarray(values, "datetime64[us]" if has_time_zone else None)
    if array.dtype.kind in "Mm":
        return _fill_masked(values, np.asarray((array - np.zeros((), array.dtype)) / np.timedelta64(1, "s")))
    if array.dtype.kind != "O":
        return None
    has_value, time_s = ~_find_missing(array), np.full(array.shape, np.nan)
    if all(isinstance(time, datetime) for time in array[has_value]):
        time_s[has_value] = [time.replace(tzinfo=time.tzinfo or UTC).timestamp() for time in array[has_value]]
    elif all(isinstance(time, timedelta) for time in array[has_value]):
        time_s[has_value] = [time.total_seconds() for time in array[has_value]]
    else:
        return None
    return _fill_masked(values, time_s)


def to_code_array(values: Any, name: str, code_count: int) -> IntArray:
    """Return `values` as bytes from 0 to `code_count` - 1. A missing value becomes 0, and any other is an error."""
    if type(values) is not np.ndarray or values.dtype != np.uint8:
        values = np.nan_to_num(to_float_array(values, name), nan=0)
    if len(invalid_codes := values[(values < 0) | (values >= code_count) | (values != np.floor(values))]):
        raise TrackFitError(f"{name} must contain integers from 0 to {code_count - 1}, got {invalid_codes[0]:g}")
    return values.astype(np.uint8, copy=False)


def to_bool_array(values: Any, name: str) -> BoolArray:
    """Return `values`, which are booleans, 0 or 1, as a mask. A missing value is false."""
    if np.asarray(values).dtype == bool:
        return np.asarray(values.filled(False) if _is_masked_array(values) else values)
    return to_code_array(values, name, 2).astype(bool)


def _find_missing(objects: np.ndarray) -> BoolArray:
    """Return a mask of None, NaN and the missing values of pandas, which exist only if it has been imported."""
    if pandas := sys.modules.get("pandas"):
        return np.asarray(pandas.isna(objects))
    return np.vectorize(lambda value: value is None or value != value, otypes=[bool])(objects)


def _fill_masked(values: Any, array: FloatArray) -> FloatArray:
    """Return `array` with NaN wherever `values`, from which it was converted, is masked."""
    return np.where(values.mask, np.nan, array) if _is_masked_array(values) else array


def _is_masked_array(values: Any) -> bool:
    return "numpy.ma" in sys.modules and np.ma.isMaskedArray(values)  # importing numpy.ma would slow start-up
