"""The context: the ranks, their memory budget, and the sources of datasets."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from keyfold._methods import ContextSteps
from keyfold._native import Error, Handle, Session
from keyfold._runner import convert_integer, convert_size
from keyfold.dataset import Dataset

if TYPE_CHECKING:
    import pandas
    from numpy.typing import ArrayLike

open_sessions: list[Session] = []


def close_sessions() -> None:
    while open_sessions:
        with contextlib.suppress(Error):  # the program has finalized MPI itself
            open_sessions.pop().close()


def open_session(*arguments: Any) -> Session:
    if not open_sessions:
        atexit.register(close_sessions)
    session = Session.open(*arguments)
    open_sessions.append(session)
    return session


@functools.cache
def get_default_context() -> Context:
    """The context of the module's functions: all ranks, with the environment's settings.

    The first call is collective. It initializes MPI, unless the program has.
    """
    return Context()


class Context(ContextSteps):
    """A set of ranks that run the same steps. Creating and closing it are collective.

    Args:
        comm: an mpi4py intracommunicator; by default, all ranks.
        memory: each rank's budget, in bytes or as "512M"; by default, KEYFOLD_MEMORY.
        scratch: the directory for spill files; by default, KEYFOLD_SCRATCH.
        partitions: the partition count of a shuffle; by default, KEYFOLD_PARTITIONS.
    """

    def __init__(
        self,
        comm: Any = None,
        *,
        memory: int | str | None = None,
        scratch: str | os.PathLike[str] | None = None,
        partitions: int | None = None,
    ) -> None:
        if comm is not None and not (hasattr(comm, "Is_inter") and comm and not comm.Is_inter()):
            raise TypeError(f"comm must be a valid mpi4py intracommunicator, not {comm!r}")
        self._context = self
        self._session = open_session(
            None if comm is None else comm.py2f(),
            convert_size(memory or 0),
            None if scratch is None else os.fspath(scratch),
            convert_integer(partitions or 0),
        )
        # The session that initialized MPI finalizes it, so it stays open until the process exits.
        if self._session.owns_mpi:
            Context.__init__(self, memory=memory, scratch=scratch, partitions=partitions)

    @property
    def rank(self) -> int:
        return self._session.rank

    @property
    def rank_count(self) -> int:
        return self._session.rank_count

    def close(self) -> None:
        """Collective. Frees the context's datasets, which then raise Error when they are used."""
        if self._session in open_sessions:
            self._session.close()
            open_sessions.remove(self._session)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<keyfold.Context rank {self.rank} of {self.rank_count}>"

    def _wrap_handle(self, handle: Handle, steps: tuple[str, ...]) -> Dataset:
        return Dataset(self, handle, steps)

    def from_arrow(self, source: Any) -> Dataset:
        """Copies this rank's records from an object that has `__arrow_c_stream__`."""
        if not hasattr(source, "__arrow_c_stream__"):
            raise TypeError(f"source must have __arrow_c_stream__; {type(source).__name__} has not")
        handle = self._session.import_stream(source.__arrow_c_stream__())
        return self._wrap_handle(handle, ("from_arrow(...)",))

    def from_numpy(self, columns: Mapping[str, ArrayLike]) -> Dataset:
        """Copies this rank's records from an array for each field, or from a structured array."""
        from keyfold._numpy_import import describe_columns

        handle = self._session.import_buffers(describe_columns(columns))
        return self._wrap_handle(handle, ("from_numpy(...)",))

    def from_pandas(self, frame: pandas.DataFrame) -> Dataset:
        """Copies this rank's records from the columns, and the named index levels, of `frame`."""
        from keyfold._pandas import convert_from_frame

        return self.from_numpy(convert_from_frame(frame))


def from_arrow(source: Any) -> Dataset:
    """Context.from_arrow() on the default context."""
    return get_default_context().from_arrow(source)


def from_numpy(columns: Mapping[str, ArrayLike]) -> Dataset:
    """Context.from_numpy() on the default context."""
    return get_default_context().from_numpy(columns)


def from_pandas(frame: pandas.DataFrame) -> Dataset:
    """Context.from_pandas() on the default context."""
    return get_default_context().from_pandas(frame)
