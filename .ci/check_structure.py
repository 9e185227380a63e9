#!/usr/bin/env python3
"""Checks the structure of src/: include direction, directory size and duplicate definitions.

Usage: .ci/check_structure.py [ROOT]. Prints one line per violation, and exits with 1 if any.
"""

from __future__ import annotations

import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

# Lowest first. A layer includes only itself and the layers before it.
LAYERS = [
    "base",
    "data",
    "comm",
    "exec",
    "storage",
    "hash_table",
    "shuffle",
    "expr",
    "plan",
    "io",
    "formats",
    "ops",
    "api",
    "smpi",
]
# A front end includes only its own headers and the public ones.
FRONT_ENDS = ["cli", "python"]
MAX_SOURCES_PER_DIRECTORY = 20

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">]+)[">]', re.MULTILINE)
COMMENT_OR_LITERAL = re.compile(
    r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL
)
DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
TAG_DEFINITION = re.compile(r"\b(?:struct|union|enum)\s+(kf_\w+)\s*(?::[\w\s]+)?\{")
# These two match file-scope text, in which the contents of braces have been removed.
TYPEDEF = re.compile(r"\btypedef\b([^;]*);")
FUNCTION_DEFINITION = re.compile(r"\b(kf_\w+)\s*\((?:[^(){};]|\([^{};]*?\))*\)\s*\{")


class Include(NamedTuple):
    """An include directive. Both paths are relative to src/."""

    source: Path
    header: Path

    def __str__(self) -> str:
        return f"src/{self.source} includes {self.header}"


def list_sources(directory: Path) -> list[Path]:
    return sorted(path for path in directory.rglob("*") if path.suffix in (".c", ".h", ".cpp"))


def find_includes(src: Path) -> Iterator[Include]:
    """Yields the includes that resolve to a file under `src`."""
    for source in list_sources(src):
        for name in INCLUDE.findall(source.read_text()):
            candidates = (Path(os.path.normpath(base / name)) for base in (source.parent, src))
            header = next((path for path in candidates if path.is_file()), None)
            if header and header.is_relative_to(src):
                yield Include(source.relative_to(src), header.relative_to(src))


def check_layers(src: Path, includes: list[Include]) -> Iterator[str]:
    for name in sorted({path.relative_to(src).parts[0] for path in list_sources(src)}):
        if name not in LAYERS + FRONT_ENDS:
            yield f"src/{name} is in neither LAYERS nor FRONT_ENDS"
    for include in includes:
        layer, included = include.source.parts[0], include.header.parts[0]
        if layer == included:
            continue
        if layer in FRONT_ENDS:
            yield f"{include}: {layer} may include only its own and public headers"
        elif layer in LAYERS and included not in LAYERS[: LAYERS.index(layer)]:
            yield f"{include}: {included} is not a layer below {layer}"


def get_cycle_nodes(include: Include) -> tuple[str, str]:
    """Returns the two nodes that `include` connects, under the deepest directory common to both.

    A node is a subdirectory with all its contents, or a module (a source file and its header)
    of the common directory. So a registry may include subdirectories that include an interface
    next to that registry.
    """
    depth = len(Path(os.path.commonpath(include)).parts)
    source, header = (
        str(path.with_suffix(""))
        if len(path.parts) <= depth + 1
        else "/".join(path.parts[: depth + 1]) + "/"
        for path in include
    )
    return source, header


def check_cycles(includes: list[Include]) -> Iterator[str]:
    """Reports cycles through the subdirectories of a layer."""
    graph: dict[str, dict[str, Include]] = defaultdict(dict)
    for include in includes:
        source, header = include
        # A source file and a header in one directory may be mutually recursive modules.
        if source.parts[0] == header.parts[0] and source.parent != header.parent:
            source_node, header_node = get_cycle_nodes(include)
            graph[source_node].setdefault(header_node, include)
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            nodes = error.args[1][::-1]
            edges = [graph[source].pop(header) for source, header in zip(nodes, nodes[1:])]
            yield f"include cycle {' -> '.join(nodes)}: {'; '.join(map(str, edges))}"


def check_directory_sizes(src: Path) -> Iterator[str]:
    counts = Counter(path.parent.relative_to(src) for path in src.rglob("*.c"))
    for directory, count in sorted(counts.items()):
        if count > MAX_SOURCES_PER_DIRECTORY:
            yield f"src/{directory} has {count} .c files; the limit is {MAX_SOURCES_PER_DIRECTORY}"


def remove_brace_contents(code: str) -> str:
    depth, parts = 0, []
    for part in re.split(r"([{}])", re.sub(r"extern\s*\{", "", code)):
        depth = max(0, depth - (part == "}"))
        if depth == 0:
            parts.append(part)
        depth += part == "{"
    return "".join(parts)


def find_definitions(text: str) -> set[tuple[str, str]]:
    """Returns (kind, name) of each kf_ type and function defined in the C source `text`."""
    code = DIRECTIVE.sub("", COMMENT_OR_LITERAL.sub(" ", text))
    file_scope = remove_brace_contents(code)
    types = TAG_DEFINITION.findall(code)
    for declaration in TYPEDEF.findall(file_scope):
        if re.fullmatch(r"\s*(?:struct|union|enum)\s+(\w+)\s+\1\s*", declaration):
            continue  # A forward declaration.
        declarator = re.sub(r"\(\s*\*\s*(\w+)\s*\)", r" \1", declaration, count=1)
        types += re.findall(r"\b(kf_\w+)\s*$", re.split(r"[(\[]", declarator)[0])
    functions = FUNCTION_DEFINITION.findall(file_scope)
    return {("type", name) for name in types} | {("function", name) for name in functions}


def check_definitions(root: Path) -> Iterator[str]:
    definitions = defaultdict(list)
    for path in list_sources(root / "include") + list_sources(root / "src"):
        for kind, name in find_definitions(path.read_text()):
            definitions[name].append(f"{path.relative_to(root)} ({kind})")
    for name, locations in sorted(definitions.items()):
        if len(locations) > 1:
            yield f"{name} has {len(locations)} definitions: {', '.join(sorted(locations))}"


def main() -> int:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent / "..").resolve()
    src = root / "src"
    if not src.is_dir():
        sys.exit(f"{src} is not a directory")
    includes = list(find_includes(src))
    violations = [
        *check_layers(src, includes),
        *check_cycles(includes),
        *check_directory_sizes(src),
        *check_definitions(root),
    ]
    for violation in violations:
        print(violation)
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
