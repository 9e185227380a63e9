"""Parquet's encodings and codecs as pyarrow writes them, and keyfold's output as it reads it."""

import random
from importlib.util import find_spec

import pytest
from conftest import BUILD

pytestmark = pytest.mark.skipif(
    not find_spec("pyarrow") or not any(BUILD.glob("libkeyfold_parquet-*.so")),
    reason="needs pyarrow and libparquet",
)
if find_spec("pyarrow"):
    import pyarrow as pa
    import pyarrow.parquet as pq


def make_table(row_count=5000):
    generator = random.Random(1)

    def make_values(make_value, count=row_count):
        return [None if generator.random() < 0.1 else make_value() for _ in range(count)]

    def make_text():
        return "é" * generator.randrange(3) + "x" * generator.randrange(30)

    def make_list(make_item):
        return make_values(make_item, generator.randrange(5))

    return pa.table(
        {
            "id": range(row_count),
            "integer": make_values(lambda: generator.getrandbits(62)),
            "real": make_values(generator.random),
            "flag": make_values(lambda: generator.random() < 0.5),
            "word": make_values(make_text),
            "text": make_values(lambda: make_text() + str(generator.random())),
            "nested": make_values(lambda: make_list(lambda: make_list(make_text))),
            "long": [[i] * (3000 if i % 999 == 0 else 1) for i in range(row_count)],
        }
    )


ENCODINGS = {
    "integer": "DELTA_BINARY_PACKED",
    "real": "BYTE_STREAM_SPLIT",
    "flag": "RLE",
    "word": "DELTA_BYTE_ARRAY",
    "text": "DELTA_LENGTH_BYTE_ARRAY",
    "nested.list.element.list.element": "DELTA_BYTE_ARRAY",
}


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "snappy", "dictionary_pagesize_limit": 2000},
        {"compression": "gzip", "use_dictionary": False},
        {"compression": "brotli", "use_compliant_nested_type": False},
        {"compression": "lz4", "data_page_version": "2.0", "write_page_checksum": True},
        {"compression": "zstd", "use_dictionary": False, "column_encoding": ENCODINGS},
    ],
    ids=lambda options: options["compression"],
)
def test_reads_encodings_and_codecs(keyfold, tmp_path, options):
    table = make_table()
    sizes = {"row_group_size": 2700, "data_page_size": 3000, "write_batch_size": 77}
    pq.write_table(table, tmp_path / "in.parquet", **sizes, **options)
    assert keyfold.get_records("read", "in.parquet") == table.to_pylist()


def test_page_checksum_is_verified(read_error_message, tmp_path):
    path = tmp_path / "in.parquet"
    options = {"compression": "none", "write_statistics": False, "write_page_checksum": True}
    pq.write_table(pa.table({"x": ["original"]}), path, **options)
    path.write_bytes(path.read_bytes().replace(b"original", b"modified"))
    assert "checksum" in read_error_message("in.parquet")


@pytest.mark.parametrize(("path", "options"), [("o.parquet", ["--compress"]), ("o.parquet/", [])])
def test_pyarrow_reads_output(keyfold, tmp_path, path, options):
    table = make_table()
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=1000)
    keyfold("--memory", "2M", "read", "in.parquet", "then", "write", path, *options, ranks=3)
    parts = sorted((tmp_path / path).glob("*.parquet")) or [tmp_path / path]
    files = [pq.ParquetFile(part) for part in parts]
    assert pa.concat_tables(file.read() for file in files).equals(table)
    for file in files:
        for index in range(file.num_row_groups):
            ids = file.read_row_group(index)["id"].to_pylist()
            statistics = file.metadata.row_group(index).column(0).statistics
            assert (statistics.min, statistics.max) == (min(ids), max(ids))
