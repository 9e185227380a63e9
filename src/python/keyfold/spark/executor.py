"""What every rank does for one job. All ranks leave it together, whatever fails."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from keyfold._native import Error
from keyfold.spark import runtime
from keyfold.spark.errors import TaskFailure
from keyfold.spark.partitions import gather_records
from keyfold.spark.serialization import dump_object, load_object, register_class


class Message(NamedTuple):
    """What the driver broadcasts."""

    commands: list[bytes]
    """Pickled functions that update the plan, in order. They run no code of the user's."""
    classes: dict[int, bytes]
    """Newly shared classes, pickled, by index."""
    module_path: list[str]
    local_properties: dict[str, str]
    job: bytes


class Report(NamedTuple):
    """What a rank tells the driver after a job, unless it has nothing to tell."""

    failure: TaskFailure | None
    pickled_updates: bytes


class Outcome(NamedTuple):
    """Meaningful on the driver only."""

    result: Any
    library_error: str | None
    reports: list[Report]


unloaded_classes: dict[int, bytes] = {}


def apply_message(message: Message) -> None:
    runtime.job_id += 1
    runtime.local_properties = message.local_properties
    for command in message.commands:
        load_object(command)()
    if runtime.context.rank > 0:
        sys.path[:] = message.module_path
        sys.path[1:1] = reversed(runtime.added_import_paths)
        unloaded_classes.update(message.classes)


def load_classes() -> None:
    while unloaded_classes:
        index, pickled_class = unloaded_classes.popitem()
        register_class(index, load_object(pickled_class))


def run_job(message: Message, driver_arguments: tuple[Any, ...] = ()) -> Outcome:
    """Collective. `driver_arguments` are passed to the job on the driver alone."""
    context = runtime.context
    apply_message(message)
    result, failure, library_error = None, None, None
    pickled_updates = b""
    earlier_failure_count = context.failed_action_count
    runtime.is_in_job = True
    try:
        load_classes()
        job: Callable[..., Any] = load_object(message.job)
        result = job(*driver_arguments)
        pickled_updates = dump_updates()
        context.share_status(True)
    except KeyboardInterrupt:
        raise  # only on a single rank; see driver.exit_on_interrupt
    except BaseException as error:
        has_action_failed = context.failed_action_count > earlier_failure_count
        if isinstance(error, Error) and has_action_failed:
            library_error = str(error)
        else:
            failure = TaskFailure.capture(context.rank, error)
        if not has_action_failed:
            fail_other_ranks()
        pickled_updates = pickled_updates or dump_updates()
    finally:
        runtime.is_in_job = False
        runtime.pending_updates.clear()
        runtime.committed_updates.clear()
        sys.stdout.flush()
    reports = [Report(failure, pickled_updates)] if failure or pickled_updates else []
    return Outcome(result, library_error, gather_records([reports]))


def dump_updates() -> bytes:
    updates, runtime.committed_updates = runtime.committed_updates, []
    return dump_object(updates) if updates else b""


def fail_other_ranks() -> None:
    """Ends the action that the other ranks have reached, after a failure outside any action."""
    with contextlib.suppress(Error):
        runtime.context.share_status(False)


def broadcast_message(pickled_message: bytes = b"") -> Message | None:
    """Collective. An empty message from the driver tells the executors to exit."""
    runtime.context.wait_for_all_ranks()
    received = runtime.context.broadcast(pickled_message)
    message: Message | None = load_object(received) if received else None
    return message


def serve_jobs() -> None:
    """The main loop of every rank but the driver."""
    while message := broadcast_message():
        run_job(message)
