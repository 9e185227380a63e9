"""Files of many gzip members or zstd frames are split into any number of partitions."""

import gzip

import pytest

LINES = [b"%d" % (index * 7919) for index in range(60_000)]
TEXT = b"v\n" + b"\n".join(LINES) + b"\n"


def compress_members(text):
    return [gzip.compress(text[start : start + 5001]) for start in range(0, len(text), 5001)]


def test_a_member_inside_another_is_not_a_seek_point(keyfold, tmp_path):
    extra_field = gzip.compress(b"1\n2\n") * 100
    header = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff" + len(extra_field).to_bytes(2, "little")
    members = compress_members(TEXT)
    nested = [header + extra_field + member[10:] for member in members]
    for content in (members, nested):
        (tmp_path / "in.csv.gz").write_bytes(b"".join(content))
        result = keyfold.run_line("read in.csv.gz --partitions 12 then print --format csv", ranks=3)
        assert result.stdout == TEXT.decode()


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.zst"])
def test_a_compressed_output_is_read_back_on_three_ranks(keyfold, name):
    keyfold.run_line(f"range 300000 then write {name}")
    keyfold.run_line(f"read {name} --partitions 12 then write a.h5", ranks=3)
    assert keyfold("read", "a.h5").stdout == keyfold("range", 300000).stdout


def test_a_corrupt_member_is_reported(read_error_message, tmp_path):
    members = compress_members(TEXT)
    members[70] = members[70][:-8] + bytes(8)
    (tmp_path / "in.csv.gz").write_bytes(b"".join(members))
    arguments = ("in.csv.gz", "--partitions", 12, "then", "count")
    assert "is damaged" in read_error_message(*arguments, ranks=3)
