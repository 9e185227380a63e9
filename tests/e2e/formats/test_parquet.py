"""Parquet's types, layouts, directories and errors, and round trips. These need no pyarrow."""

import random
import shutil
import struct

import numpy as np
import parquet_builder as pq
import pytest
from conftest import BUILD
from parquet_builder import OPTIONAL, REPEATED, make_group, make_leaf, write_parquet

pytestmark = pytest.mark.skipif(
    not any(BUILD.glob("libkeyfold_parquet-*.so")), reason="built without libparquet"
)
EPOCH_JULIAN_DAY = 2_440_588


@pytest.fixture
def write(tmp_path):
    """write(row_count, *fields) creates in.parquet, or the file `name`."""
    return lambda *arguments, name="in.parquet": write_parquet(tmp_path / name, *arguments)


def make_decimal(values, scale, width=16):
    encoded = [value.to_bytes(width, "big", signed=True) for value in values]
    return make_leaf("x", pq.FIXED, encoded, pq.DECIMAL, scale=scale, precision=2 * width + 6)


def test_reads_logical_types(write, read):
    columns = {
        "int8": (pq.INT32, -128, pq.INT_8, -128),
        "uint16": (pq.INT32, 65535, pq.UINT_16, 65535),
        "uint32": (pq.INT32, -1, pq.UINT_32, 2**32 - 1),
        "uint64": (pq.INT64, -1, pq.UINT_64, 2**64 - 1),
        "date": (pq.INT32, -1, pq.DATE, "1969-12-31"),
        "millis": (pq.INT64, 86_400_000, pq.TIMESTAMP_MILLIS, "1970-01-02T00:00:00Z"),
        "micros": (pq.INT64, 1, pq.TIMESTAMP_MICROS, "1970-01-01T00:00:00.000001Z"),
        "int96": (pq.INT96, (1000, EPOCH_JULIAN_DAY), None, "1970-01-01T00:00:00.000001Z"),
        "time": (pq.INT32, 3_600_250, pq.TIME_MILLIS, 3600.25),
        "enum": (pq.BYTE_ARRAY, "é".encode(), pq.ENUM, "é"),
        "json": (pq.BYTE_ARRAY, b"{}", pq.JSON, "{}"),
        "bson": (pq.BYTE_ARRAY, b"\xff", pq.BSON, "ff"),
        "fixed": (pq.FIXED, b"\x01\x02\x03", None, "010203"),
        "half": (pq.FIXED, struct.pack("<e", -1.5), pq.FLOAT16, -1.5),
        "uuid": (pq.FIXED, bytes(range(16)), pq.UUID, "00010203-0405-0607-0809-0a0b0c0d0e0f"),
        "interval": (pq.FIXED, struct.pack("<3I", 1, 2, 3), pq.INTERVAL, [1, 2, 3]),
    }
    leaves = [
        make_leaf(name, column[0], [column[1]], column[2]) for name, column in columns.items()
    ]
    write(1, *leaves, make_leaf("null", pq.INT32, [], pq.UNKNOWN, OPTIONAL, definitions=[0]))
    expected = {name: [column[3]] for name, column in columns.items()}
    assert read("in.parquet") == expected | {"null": [None]}


@pytest.mark.parametrize(
    ("values", "scale", "expected"),
    [
        ([-(2**63), 2**63 - 1], 0, [-(2**63), 2**63 - 1]),
        ([-5, 0, 12345], 2, [-0.05, 0.0, 123.45]),
        ([15 * 10**20, -1, 30000000000000004 * 10], 18, [1500.0, -1e-18, 0.30000000000000004]),
    ],
)
def test_decimals_keep_their_digits(write, read, values, scale, expected):
    write(len(values), make_decimal(values, scale))
    assert repr(read("in.parquet")["x"]) == repr(expected)


@pytest.mark.parametrize(
    ("value", "scale", "text"),
    [(2**63, 0, "9223372036854775808"), (-(10**30) - 1, 31, "-0.1" + "0" * 29 + "1")],
)
def test_decimal_that_loses_digits_needs_types(write, read, read_error_message, value, scale, text):
    write(1, make_decimal([value], scale))
    message = read_error_message("in.parquet")
    assert "in.parquet" in message and text in message and "--types x=string" in message
    assert read("in.parquet", "--types", "x=string") == {"x": [text]}
    assert read("in.parquet", "--types", "x=float64") == {"x": [float(text)]}


def test_int96_nanoseconds_need_types(write, read, read_error_message):
    write(1, make_leaf("t", pq.INT96, [(1, EPOCH_JULIAN_DAY)]))
    assert "--types t=timestamp_ns" in read_error_message("in.parquet")
    expected = {"t": ["1970-01-01T00:00:00.000000001Z"]}
    assert read("in.parquet", "--types", "t=timestamp_ns") == expected


def test_reads_legacy_lists_maps_and_structs(write, read):
    def make_items(name, repetition=pq.REQUIRED, definitions=(2, 2, 1, 0)):
        levels = {"definitions": definitions, "repetitions": [0, 1, 0, 0]}
        return make_leaf(name, pq.INT32, [1, 2], None, repetition, **levels)

    def make_list(name, wrapper_name, *children, annotation=pq.LIST):
        wrapper = make_group(wrapper_name, REPEATED, None, *children)
        return make_group(name, OPTIONAL, annotation, wrapper)

    member = make_leaf("z", pq.INT32, [7], None, OPTIONAL, definitions=[3, 2, 0])
    write(
        3,
        make_list("standard", "bag", make_items("item")),
        make_group("two_level", OPTIONAL, pq.LIST, make_items("array", REPEATED)),
        make_list("avro", "array", make_items("a")),
        make_list("thrift", "thrift_tuple", make_items("a")),
        make_list("pairs", "element", make_items("a"), make_items("b")),
        make_list("map", "key_value", make_items("key"), make_items("value"), annotation=pq.MAP),
        make_items("bare", REPEATED, [1, 1, 0, 0]),
        make_group("x", OPTIONAL, None, make_group("y", OPTIONAL, None, member)),
    )
    names = [
        "standard",
        "two_level",
        "avro.a",
        "thrift.a",
        "pairs.a",
        "pairs.b",
        "map.key",
        "map.value",
    ]
    expected = {name: [[1, 2], [], None] for name in names}
    assert read("in.parquet") == expected | {"bare": [[1, 2], [], []], "x.y.z": [7, None, None]}


def test_reads_spark_directory_with_common_types(write, read, tmp_path):
    write(1, make_leaf("n", pq.INT32, [1]), name="t/year=2025/part-0.parquet")
    write(1, make_leaf("n", pq.INT64, [2**40]), name="t/year=2026/part-0.parquet")
    nulls = make_leaf("n", pq.INT32, [], pq.UNKNOWN, OPTIONAL, definitions=[0])
    write(1, nulls, name="t/year=__HIVE_DEFAULT_PARTITION__/part-0.parquet")
    for name in ("_SUCCESS", "_metadata", "_common_metadata", "year=2025/.part-0.parquet.crc"):
        (tmp_path / "t" / name).write_text("x")
    assert read("t", ranks=2) == {"n": [1, 2**40, None], "year": [2025, 2026, None]}


def test_files_with_different_columns(write, read, read_error_message):
    write(1, make_leaf("a", pq.INT32, [1]), name="t/1.parquet")
    write(1, make_leaf("b", pq.INT32, [3]), make_leaf("a", pq.INT32, [2]), name="t/2.parquet")
    assert "--missing null" in read_error_message("t")
    assert read("t", "--missing", "null") == {"a": [1, 2], "b": [None, 3]}
    write(1, make_leaf("a", pq.BYTE_ARRAY, [b""], pq.UTF8), name="t/2.parquet")
    assert "int32 in t/1.parquet but string in t/2.parquet" in read_error_message("t")


def make_repeated_leaf(values, definitions, repetitions):
    levels = {"definitions": definitions, "repetitions": repetitions}
    return make_leaf("x", pq.INT32, values, None, REPEATED, **levels)


@pytest.mark.parametrize(
    ("leaf", "cause"),
    [
        (make_leaf("x", pq.BYTE_ARRAY, [b"a", b"a" * 20 + b"\xff"], pq.UTF8), "--types x=bytes"),
        (make_leaf("x", pq.INT64, [0, 2**62], pq.TIMESTAMP_MILLIS), "cannot represent"),
        (make_leaf("x", pq.INT32, [1]), "fewer rows"),
        (make_leaf("x", pq.INT32, [1, 2, 3]), "more rows"),
        (make_repeated_leaf([1, 2], [1, 1], [1, 0]), "levels are invalid"),
        (make_repeated_leaf([1, 2], [0, 1, 1], [0, 1, 0]), "levels are invalid"),
    ],
)
def test_invalid_column_fails_only_if_used(write, keyfold, leaf, cause):
    write(2, make_leaf("n", pq.INT32, [1, 2]), leaf)
    message = keyfold("read", "in.parquet", "then", "print", status=1).stderr
    assert 'in.parquet: the column "x"' in message and cause in message
    assert keyfold.get_records("read", "in.parquet", "then", "select", "n") == [{"n": 1}, {"n": 2}]


def test_truncated_file_is_named(write, read_error_message, tmp_path):
    write(1, make_leaf("n", pq.INT32, [1]))
    path = tmp_path / "in.parquet"
    path.write_bytes(path.read_bytes()[:-9])
    assert "cannot read in.parquet as Parquet" in read_error_message("in.parquet", ranks=2)


@pytest.mark.parametrize(
    ("path", "options", "is_grouped"),
    [("o.parquet", [], False), ("o.parquet/", ["--compress"], True)],
)
def test_round_trip_keeps_types_and_order(keyfold, create, path, options, is_grouped):
    generator = np.random.default_rng(1)
    row_count = 6000
    with create() as file:
        file["id"] = np.arange(row_count)
        for name in ("int8", "uint8", "int16", "uint16", "int32", "uint32", "uint64"):
            limits = np.iinfo(name)
            file[f"c_{name}"] = generator.integers(limits.min, limits.max, row_count, name, True)
        file["single"] = generator.random(row_count, "float32")
        file["vector"] = generator.random((row_count, 3))
    assignments = [
        "flag = id % 3 == 0",
        "sparse = if(id % 7 == 0, null, id / 8)",
        "word = if(id % 5 == 0, null, str(id % 9))",
        'text = concat("a string that is not inline, é ", str(id))',
        "time = timestamp(id)",
        "day = date(time)",
        "nothing = null",
    ]
    pipeline = ["read", "in.h5", "then", "map", *assignments]
    if is_grouped:
        pipeline += ["then", "key-by", "word", "then", "group-by-key", "then", "sort-by-key"]
    keyfold(
        "--memory",
        "32M" if is_grouped else "2M",
        *pipeline,
        "then",
        "write",
        path,
        *options,
        ranks=3,
    )
    assert keyfold.get_records("read", path, ranks=2) == keyfold.get_records(*pipeline)
    keyfold(*pipeline, "then", "write", "expected.h5")
    expected_fields = keyfold("inspect", "expected.h5").stdout.splitlines()[1:-1]
    assert keyfold("inspect", path).stdout.splitlines()[1:] == expected_fields


@pytest.mark.parametrize("path", ["o.parquet", "o.parquet/"])
def test_output_is_replaced_only_on_success(keyfold, read, tmp_path, path):
    keyfold("range", 3, "then", "write", path)
    expected = read(path)
    (name,) = expected
    files = set(tmp_path.rglob("*"))
    assert "exists" in keyfold("range", 4, "then", "write", path, status=1).stderr
    overflow = ["range", 9000, "then", "map", f"y = {name} * {2**50}"]
    keyfold(*overflow, "then", "write", path, "--overwrite", status=1)
    assert set(tmp_path.rglob("*")) == files and read(path) == expected
    keyfold("range", 0, "then", "write", path, "--overwrite", ranks=2)
    assert keyfold("read", path, "then", "select", name, "then", "count").stdout == "0\n"


def test_parts_of_two_runs_are_refused(keyfold, read_error_message, tmp_path):
    keyfold("range", 1, "then", "write", "old.parquet/")
    keyfold("range", 2, "then", "write", "new.parquet/")
    shutil.copy(*tmp_path.glob("new.parquet/part-*"), tmp_path / "old.parquet")
    assert "old.parquet/ has the parts of two runs" in read_error_message("old.parquet")
    assert keyfold("read", "old.parquet/*.parquet", "then", "count").stdout == "3\n"


def test_sorts_many_row_groups(keyfold, tmp_path):
    values = random.Random(1).sample(range(10**6), 80)
    for index, value in enumerate(values):
        write_parquet(tmp_path / f"t/{index}.parquet", 1, make_leaf("n", pq.INT32, [value]))
    records = keyfold.get_records("read", "t", "then", "sort-by-key", ranks=2)
    assert [record["n"] for record in records] == sorted(values)


def test_missing_module_is_explained(job, write, tmp_path):
    write(1, make_leaf("n", pq.INT32, [1]))
    program = job(shutil.copy(BUILD / "keyfold", tmp_path))
    for arguments in (["read", "in.parquet"], ["range", 1, "then", "write", "out.parquet"]):
        assert "install Apache Arrow's libparquet" in program(*arguments, status=2).stderr
