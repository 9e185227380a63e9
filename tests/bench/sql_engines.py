"""DuckDB 2 and ClickHouse, through the C libraries in their vendors' npm packages.

conda-forge has neither. KEYFOLD_NPM_PEERS is the prefix in which npm installed the packages.
"""

from __future__ import annotations

import ctypes
import glob
import os
from ctypes import POINTER, byref, c_char_p, c_int64, c_uint64, c_void_p


class QueryError(Exception):
    """The engine could not open a database or execute a statement."""


def load_library(file_name: str) -> ctypes.CDLL:
    prefix = os.environ.get("KEYFOLD_NPM_PEERS", "")
    paths = glob.glob(f"{glob.escape(prefix)}/node_modules/@*/*-linux-*/{file_name}")
    if not paths:
        raise FileNotFoundError(f"no npm package in KEYFOLD_NPM_PEERS={prefix!r} has {file_name}")
    return ctypes.CDLL(min(paths, key=lambda path: "musl" in path))


class DuckDB:
    """A connection to an in-memory database, which is open until the process exits."""

    RESULT_BYTES = 256  # At least sizeof(duckdb_result).

    def __init__(self) -> None:
        self.library = library = load_library("libduckdb.so")
        library.duckdb_result_error.restype = c_char_p
        library.duckdb_library_version.restype = c_char_p
        library.duckdb_value_int64.restype = c_int64
        database, self.connection = c_void_p(), c_void_p()
        if library.duckdb_open(None, byref(database)) or library.duckdb_connect(
            database, byref(self.connection)
        ):
            raise QueryError("cannot open an in-memory DuckDB database")
        self.execute("set autoinstall_known_extensions = false")

    def execute(self, statement: str) -> ctypes.Array[ctypes.c_char]:
        result = ctypes.create_string_buffer(self.RESULT_BYTES)
        if self.library.duckdb_query(self.connection, statement.encode(), result):
            raise QueryError(self.library.duckdb_result_error(result).decode().splitlines()[0])
        return result

    def count_rows(self, table: str) -> int:
        result = self.execute(f"select count(*) from {table}")
        return int(self.library.duckdb_value_int64(result, c_uint64(0), c_uint64(0)))

    def get_version(self) -> str:
        return str(self.library.duckdb_library_version().decode().removeprefix("v"))


class ClickHouse:
    """A connection to an embedded server."""

    def __init__(self) -> None:
        os.environ["DO_NOT_TRACK"] = "true"
        self.library = library = load_library("libchdb.so")
        library.chdb_connect.restype = POINTER(c_void_p)
        library.chdb_query.restype = c_void_p
        library.chdb_result_buffer.restype = c_void_p
        library.chdb_result_error.restype = c_char_p
        self.connection = library.chdb_connect(1, (c_char_p * 1)(b"clickhouse"))
        if not self.connection:
            raise QueryError("cannot start an embedded ClickHouse server")

    def execute(self, statement: str) -> c_void_p:
        handle = c_void_p(self.connection[0])
        result = c_void_p(self.library.chdb_query(handle, statement.encode(), b"TSV"))
        if error := self.library.chdb_result_error(result):
            raise QueryError(error.decode())
        return result

    def get_version(self) -> str:
        result = self.execute("select version()")
        buffer = self.library.chdb_result_buffer(result)
        return ctypes.string_at(buffer, self.library.chdb_result_length(result)).decode().strip()

    def close(self) -> None:
        self.library.chdb_close_conn(self.connection)


def print_version(baseline: str) -> None:
    if baseline == "duckdb":
        print(DuckDB().get_version())
    else:
        server = ClickHouse()
        print(server.get_version())
        server.close()


if __name__ == "__main__":
    import sys

    print_version(sys.argv[1])
