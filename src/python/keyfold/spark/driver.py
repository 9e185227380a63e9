"""The driver's side: defines nodes on the executors, and submits jobs."""

from __future__ import annotations

import contextlib
import itertools
import pickle
import random
import signal
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from keyfold.spark import executor, plan, runtime, serialization
from keyfold.spark.errors import create_job_error

T = TypeVar("T")

IN_TASK_MESSAGE = "an action is valid only on the driver, not inside a task"

job_lock = threading.RLock()
node_ids = itertools.count(1)
unsent_commands: deque[bytes] = deque()
pinned_nodes: list[object] = []
"""Broadcasts that shared classes or stored records refer to."""
local_properties: dict[str, str] = {}
update_handlers: dict[int, Callable[[Any], None]] = {}
"""By accumulator id: adds what one rank has accumulated."""


def send_command(function: Callable[..., None], *arguments: object) -> None:
    """Queues a call that every executor makes before the next job."""
    unsent_commands.append(pickle.dumps(partial(function, *arguments)))


class RemoteNode(plan.Node):
    """The driver's reference to a node. It unpickles as the executor's copy of that node."""

    def __init__(self, node: plan.Node) -> None:
        super().__init__(node.partition_count)
        self.id = node.id = next(node_ids)
        send_command(plan.add_node, node)
        weakref.finalize(self, send_command, plan.release_node, self.id).atexit = False

    def __reduce__(self) -> tuple[Any, ...]:
        return plan.get_node, (self.id,)


@contextlib.contextmanager
def exit_on_interrupt() -> Iterator[None]:
    """With several ranks, SIGINT during a job ends this one, and the launcher ends the rest.

    An exception could be raised between any two collective calls, and could not interrupt a
    user's function on another rank.
    """
    if runtime.context.rank_count == 1 or threading.current_thread() != threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def restore_class(shared_class: type, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        if vars(shared_class).get(name) is not value:
            setattr(shared_class, name, value)


@contextlib.contextmanager
def isolate_tasks() -> Iterator[None]:
    """Hides from the script that tasks run in its process: Spark runs them in others."""
    with contextlib.ExitStack() as stack:
        sys.stdout.flush()
        stack.enter_context(contextlib.redirect_stdout(sys.__stdout__))
        stack.callback(random.setstate, random.getstate())
        random.seed()
        if numpy_random := sys.modules.get("numpy.random"):
            stack.callback(numpy_random.set_state, numpy_random.get_state())
            numpy_random.seed()
        # Loading a class that exists in this process replaces its methods by copies.
        for shared_class in serialization.shared_classes.values():
            stack.callback(restore_class, shared_class, dict(vars(shared_class)))
        yield


def create_message(job: Callable[..., Any]) -> executor.Message:
    pickled_job = pickle.dumps(job)
    classes = {}
    while serialization.unsent_classes:
        index, closure = serialization.unsent_classes.popitem()
        classes[index] = closure.pickled
        pinned_nodes.extend(closure.dependencies)
    commands = [unsent_commands.popleft() for _ in range(len(unsent_commands))]
    return executor.Message(commands, classes, sys.path, local_properties, pickled_job)


def submit_job(job: Callable[..., T], *driver_arguments: object) -> T:
    """Calls `job()` on every executor, but `job(*driver_arguments)` here, and returns that."""
    if runtime.context.rank > 0:
        raise RuntimeError(IN_TASK_MESSAGE)
    with job_lock:
        if runtime.is_in_job:  # the lock has made any other thread wait
            raise RuntimeError(IN_TASK_MESSAGE)
        with exit_on_interrupt(), isolate_tasks():
            message = executor.broadcast_message(pickle.dumps(create_message(job)))
            assert message is not None
            outcome = executor.run_job(message, driver_arguments)
        for report in outcome.reports:
            if report.pickled_updates:
                for accumulator_id, update in serialization.load_object(report.pickled_updates):
                    update_handlers[accumulator_id](update)
    for report in outcome.reports:
        if report.failure:
            raise report.failure.create_error()
    if outcome.library_error is not None:
        raise create_job_error(outcome.library_error)
    result: T = outcome.result
    return result
