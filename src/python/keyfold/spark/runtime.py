"""The state of this process as an executor."""

from __future__ import annotations

from typing import Any, cast

from keyfold._native import Context

context = cast(Context, None)
"""Set when keyfold-submit starts."""

default_properties: dict[str, str] = {}
"""On the driver: the Spark properties from the command line."""

added_import_paths: list[str] = []
"""The entries of sys.path that are particular to this rank."""

is_in_job = False
job_id = 0
partition_index = 0
"""Of the partition that a user's function is processing."""
local_properties: dict[str, str] = {}

pending_updates: dict[int, Any] = {}
"""By accumulator id: what the running stage has added."""
committed_updates: list[tuple[int, Any]] = []


def commit_updates() -> None:
    """Called after each stage that succeeds, so that a failed one adds nothing."""
    committed_updates.extend(pending_updates.items())
    pending_updates.clear()


def get_object_memory_limit() -> int:
    """The bytes of Python objects that one operator may hold, beside the library's budget."""
    return context.memory_budget // 4
