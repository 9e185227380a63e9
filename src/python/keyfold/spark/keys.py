"""Equality of keys whose types the extension does not encode by itself."""

from __future__ import annotations

import contextlib
import sys
from numbers import Number
from types import FunctionType
from typing import Any


def normalize_key(key: Any) -> Any:
    """Returns the int, float, str or bytes that equals `key`, or else `key` itself."""
    if numpy := sys.modules.get("numpy"):
        if isinstance(key, (numpy.bool_, numpy.str_, numpy.bytes_)):
            return key.item()
        if isinstance(key, numpy.timedelta64):  # a Number that int() would strip of its unit
            return key
    if isinstance(key, memoryview):
        return key.tobytes()
    number: Any = key
    if isinstance(key, Number):
        for builtin_type in (int, float):
            with contextlib.suppress(ArithmeticError, AttributeError, TypeError, ValueError):
                if (converted := builtin_type(number.real)) == number:
                    return converted
    return key


def hash_opaque_key(key: Any) -> int:
    """hash(key), except where that is an address, which differs between ranks."""
    if isinstance(key, (type, FunctionType)):
        return hash(key.__name__)
    return hash(key)
