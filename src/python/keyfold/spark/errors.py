"""How a failure on any rank becomes one exception in the script."""

from __future__ import annotations

import contextlib
import os
import traceback
from typing import Any, NamedTuple

from keyfold.spark.serialization import dump_object, load_object

PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Py4JError(Exception):
    __module__ = "py4j.protocol"


class Py4JJavaError(Py4JError):
    """A job failed. It has the name under which PySpark scripts catch that."""

    __module__ = "py4j.protocol"
    errmsg = ""

    def __str__(self) -> str:
        return self.errmsg


def create_job_error(message: str, original: BaseException | None = None) -> Py4JJavaError:
    """Returns a Py4JJavaError that is also an instance of `type(original)`, with its attributes."""
    error = Py4JJavaError(message)
    if isinstance(original, Exception) and not isinstance(original, StopIteration):
        with contextlib.suppress(Exception):  # the class may be final, or hard to instantiate
            error = copy_as_job_error(original)
    error.errmsg = message
    return error


def copy_as_job_error(original: Exception) -> Py4JJavaError:
    base = type(original)
    members = {"__module__": Py4JJavaError.__module__}
    subclass = type(Py4JJavaError.__name__, (Py4JJavaError, base), members)
    # Only the constructors of built-in exceptions are known to accept their pickled arguments.
    builtin_base: Any = next(item for item in base.__mro__ if item.__module__ == "builtins")
    arguments = builtin_base.__reduce__(original)[1]
    error: Py4JJavaError = builtin_base.__new__(subclass, *arguments)
    builtin_base.__init__(error, *arguments)
    vars(error).update(vars(original))
    vars(error).pop("__notes__", None)  # the message has them
    return error


def create_unsupported_error(feature: str, reason: str) -> NotImplementedError:
    return NotImplementedError(f"keyfold does not support {feature}: {reason}")


def format_user_traceback(error: BaseException) -> str:
    """Formats `error` and its causes, without the frames of this package."""
    summary = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = summary
    while link:
        link.stack[:] = [
            frame
            for frame in link.stack
            if not frame.filename.startswith((PACKAGE_DIRECTORY, "<frozen runpy>"))
        ]
        link = link.__cause__ or link.__context__
    return "".join(summary.format())


class TaskFailure(NamedTuple):
    """An exception of one rank, in a form that can always be sent to the driver."""

    rank: int
    formatted_traceback: str
    pickled_error: bytes

    @staticmethod
    def capture(rank: int, error: BaseException) -> TaskFailure:
        try:
            pickled_error = dump_object(error)
        except Exception:
            pickled_error = dump_object(None)
        return TaskFailure(rank, format_user_traceback(error), pickled_error)

    def create_error(self) -> Py4JJavaError:
        try:
            original = load_object(self.pickled_error)
        except Exception:
            original = None
        message = f"a task failed on rank {self.rank}:\n{self.formatted_traceback.rstrip()}"
        return create_job_error(message, original)
