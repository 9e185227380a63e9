"""Generates the annotated functions and methods of `import keyfold` from the step registry.

Usage: generate_steps.py PACKAGE_DIRECTORY. That directory has the built extension, and receives
_methods.py and _functions.py.
"""

import importlib
import keyword
import re
import sys
import textwrap
from pathlib import Path
from typing import Any

Description = dict[str, Any]

ANNOTATIONS = {
    "flag": "bool",
    "text": "str",
    "fields": "str | Sequence[str]",
    "integer": "int",
    "real": "float",
    "size": "int | str",
    "path": "str | PathLike[str]",
    "dataset": "Dataset | str | PathLike[str]",
}

HEADER = '''"""Generated from the step registry by generate_steps.py."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Literal

{imports}

if TYPE_CHECKING:
    from keyfold.dataset import Dataset
'''


def to_identifier(name: str) -> str:
    return name.replace("-", "_") + "_" * keyword.iskeyword(name)


def format_parameter(parameter: Description) -> str:
    name = to_identifier(parameter["name"])
    choices = parameter["choices"]
    annotation = f"Literal{choices}" if choices else ANNOTATIONS[parameter["type"]]
    if parameter["repeats"] and parameter["is_operand"]:
        return f"*{name}: {annotation}"
    if parameter["repeats"]:
        annotation += f" | Sequence[{annotation}]"
    if not parameter["is_optional"]:
        return f"{name}: {annotation}"
    if parameter["type"] == "flag":
        return f"{name}: bool = False"
    if parameter["default"] is None:
        return f"{name}: {annotation} | None = None"
    is_number = parameter["type"] in ("integer", "real")
    default = parameter["default"] if is_number else repr(parameter["default"])
    return f"{name}: {annotation} = {default}"


def format_signature(step: Description, leading_parameters: list[str]) -> str:
    operands = [format_parameter(p) for p in step["parameters"] if p["is_operand"]]
    options = [format_parameter(p) for p in step["parameters"] if not p["is_operand"]]
    needs_separator = bool(options) and not any(text.startswith("*") for text in operands)
    parameters = leading_parameters + operands + ["*"] * needs_separator + options
    if step["kind"] in ("source", "transform"):
        result = "Dataset"
    else:
        result = "int" if step["returns_row_count"] else "None"
    return f"def {to_identifier(step['name'])}({', '.join(parameters)}) -> {result}:"


def format_docstring(step: Description) -> str:
    def wrap_paragraph(text: str, indent: str = "") -> str:
        text = re.sub(r"--([a-z][a-z-]*)", lambda match: f"`{to_identifier(match[1])}`", text)
        return textwrap.fill(text, 88, initial_indent=indent, subsequent_indent=indent * 2)

    summary = step["summary"]
    if step["returns_row_count"]:
        summary = re.sub("^print", "return", summary)
    paragraphs = [wrap_paragraph(f"{summary[0].upper()}{summary[1:]}.")]
    if step["details"]:
        paragraphs.append(wrap_paragraph(step["details"]))
    options = [
        wrap_paragraph(f"{to_identifier(parameter['name'])}: {parameter['help']}", "    ")
        for parameter in step["parameters"]
        if parameter["help"]
    ]
    if options:
        paragraphs.append("\n".join(["Args:", *options]))
    text = "\n\n".join(paragraphs).replace("\\", "\\\\").replace('"""', '\\"""')
    return f'"""{text}\n"""'


def format_function(step: Description, receiver: str) -> str:
    arguments = ", ".join(
        f"({p['name']!r}, {p['type']!r}, {bool(p['repeats'])}, {to_identifier(p['name'])})"
        for p in step["parameters"]
    )
    if step["kind"] in ("source", "transform"):
        call = "return {}._apply_step"
    else:
        call = "return {}._count_rows" if step["returns_row_count"] else "{}._run_action"
    body = f"{format_docstring(step)}\n{call.format(receiver)}({step['name']!r}, [{arguments}])"
    signature = format_signature(step, ["self"] if receiver == "self" else [])
    return f"{signature}\n{textwrap.indent(body, '    ')}\n"


def format_class(name: str, steps: list[Description]) -> str:
    methods = "\n".join(format_function(step, "self") for step in steps)
    return f"class {name}(StepRunner):\n{textwrap.indent(methods, '    ')}"


def main() -> None:
    package_directory = Path(sys.argv[1])
    sys.path.insert(0, str(package_directory))  # the package cannot be imported yet
    steps = importlib.import_module("_native").describe_steps()
    context_steps = [step for step in steps if step["kind"] in ("source", "command")]
    dataset_steps = [step for step in steps if step not in context_steps]
    modules = {
        "_methods.py": [
            HEADER.format(imports="from keyfold._runner import StepRunner"),
            format_class("ContextSteps", context_steps),
            format_class("DatasetSteps", dataset_steps),
        ],
        "_functions.py": [
            HEADER.format(imports="from keyfold.context import get_default_context"),
            f"__all__ = {[to_identifier(step['name']) for step in context_steps]}\n",
            *(format_function(step, "get_default_context()") for step in context_steps),
        ],
    }
    for name, sections in modules.items():
        (package_directory / name).write_text("\n\n".join(sections), encoding="utf-8")


if __name__ == "__main__":
    main()
