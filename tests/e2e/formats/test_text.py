"""CSV and text through the command: compression, pipes, many files, and other tools' files."""

import csv
import gzip
import json
import random

import pytest

ROWS = 60_000  # Past the sample, so that types are inferred.
NUMBERS = "k,v\n" + "".join(f"key{i % 7},{i}\n" for i in range(ROWS))
TOTAL = ("then", "reduce", "n = count()", "total = sum(v)")
EXPECTED = [{"n": ROWS, "total": ROWS * (ROWS - 1) // 2}]


def test_multi_member_gzip_is_split_across_ranks(keyfold, tmp_path):
    data = NUMBERS.encode()
    members = [gzip.compress(data[at : at + 5001]) for at in range(0, len(data), 5001)]
    (tmp_path / "in.csv.gz").write_bytes(gzip.compress(b"").join(members) + bytes(512))
    printed = keyfold.run_line("--profile p.json read in.csv.gz then print", ranks=4).stdout
    assert printed == NUMBERS
    stage = json.loads((tmp_path / "p.json").read_text())["stages"][0]
    assert min(stage["rows_in"]) > ROWS / 8


@pytest.mark.parametrize("name", ["out.csv.gz", "out.csv.zst"])
def test_compressed_output_reads_back_unless_corrupt(keyfold, tmp_path, name):
    (tmp_path / "in.csv").write_text(NUMBERS)
    keyfold("read", "in.csv", "then", "write", name, ranks=3)
    assert keyfold.get_records("read", name, *TOTAL, ranks=2) == EXPECTED
    file_bytes = (tmp_path / name).read_bytes()
    if name.endswith(".gz"):
        assert gzip.decompress(file_bytes).decode() == NUMBERS
    for size in (1, 12, len(file_bytes) // 2, len(file_bytes) - 1):
        (tmp_path / name).write_bytes(file_bytes[:size])
        assert f"{name} is truncated" in keyfold("read", name, *TOTAL, status=1).stderr
    at = len(file_bytes) - (6 if name.endswith(".gz") else 2)
    (tmp_path / name).write_bytes(
        file_bytes[:at] + bytes([file_bytes[at] ^ 1]) + file_bytes[at + 1 :]
    )
    assert f"{name} is damaged" in keyfold("read", name, *TOTAL, status=1).stderr


@pytest.mark.parametrize("ranks", [1, 3])
def test_standard_input_is_read_again_for_a_late_fraction(keyfold, ranks):
    records = keyfold.get_records("read", "-", *TOTAL, input=NUMBERS + "x,0.5", ranks=ranks)
    assert records == [{"n": ROWS + 1, "total": EXPECTED[0]["total"] + 0.5}]


def test_an_error_in_standard_input_has_its_line(keyfold):
    result = keyfold("read", "-", input=NUMBERS + "x\n", status=1)
    assert f"standard input, line {ROWS + 2}: the row has 1 cell" in result.stderr
    assert result.stdout == ""


def test_reads_gzip_from_a_pipe(keyfold, tmp_path):
    packed = tmp_path / "packed"
    packed.write_bytes(gzip.compress(NUMBERS.encode()))
    with packed.open("rb") as stdin:
        assert keyfold.get_records("read", "-", *TOTAL, stdin=stdin) == EXPECTED


def test_many_files_are_one_table(keyfold, tmp_path):
    for i in range(300):
        text = f"k,v\na,{i}\n" if i % 2 else f"v\tk\r\n{i}\ta\r\n"
        data = text.encode() if i % 3 else gzip.compress(text.encode())
        (tmp_path / f"part{i}.csv{'' if i % 3 else '.gz'}").write_bytes(data)
    records = keyfold.get_records("read", "part*", ranks=3)
    assert records == [{"k": "a", "v": i} for i in range(300)]


@pytest.mark.parametrize(
    "steps",
    ["count", "limit 999999 then count", "map 'x = 1 // len(v)' then filter 'x >= 0' then count"],
)
def test_a_cell_that_spans_ranks_and_looks_like_rows(keyfold, tmp_path, steps):
    before = "k,v\n" + "a,b\n" * 80_000
    (tmp_path / "in.csv").write_text(before + 'c,"' + "d,e\n" * 500_000 + '"\nf,g\n')
    assert keyfold.run_line(f"read in.csv then {steps}", ranks=3).stdout == "80002\n"


def test_matches_with_pythons_csv_module(keyfold, tmp_path):
    draw = random.Random(1)
    fragments = ["a", "é", "🙂", ",", ";", '"', "\n", "\r\n", " ", "1", "\\N", "#"]
    rows = [
        {
            "id": i,
            "x": draw.uniform(-1, 1) * 10 ** draw.randint(-8, 20),
            "s": "".join(draw.choices(fragments, k=draw.randint(1, 12))),
        }
        for i in range(12_000)
    ]
    with (tmp_path / "in.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    keyfold.run_line("read in.csv then write out.csv then write out.jsonl", ranks=3)
    with (tmp_path / "out.jsonl").open(newline="\n", encoding="utf-8") as file:
        assert [json.loads(line) for line in file] == rows
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file))[1:] == [[str(cell) for cell in row.values()] for row in rows]


@pytest.mark.slow
def test_a_line_of_64_megabytes(keyfold, tmp_path):
    (tmp_path / "in.csv").write_text('k,v\na,"' + "x" * 64_000_000 + '"\nb,y\n')
    steps = ("read", "in.csv", "then", "map", "v = len(v)")
    records = keyfold.get_records("--memory", "512M", *steps, ranks=2)
    assert records == [{"k": "a", "v": 64_000_000}, {"k": "b", "v": 1}]
    assert "line 2: a record must fit" in keyfold("--memory", "64M", *steps, status=1).stderr
