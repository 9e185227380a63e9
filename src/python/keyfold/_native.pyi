"""The C extension, in src/python/extension. All ranks must make each *collective* call."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, TypeAlias

version: str

class Error(Exception):
    """An action of the library failed."""

class Context:
    """The ranks and their memory budget."""

    rank: int
    rank_count: int
    memory_budget: int
    failed_action_count: int
    """Actions fail on all ranks together, so this is the same on all of them."""

    @staticmethod
    def start() -> Context:
        """Collective. Initializes MPI. Installs no signal handlers."""
    def finish(self) -> int:
        """Collective. Writes the profile if requested, finalizes MPI, returns an exit status."""
    def broadcast(self, data: bytes, /) -> bytes:
        """Collective. Returns the `data` of rank 0."""
    def share_status(self, is_ok: bool, /) -> None:
        """Collective. Raises Error on all ranks if any is not ok, or is in another action."""
    def wait_for_all_ranks(self) -> None:
        """Collective. A barrier that sleeps instead of spinning."""

class Table:
    """A lazy dataset of the library. Only `store`, `collect` and the getters are collective."""

    @staticmethod
    def read(context: Context, paths: tuple[bytes, ...], **options: str | int | None) -> Table:
        """kf_read_paths(). The options are named as in kf_read_options."""
    def select(self, fields: str, /) -> Table: ...
    def sort_by(self, order: str, /) -> Table: ...
    def reduce_by_key(self, aggregates: str, /) -> Table: ...
    def concatenate(self, other: Table, /) -> Table: ...
    def join(self, right: Table, preserves_left: bool, preserves_right: bool, /) -> Table: ...
    def cluster_by_key(self) -> Table:
        """Makes the rows of each key adjacent, in their input order."""
    def partition_by_index(self, partition_count: int, /) -> Table:
        """Moves each row of a "routed" table to its partition, in the input order."""
    def partition_by_key(self, partition_count: int, function: Callable[[Any], int], /) -> Table:
        """Moves each run of equal keys to partition `function(key)`, ordered by first position."""
    def store(self) -> list[tuple[int, int]]:
        """Computes and caches the table. Returns (partition, row count) for each local batch."""
    def collect(self, on_all_ranks: bool, /) -> list[Any]:
        """Returns the decoded field `value`, on rank 0 or on all ranks."""
    def get_field_names(self) -> list[str]: ...
    def get_partition_count(self) -> int: ...

class Writer:
    """Encodes this rank's `partitions` as the rows of a table, during one action.

    `row_format`    a record                  the fields
    values          value                     value
    routed          (partition, value)        partition, value
    sortable        (key, value)              key, value
    keyed           (key, value)              key, position, value
    positioned      (position, (key, value))  key, position, value
    integer         (key, int)                key, position, v0
    integers2 to 4  (key, tuple of ints)      key, position, v0, v1...

    Positions count up from `first_position`.
    """

    row_counts: list[int]
    """Of each partition that was opened."""
    remainder: tuple[Any, Iterator[Any]] | None
    """The first record that an integer format rejected, and the rest of its partition."""
    has_lossy_keys: bool
    """Whether the cell of some key does not decode to that key's exact type, as for 1.0."""
    has_unordered_keys: bool
    """Whether the order of "sortable" key cells may differ from Python's order of the keys."""
    key_signature: int
    """The structure of the "sortable" keys, or 0. Keys of different structures may not compare."""

    def __init__(
        self,
        context: Context,
        row_format: str,
        partitions: Iterable[Iterable[Any]],
        first_position: int = ...,
        /,
    ) -> None: ...
    def create_table(self) -> Table: ...

Shape: TypeAlias = int | tuple[Shape, ...]

class RowReader(Iterator[Any]):
    """Decodes local rows of a stored table. `shape` nests field indexes, as in (0, (1, 2))."""

    def __init__(self, table: Table, first_row: int, end_row: int, shape: Shape, /) -> None: ...
    def __next__(self) -> Any: ...

class GroupReader(Iterator[tuple[Any, Any]]):
    """Decodes the runs of a stored, clustered table: (key, list), or (key, a list for each input).

    A run that exceeds `max_group_bytes`, or in which unequal keys collide, is replaced by the
    groups of `read_irregular_run(first_row, end_row, has_collision)`.
    """

    def __init__(
        self,
        table: Table,
        first_row: int,
        end_row: int,
        input_count: int,
        positions_per_input: int,
        max_group_bytes: int,
        read_irregular_run: Callable[[int, int, bool], Iterable[tuple[Any, Any]]],
        /,
    ) -> None: ...
    def __next__(self) -> tuple[Any, Any]: ...

StepKind: TypeAlias = Literal[
    "map",
    "filter",
    "flat_map",
    "map_values",
    "key_by",
    "keys",
    "values",
    "index_pairs",  # (record[0], record[1])
    "unpack_pairs",  # key, value = record
]

class Step(Iterator[Any]):
    """One narrow transformation. A StopIteration from `function` becomes a RuntimeError."""

    def __init__(
        self, kind: StepKind, records: Iterable[Any], function: Callable[[Any], Any] = ..., /
    ) -> None: ...
    def __next__(self) -> Any: ...

def combine_pairs(
    table: dict[Any, Any],
    pairs: Iterable[Any],
    create: Callable[[Any], Any] | None,
    merge: Callable[[Any, Any], Any],
    /,
) -> None:
    """Folds each pair into `table`. With no `create`, a key's first value is its state."""

def count_items(iterable: Iterable[Any], /) -> int: ...
def portable_hash(key: Any, /) -> int:
    """PySpark's hash of a key, which is the same in every process."""

def set_codec_hooks(
    dump_object: Callable[[Any], bytes],
    load_object: Callable[[bytes], Any],
    normalize_key: Callable[[Any], Any],
    hash_opaque_key: Callable[[Any], int],
    /,
) -> None:
    """Sets the functions for objects that the extension cannot encode by itself.

    `normalize_key` returns an equal object of a built-in type, or else its argument.
    """

StepArguments: TypeAlias = tuple[tuple[str, object], ...]
"""(name, value) pairs. A value is bytes, bool, int, float or a Handle."""

class Session:
    """The library context of keyfold.Context. Its calls release the GIL."""

    rank: int
    rank_count: int
    owns_mpi: bool
    """Whether open() initialized MPI, which close() then finalizes."""

    @staticmethod
    def open(
        fortran_communicator: int | None, memory: int, scratch: str | None, partitions: int, /
    ) -> Session:
        """Collective. Installs no signal handlers."""
    def close(self) -> None:
        """Collective."""
    def apply_step(
        self, name: str, input: Handle | None, arguments: StepArguments, /
    ) -> Handle: ...
    def run_action(
        self,
        name: str,
        input: Handle | None,
        arguments: StepArguments,
        write_output: Callable[[bytes], object] | None,
        /,
    ) -> int:
        """Collective. Returns the row count, if the step has one."""
    def import_stream(self, capsule: object, /) -> Handle: ...
    def import_buffers(self, description: tuple[Any, ...], /) -> Handle:
        """Imports one record batch: (name, Arrow format, length, buffers, children)."""

class Handle:
    """A kf_rdd of a Session."""

    def set_cached(self, is_cached: bool, /) -> None: ...
    def get_schema(self) -> list[tuple[str, str, bool]]:
        """Collective. Returns each field's name and type, and whether it is in the key."""
    def export_stream(self, destination: int, /) -> object:
        """Collective. Returns the capsule of an ArrowArrayStream."""

def describe_steps() -> list[dict[str, Any]]:
    """The step registry."""

def parse_size(text: str, /) -> int: ...
def read_columns(capsule: object, /) -> list[tuple[Any, ...]]:
    """Concatenates the batches of export_stream().

    A column is (name, Arrow format, values, null flags, children). The values are a list for
    strings, and otherwise a bytearray, with a byte for a bool and an int64 length for a list.
    """
