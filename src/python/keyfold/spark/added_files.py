"""The files of SparkContext.addFile. Each rank keeps copies in a temporary directory."""

from __future__ import annotations

import atexit
import importlib
import os
import shutil
import sys
import tempfile
from functools import cache

from keyfold.spark import runtime


@cache
def get_root_directory() -> str:
    directory = tempfile.mkdtemp(prefix="keyfold-files-")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return directory


def copy_file(path: str) -> None:
    """A job."""
    destination = os.path.join(get_root_directory(), os.path.basename(path))
    if os.path.isdir(path):
        shutil.copytree(path, destination, dirs_exist_ok=True)
    else:
        shutil.copy(path, destination)


def unpack_archive(path: str, name: str) -> None:
    """A job."""
    archive_format = "zip" if path.endswith(".jar") else None
    shutil.unpack_archive(path, os.path.join(get_root_directory(), name), archive_format)


def add_import_path(name: str) -> None:
    """A job. Makes the copy of a module or of a zip file importable."""
    root = get_root_directory()
    path = os.path.join(root, name) if name.endswith((".zip", ".egg", ".jar")) else root
    runtime.added_import_paths.append(path)
    sys.path.insert(1, path)
    importlib.invalidate_caches()
