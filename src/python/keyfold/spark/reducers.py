"""Recognizes the reducers that the library's aggregates can replace, without calling them."""

from __future__ import annotations

import builtins
import dis
import operator
from functools import cache
from itertools import product
from types import CodeType, FunctionType

MAX_TUPLE_SIZE = 4
EXPRESSIONS = {"sum": "{} + {}", "max": "max({}, {})", "min": "min({}, {})"}
BUILTIN_REDUCERS = [(operator.add, "sum"), (max, "max"), (min, "min")]

Instructions = tuple[tuple[str, object], ...]


def normalize_instructions(code: CodeType) -> Instructions:
    """The bytecode, without the names of locals and the indexes of constants."""
    return tuple(
        (instruction.opname, instruction.arg if "FAST" in instruction.opname else operand)
        for instruction in dis.get_instructions(code)
        for operand in [repr(instruction.argval)]
    )


@cache
def compile_templates(field_count: int) -> dict[Instructions, tuple[str, ...]]:
    """Maps the bytecode of each known reducer of `field_count` fields to its aggregates."""
    subscripts = [""] if field_count == 1 else [f"[{index}]" for index in range(field_count)]
    templates = {}
    for aggregates in product(EXPRESSIONS, repeat=field_count):
        body = ", ".join(
            EXPRESSIONS[aggregate].format("x" + subscript, "y" + subscript)
            for aggregate, subscript in zip(aggregates, subscripts)
        )
        code = compile(f"lambda x, y: ({body})", "<reducer>", "eval").co_consts[0]
        templates[normalize_instructions(code)] = aggregates
    return templates


def find_aggregates(function: object) -> tuple[str, ...]:
    """The aggregate that `function` applies to integers, or one for each item of integer tuples.

    Returns () if `function` is not known to be such a reducer.
    """
    for reducer, aggregate in BUILTIN_REDUCERS:
        if function is reducer:
            return (aggregate,)
    if not isinstance(function, FunctionType):
        return ()
    code = function.__code__
    uses_builtins = all(
        name in EXPRESSIONS
        and function.__globals__.get(name, vars(builtins)[name]) is vars(builtins)[name]
        for name in code.co_names
    )
    if code.co_argcount != 2 or code.co_kwonlyargcount or not uses_builtins:
        return ()
    instructions = normalize_instructions(code)
    field_count = next((int(str(size)) for name, size in instructions if name == "BUILD_TUPLE"), 1)
    if not 1 <= field_count <= MAX_TUPLE_SIZE:
        return ()
    return compile_templates(field_count).get(instructions, ())
