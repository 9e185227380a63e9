"""JSON Lines input through the command."""

import gzip
import json
import math

import pytest

ROWS = 15_000  # Past the sample.
LINES = "".join(f'{{"k": "key{i % 7}", "v": {i}}}\n' for i in range(ROWS))
TOTAL = ROWS * (ROWS - 1) // 2


def test_values_map_to_fields(keyfold, tmp_path):
    (tmp_path / "in.jsonl").write_bytes(
        b'\xef\xbb\xbf{"a": 1, "b": {"c": "x\\n\\u00e9"}, "l": [[1], [2.5, null]], "m": 1}\r\n\r\n'
        b'{"m": "text", "b.c": "flat", "o": [{"k": 1} ], "big": 123456789012345678901234}\n'
        b'{"a": 18446744073709551615, "b": null, "l": [], "m": [true]}'
    )
    empty = dict.fromkeys(["a", "b.c", "l", "m", "o", "big"])
    assert keyfold.get_records("read", "in.jsonl") == [
        empty | {"a": 1, "b.c": "x\né", "l": [[1.0], [2.5, None]], "m": "1"},
        empty | {"m": "text", "b.c": "flat", "o": ['{"k": 1}'], "big": "123456789012345678901234"},
        empty | {"a": 2**64 - 1, "l": [], "m": "[true]"},
    ]


@pytest.mark.parametrize("ranks", [1, 3])
def test_late_member_and_wider_type(keyfold, tmp_path, ranks):
    (tmp_path / "in.jsonl").write_text(LINES + '{"v": 0.5, "late": {"x": 7}}\n')
    pipeline = ["read", "in.jsonl", "then", "reduce", "v = sum(v)", "x = max(late.x)"]
    assert keyfold.get_records(*pipeline, ranks=ranks) == [{"v": TOTAL + 0.5, "x": 7}]
    keyfold.run_line("read in.jsonl then write out.csv", ranks=ranks)
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert (len(lines), lines[0], lines[-1]) == (ROWS + 2, "k,v,late.x", ",0.5,7")


def test_columns_may_name_a_late_member(keyfold, tmp_path):
    (tmp_path / "day=3").mkdir()
    (tmp_path / "day=3/in.ndjson.gz").write_bytes(gzip.compress(f'{LINES}{{"x": 1}}'.encode()))
    pipeline = ["read", ".", "--columns", "day,x", "then", "reduce-by-key", "x = sum(x)"]
    assert keyfold.get_records(*pipeline) == [{"day": 3, "x": 1}]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"v": 1', "closing brace"),
        ('{"v": 1} {"v": 2}', "text follows the object"),
        ('{"v":\n1}', "closing brace"),
        ('{"v": 1, "v": 2}', "this member twice"),
        ('{"v": 1x}', "a number is malformed"),
        ('{"k": "open}', "string"),
    ],
)
def test_bad_row_is_located_or_skipped(keyfold, line, cause):
    text = LINES + line + "\n" + LINES
    pipeline = ["read", "-", "--format", "jsonl", "then", "reduce", "v = sum(v)"]
    stderr = keyfold(*pipeline, input=text, status=1).stderr
    assert f"standard input, line {ROWS + 1}: " in stderr
    assert cause in stderr
    pipeline[2:2] = ["--bad-rows", "skip"]
    assert keyfold.get_records(*pipeline, input=text) == [{"v": 2 * TOTAL}]


def test_array_file_is_named_as_the_cause(keyfold, tmp_path):
    (tmp_path / "in.json").write_text(json.dumps([{"a": 1}], indent=2))
    assert "a JSON array" in keyfold("read", "in.json", status=1).stderr


def test_written_values_read_back(keyfold, tmp_path):
    text = '{"t":"2026-03-01T02:27:13Z","b":"00ff","x":NaN,"p":[1.5,-Infinity],"n":-128}\n'
    (tmp_path / "in.jsonl").write_text(text)
    read = ["read", "in.jsonl", "--types", "t=timestamp,b=bytes,p=float32[2],n=int8"]
    keyfold(*read, "then", "write", "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == text
    (record,) = keyfold.get_records(*read, "then", "map", "y = year(t)", "n = len(b)", "x = x")
    assert (record["y"], record["n"], math.isnan(record["x"])) == (2026, 2, True)
    stderr = keyfold("read", "in.jsonl", "--types", "n=uint8", status=1).stderr
    assert 'in.jsonl, line 1: member "n"' in stderr
