"""Lists input files, and divides them into the partitions that Spark would make."""

from __future__ import annotations

import glob
import importlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO, Any

from keyfold.spark.errors import create_job_error, create_unsupported_error

Split = Callable[[], Iterable[Any]]
"""Reads one partition."""

MAX_SPLIT_BYTES = 32 << 20  # the block size of Hadoop's local file system
SPLIT_TOLERANCE = 1.1  # the last split of a file may be this much larger than the others
READ_BYTES = 32 << 10
CODEC_MODULES = {".gz": "gzip", ".bz2": "bz2"}
UNSUPPORTED_CODECS = (".deflate", ".lz4", ".snappy", ".zst")
BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def resolve_path(path: str | os.PathLike[str]) -> str:
    """Returns the absolute path for a path or a file: URL."""
    text = re.sub(r"^file:(//(?=/))?", "", os.fspath(path))
    if re.match(r"[a-z][a-z0-9+.-]*://", text):
        raise create_unsupported_error(text, "give a path on a file system that all ranks mount")
    return os.path.abspath(text)


def expand_braces(pattern: str) -> list[str]:
    if not (match := re.search(r"\{([^{}]*)\}", pattern)):
        return [pattern]
    prefix, suffix = pattern[: match.start()], pattern[match.end() :]
    return [path for part in match[1].split(",") for path in expand_braces(prefix + part + suffix)]


def is_hidden(path: str) -> bool:
    return os.path.basename(path).startswith(("_", "."))


def list_files(patterns: str | os.PathLike[str]) -> list[str]:
    """Expands comma-separated files, directories and globs."""
    files = []
    for pattern in re.split(r",(?![^{]*\})", os.fspath(patterns)):
        path = resolve_path(pattern)
        matches = [path] if os.path.exists(path) else []
        matches = matches or sorted(
            match
            for part in expand_braces(path)
            for match in glob.glob(part)
            if not is_hidden(match)
        )
        if not matches:
            message = f"Input path does not exist: file:{path}"
            raise create_job_error(message, FileNotFoundError(message))
        for match in matches:
            files += list_directory(match) if os.path.isdir(match) else [match]
    return files


def list_directory(directory: str) -> list[str]:
    paths = [os.path.join(directory, name) for name in sorted(os.listdir(directory))]
    files = [path for path in paths if not is_hidden(path)]
    for path in filter(os.path.isdir, files):
        message = f"Not a file: file:{path}; use a glob such as {directory}/*/* for subdirectories"
        raise create_job_error(message, IsADirectoryError(message))
    return files


def is_compressed(path: str) -> bool:
    if path.endswith(UNSUPPORTED_CODECS):
        raise create_unsupported_error(f"the compression of {path}", "use gzip or bzip2")
    return path.endswith(tuple(CODEC_MODULES))


def open_file(path: str, mode: str) -> IO[bytes]:
    """Opens a binary file, through the codec that its extension names."""
    module = CODEC_MODULES[os.path.splitext(path)[1]] if is_compressed(path) else "io"
    file: IO[bytes] = importlib.import_module(module).open(path, mode)
    return file


def read_line_blocks(path: str, start: int, end: float, use_unicode: bool) -> Iterator[list[Any]]:
    """Yields the lines that start after byte `start` and at or before `end`, or at byte 0."""
    with open_file(path, "rb") as file:
        position = start
        if start > 0:
            file.seek(start)
            position += len(file.readline())
        while position <= end and (block := file.read(int(min(READ_BYTES, end - position + 1)))):
            if not block.endswith(b"\n"):
                block += file.readline()
            content = block.removeprefix(BYTE_ORDER_MARK) if position == 0 else block
            position += len(block)
            if b"\r" in content:
                content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            content = content.removesuffix(b"\n")
            if use_unicode:
                yield content.decode(errors="replace").split("\n")
            else:
                yield content.split(b"\n")


def read_lines(path: str, start: int, end: float, use_unicode: bool) -> Iterator[Any]:
    return chain.from_iterable(read_line_blocks(path, start, end, use_unicode))


def split_text_files(paths: list[str], min_partition_count: int, use_unicode: bool) -> list[Split]:
    sizes = [os.path.getsize(path) for path in paths]
    split_size = max(1, min(sum(sizes) // max(min_partition_count, 1), MAX_SPLIT_BYTES))
    splits: list[Split] = []
    for path, size in zip(paths, sizes):
        start = 0
        while not is_compressed(path) and (size - start) / split_size > SPLIT_TOLERANCE:
            splits.append(partial(read_lines, path, start, start + split_size, use_unicode))
            start += split_size
        if start < size or size == 0:
            splits.append(partial(read_lines, path, start, float("inf"), use_unicode))
    return splits


def read_whole_text(path: str, use_unicode: bool) -> tuple[Any, Any]:
    with open_file(path, "rb") as file:
        name, content = f"file:{path}", file.read()
    return (name, content.decode(errors="replace")) if use_unicode else (name.encode(), content)


def read_whole_binary(path: str) -> tuple[str, bytes]:
    with open(path, "rb") as file:
        return f"file:{path}", file.read()


def group_files(paths: list[str], partition_count: int) -> list[list[str]]:
    """Divides `paths` into at most about `partition_count` runs of similar total size."""
    sizes = [os.path.getsize(path) for path in paths]
    target_size = sum(sizes) / max(partition_count, 1)
    groups: list[list[str]] = []
    group_size = 0
    for path, size in zip(paths, sizes):
        if not groups or group_size >= target_size > 0:
            groups.append([])
            group_size = 0
        groups[-1].append(path)
        group_size += size
    return groups


def read_binary_records(path: str, offsets: range) -> Iterator[bytes]:
    with open(path, "rb") as file:
        file.seek(offsets.start)
        for _ in offsets:
            yield file.read(offsets.step)


def split_binary_records(paths: list[str], record_size: int) -> list[Split]:
    if record_size <= 0:
        raise ValueError(f"recordLength must be positive, not {record_size}")
    split_size = max(1, MAX_SPLIT_BYTES // record_size) * record_size
    splits: list[Split] = []
    for path in paths:
        size = os.path.getsize(path)
        if size % record_size:
            message = f"{path} has {size} bytes, which is no multiple of recordLength {record_size}"
            raise create_job_error(message, EOFError(message))
        for start in range(0, size, split_size):
            offsets = range(start, min(start + split_size, size), record_size)
            splits.append(partial(read_binary_records, path, offsets))
    return splits
