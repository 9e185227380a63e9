"""spark.read: the library's readers, with Spark's options and defaults."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from keyfold.spark import driver
from keyfold.spark.driver import RemoteNode
from keyfold.spark.errors import Py4JJavaError, create_unsupported_error
from keyfold.spark.input_files import resolve_path
from keyfold.spark.nodes.sources import ReadOptions, TableSource, inspect_table
from pyspark._unsupported import reject_attribute
from pyspark.core.context import SparkContext
from pyspark.core.rdd import RDD
from pyspark.errors import AnalysisException
from pyspark.sql.types import Row, create_row

Paths = str | os.PathLike[str] | Iterable[str]

# Spark's options, in lower case, and their names in kf_read_options.
CSV_OPTIONS = {
    "sep": "delimiter",
    "delimiter": "delimiter",
    "quote": "quote",
    "escape": "escape",
    "comment": "comment",
    "encoding": "encoding",
    "charset": "encoding",
    "nullvalue": "null",
}
DDL_TYPES = {
    "string": "string",
    "boolean": "bool",
    "tinyint": "int8",
    "byte": "int8",
    "smallint": "int16",
    "short": "int16",
    "int": "int32",
    "integer": "int32",
    "bigint": "int64",
    "long": "int64",
    "float": "float32",
    "double": "float64",
}


def format_option(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def parse_schema(schema: object) -> dict[str, str]:
    """Maps the names of a DDL string, such as "name STRING, age INT", to keyfold's types."""
    types = {}
    for definition in str(schema).split(","):
        name, _, type_name = definition.strip().rpartition(" ")
        if not isinstance(schema, str) or not name or type_name.lower() not in DDL_TYPES:
            reason = f"give a string of NAME TYPE pairs, with the types {', '.join(DDL_TYPES)}"
            raise create_unsupported_error(f"the schema {schema!r}", reason)
        types[name.strip().strip("`")] = DDL_TYPES[type_name.lower()]
    return types


class DataFrame:
    """Only a way to an RDD of Rows."""

    def __init__(self, rdd: RDD[Row], columns: list[str]) -> None:
        self.rdd = rdd
        self.columns = columns

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            reject_attribute("DataFrame", name, "use the RDD that DataFrame.rdd gives")


class DataFrameReader:
    def __init__(self, context: SparkContext) -> None:
        self._context = context
        self._format = "parquet"
        self._schema: object = None
        self._options: dict[str, str] = {}

    def format(self, source: str) -> DataFrameReader:
        self._format = source.lower()
        return self

    def schema(self, schema: object) -> DataFrameReader:
        self._schema = schema
        return self

    def option(self, key: str, value: object) -> DataFrameReader:
        if value is not None:
            self._options[key.lower()] = format_option(value)
        return self

    def options(self, **options: object) -> DataFrameReader:
        for key, value in options.items():
            self.option(key, value)
        return self

    def text(self, paths: Paths, wholetext: bool = False, **options: object) -> DataFrame:
        return self.load(paths, "text", wholetext=wholetext or None, **options)

    def csv(self, path: Paths, schema: object = None, **options: object) -> DataFrame:
        return self.load(path, "csv", schema, **options)

    def parquet(self, *paths: str, **options: Any) -> DataFrame:
        return self.load(paths, "parquet", **options)

    def load(
        self, path: Paths, format: str | None = None, schema: object = None, **options: object
    ) -> DataFrame:
        self.format(format or self._format).schema(schema or self._schema).options(**options)
        is_single = isinstance(path, (str, os.PathLike))
        paths = [resolve_path(item) for item in ([path] if is_single else path)]  # type: ignore
        if self._format == "csv":
            return self._load_csv(paths)
        if self._format not in ("text", "parquet"):
            reason = "the formats are text, csv and parquet"
            raise create_unsupported_error(f"spark.read.{self._format}", reason)
        self._reject_options(self._options)
        if self._schema:
            raise create_unsupported_error(f"a schema for {self._format}", "the file has its own")
        if self._format == "text":
            return self._create_frame(paths, {"format": "text"}, ["value"])
        return self._create_frame(paths, {})

    def _reject_options(self, names: Iterable[str]) -> None:
        for name in names:
            reason = "docs/python.md lists the supported options"
            raise create_unsupported_error(
                f"the option {name} of spark.read.{self._format}", reason
            )

    def _load_csv(self, paths: list[str]) -> DataFrame:
        remaining = dict(self._options)
        has_header = remaining.pop("header", "").lower() == "true"
        infers_types = remaining.pop("inferschema", "").lower() == "true"
        mode = remaining.pop("mode", "permissive").lower()
        remaining.pop("multiline", None)  # quoted line ends are always accepted
        self._reject_options(remaining.keys() - CSV_OPTIONS.keys())
        options: ReadOptions = {
            "format": "csv",
            "delimiter": ",",
            "no_header": not has_header,
            "missing_as_null": mode == "permissive",
            "skip_bad_rows": mode == "dropmalformed",
        } | {CSV_OPTIONS[name]: value for name, value in remaining.items()}
        if options.get("escape") == options.get("quote", '"'):
            del options["escape"]  # doubled quotes are the default

        fields, _ = self._inspect(paths, options)
        names = fields if has_header else [f"_c{index}" for index in range(len(fields))]
        types = [] if infers_types else ["string"] * len(fields)
        if self._schema:
            schema = parse_schema(self._schema)
            names, types = list(schema), list(schema.values())
            if len(names) != len(fields):
                raise AnalysisException(
                    f"the schema has {len(names)} fields, but {paths[0]} has {len(fields)} columns"
                )
        options["types"] = (
            ",".join(f"`{field}`={name}" for field, name in zip(fields, types)) or None
        )
        return self._create_frame(paths, options, names)

    def _inspect(self, paths: list[str], options: ReadOptions) -> tuple[list[str], int]:
        self._context._require_active()
        try:
            return driver.submit_job(partial(inspect_table, paths, options))
        except Py4JJavaError as error:
            raise AnalysisException(str(error)) from None

    def _create_frame(
        self, paths: list[str], options: ReadOptions, names: list[str] | None = None
    ) -> DataFrame:
        fields, partition_count = self._inspect(paths, options)
        node = RemoteNode(TableSource(partition_count, len(fields), paths, options))
        tuples: RDD[tuple[Any, ...]] = RDD(self._context, "FileScanRDD", lambda: node)
        return DataFrame(tuples.map(partial(create_row, names or fields)), names or fields)

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            reject_attribute("spark.read", name, "the formats are text, csv and parquet")
