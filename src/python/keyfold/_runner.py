"""Converts the arguments of the generated methods, and calls their steps by name."""

from __future__ import annotations

import codecs
import operator
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from keyfold._native import Handle, parse_size

if TYPE_CHECKING:
    from keyfold.context import Context
    from keyfold.dataset import Dataset

Argument = tuple[str, str, bool, Any]
"""The parameter's name, its type, whether it repeats, and the value."""


def convert_integer(value: Any) -> int:
    integer = int(operator.index(value))
    if not 0 <= integer < 2**64:
        raise ValueError(f"expected an integer from 0 to 2**64 - 1, not {integer}")
    return integer


def convert_size(value: Any) -> int:
    return parse_size(value) if isinstance(value, str) else convert_integer(value)


def convert_text(value: Any) -> bytes:
    if not isinstance(value, str):
        raise TypeError(f"expected str, not {type(value).__name__}")
    return value.encode()


def convert_fields(value: Any) -> bytes:
    if isinstance(value, str) or not isinstance(value, Iterable):
        return convert_text(value)
    names = map(convert_text, value)
    return b",".join(b"`%b`" % name if b"," in name else name for name in names)


def convert_flag(value: Any) -> bool:
    if value not in (False, True):
        raise TypeError(f"expected bool, not {value!r}")
    return bool(value)


CONVERTERS: dict[str, Any] = {
    "flag": convert_flag,
    "text": convert_text,
    "fields": convert_fields,
    "integer": convert_integer,
    "real": float,
    "size": convert_size,
    "path": os.fsencode,
}


def format_call(name: str, arguments: Sequence[Argument]) -> str:
    values = []
    for parameter, _, _, value in arguments:
        if type(value) is tuple and len(value) == 1:
            value = value[0]
        if value is not None and value is not False:
            text = "..." if isinstance(value, StepRunner) else repr(value)
            values.append(f"{parameter.replace('-', '_')}={text}")
    return f"{name.replace('-', '_')}({', '.join(values)})"


class StepRunner:
    """The base of Context, which has no input handle, and of Dataset."""

    _context: Context
    _handle: Handle | None = None
    _steps: tuple[str, ...] = ()

    def _convert_dataset(self, value: Any) -> Handle | None:
        dataset: StepRunner = value if isinstance(value, StepRunner) else self._context.read(value)
        return dataset._handle

    def _convert_arguments(
        self, step: str, arguments: Sequence[Argument]
    ) -> Iterator[tuple[str, object]]:
        for name, value_type, repeats, value in arguments:
            if value is None:
                continue
            convert = CONVERTERS.get(value_type, self._convert_dataset)
            is_sequence = repeats and isinstance(value, Sequence) and not isinstance(value, str)
            for item in value if is_sequence else [value]:
                try:
                    yield name, convert(item)
                except (TypeError, ValueError) as error:
                    error_type = TypeError if isinstance(error, TypeError) else ValueError
                    prefix = f"{step}() argument {name!r}".replace("-", "_")
                    raise error_type(f"{prefix}: {error}") from None

    def _apply_step(self, name: str, arguments: Sequence[Argument]) -> Dataset:
        pairs = tuple(self._convert_arguments(name, arguments))
        handle = self._context._session.apply_step(name, self._handle, pairs)
        return self._context._wrap_handle(handle, (*self._steps, format_call(name, arguments)))

    def _count_rows(self, name: str, arguments: Sequence[Argument]) -> int:
        pairs = tuple(self._convert_arguments(name, arguments))
        return self._context._session.run_action(name, self._handle, pairs, None)

    def _run_action(self, name: str, arguments: Sequence[Argument]) -> None:
        pairs = tuple(self._convert_arguments(name, arguments))
        decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        self._context._session.run_action(
            name, self._handle, pairs, lambda data: sys.stdout.write(decoder.decode(data))
        )
