"""Output directories with a file for each partition, as Spark writes them."""

from __future__ import annotations

import contextlib
import os
import pickle
import shutil
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

import cloudpickle

from keyfold.spark import runtime
from keyfold.spark.errors import create_job_error
from keyfold.spark.input_files import open_file
from keyfold.spark.partitions import Partitions

T = TypeVar("T")

BATCH_SIZE = 256
SUCCESS_FILE = "_SUCCESS"
PICKLE_FILE_SIGNATURE = b"keyfold pickles 1\n"


def split_into_batches(records: Iterable[T], batch_size: int = BATCH_SIZE) -> Iterator[list[T]]:
    iterator = iter(records)
    while batch := list(islice(iterator, batch_size)):
        yield batch


def get_part_path(directory: str, index: int, extension: str = "") -> str:
    return os.path.join(directory, f"part-{index:05d}{extension}")


def mark_complete(directory: str) -> None:
    with open(os.path.join(directory, SUCCESS_FILE), "wb"):
        pass


@contextlib.contextmanager
def stage_directory(path: str) -> Iterator[str]:
    """Yields a new directory that becomes `path` if the block succeeds, and is else removed."""
    if os.path.lexists(path):
        message = f"Output directory file:{path} already exists"
        raise create_job_error(message, FileExistsError(message))
    parent, name = os.path.split(path)
    staging_directory = os.path.join(parent, f".{name}.{os.urandom(6).hex()}.tmp")
    os.makedirs(staging_directory)
    try:
        yield staging_directory
        mark_complete(staging_directory)
        os.rename(staging_directory, path)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)


def write_text_file(path: str, records: Iterable[Any]) -> None:
    with open_file(path, "wb") as file:
        for batch in split_into_batches(records):
            lines = [line if isinstance(line, bytes) else str(line).encode() for line in batch]
            file.write(b"\n".join(lines) + b"\n")


def write_pickle_file(path: str, records: Iterable[Any], batch_size: int = BATCH_SIZE) -> None:
    with open(path, "wb") as file:
        file.write(PICKLE_FILE_SIGNATURE)
        for batch in split_into_batches(records, batch_size):
            cloudpickle.dump(batch, file)


def read_pickle_file(path: str) -> Iterator[Any]:
    with open(path, "rb") as file:
        if file.read(len(PICKLE_FILE_SIGNATURE)) != PICKLE_FILE_SIGNATURE:
            raise ValueError(f"{path} was not written by keyfold's saveAsPickleFile")
        while file.peek(1):
            yield from pickle.load(file)


def store_checkpoint(source: Partitions, directory: str) -> Partitions:
    """Collective. Writes `source` to `directory`, and returns partitions that read it back."""
    os.makedirs(directory, exist_ok=True)
    for index in source.get_local_indexes():
        write_pickle_file(get_part_path(directory, index), source.read(index))
    runtime.context.share_status(True)
    runtime.commit_updates()
    if runtime.context.rank == 0:
        mark_complete(directory)
    runtime.context.share_status(True)
    return source._replace(
        read=lambda index: read_pickle_file(get_part_path(directory, index)), get_length=None
    )
