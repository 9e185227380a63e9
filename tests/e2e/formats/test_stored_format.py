"""keyfold's HDF5 as other tools see it, and as earlier releases wrote it."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from conftest import BUILD

SAMPLES = Path(__file__).resolve().with_name("samples")
WORDS = {"žluťoučký": 3, "кошка": 1, "猫": 2, "cat": 5, "a-word-of-more-than-fifteen-bytes": 1}

# What each file in samples/ holds.
SAMPLE = [
    {"k": None, "x": [0.5], "n": [None], "km/h": ["é"], "long": ["w" * 1100], "mean": 0.5},
    {"k": "", "x": [None], "n": [0], "km/h": [None], "long": [""], "mean": None},
    {
        "k": "a",
        "x": [1.5, -2.5],
        "n": [2**63 - 1, -1],
        "km/h": ["", "b"],
        "long": [None, "v"],
        "mean": -0.5,
    },
]


def load_frame(path):
    """Uses another process, since this one must not initialize MPI before it starts mpirun."""
    if not (BUILD / "python").exists():
        pytest.skip("the Python package was not built")
    source = (
        "import keyfold, pickle, sys;"
        "pickle.dump(keyfold.read(sys.argv[1]).to_pandas(), sys.stdout.buffer)"
    )
    command = [sys.executable, "-c", source, path]
    return pickle.loads(subprocess.check_output(command, cwd=BUILD / "python"))


def to_builtin(value):
    if isinstance(value, list):
        return [to_builtin(item) for item in value]
    return None if pd.isna(value) else value


def get_frame_records(frame):
    return [
        {name: to_builtin(value) for name, value in row.items()}
        for row in frame.astype(object).to_dict("records")
    ]


@pytest.mark.parametrize("options", [[], ["--compress"]])
def test_h5py_and_h5dump_read_word_counts(keyfold, tmp_path, options):
    (tmp_path / "in.txt").write_text("".join(f"{word}\n" * count for word, count in WORDS.items()))
    keyfold(
        "read",
        "in.txt",
        "then",
        "reduce-by-key",
        "count",
        "then",
        "write",
        "out.h5",
        *options,
        ranks=3,
    )
    with h5py.File(tmp_path / "out.h5") as file:
        assert dict(zip(file["line"].asstr(), file["count"], strict=True)) == WORDS
        assert file["count"].compression == ("gzip" if options else None)
    dump = subprocess.run(
        ["h5dump", "out.h5"], cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout
    assert '"a-word-of-more-than-fifteen-bytes"' in dump
    assert {
        row["line"]: row["count"] for row in keyfold.get_records("read", "out.h5", ranks=2)
    } == WORDS


def test_one_huge_key_does_not_inflate_the_file(keyfold, tmp_path):
    lines = ["x" * 1_000_000, *map(str, range(1000))]
    (tmp_path / "in.txt").write_text("\n".join(lines))
    keyfold.run_line("read in.txt then write out.h5", ranks=2)
    assert (tmp_path / "out.h5").stat().st_size < 1_050_000
    assert list(load_frame(tmp_path / "out.h5")["line"]) == lines


@pytest.mark.parametrize(
    ("last_string", "is_padded"),
    [
        ("a bit longer", True),
        ("too long to lie in place", True),
        ("x" * 2000, False),
        ("a\0", False),
    ],
    ids=["short", "long", "huge", "ending in NUL"],
)
def test_last_string_determines_the_column_encoding(keyfold, tmp_path, last_string, is_padded):
    words = [f"w{i}" for i in range(9000)] + [last_string, "last"]
    keyfold("read", "-", "--format", "text", "then", "write", "out.h5", input="\n".join(words))
    with h5py.File(tmp_path / "out.h5") as stored:
        assert isinstance(stored["line"], h5py.Dataset) == is_padded
    assert list(load_frame(tmp_path / "out.h5")["line"]) == words


@pytest.mark.parametrize("output", ["out.h5", "out/"])
def test_null_zero_and_empty_stay_distinct(keyfold, tmp_path, output):
    (tmp_path / "in.csv").write_text('i,n,s,x\n1,,,\n2,0,"",0.0\n3,9007199254740993,b,0.5\n')
    keyfold.run_line(
        f"read in.csv then drop i then map 'b = n > 0' then write {output} --compress", ranks=5
    )
    expected = [
        {"n": None, "s": None, "x": None, "b": None},
        {"n": 0, "s": "", "x": 0.0, "b": False},
        {"n": 2**53 + 1, "s": "b", "x": 0.5, "b": True},
    ]
    assert keyfold.get_records("read", output) == expected
    assert get_frame_records(load_frame(tmp_path / output)) == expected


@pytest.mark.parametrize("sample", sorted(path.name for path in SAMPLES.glob("1*")))
def test_format_version_1_opens(keyfold, sample):
    path = SAMPLES / sample
    assert keyfold.get_records("read", path) == SAMPLE
    assert get_frame_records(load_frame(path)) == SAMPLE


def test_format_version_2_opens(keyfold):
    times = {
        "t": "2026-03-01T02:27:13.500Z",
        "d": "2026-03-01",
        "n": "2026-03-01T02:27:13.500000001Z",
    }
    nulls = dict.fromkeys(times)
    assert keyfold.get_records("read", SAMPLES / "2.h5") == [{"id": 0} | times, {"id": 1} | nulls]
    instants = {name: pd.Timestamp(text.removesuffix("Z")) for name, text in times.items()}
    frame = load_frame(SAMPLES / "2.h5")
    assert get_frame_records(frame) == [{"id": 0} | instants, {"id": 1} | nulls]


def test_null_float_is_stored_as_nan(keyfold, tmp_path):
    keyfold("read", SAMPLES / "1.h5", "then", "write", "out.h5")
    with h5py.File(tmp_path / "out.h5") as file:
        np.testing.assert_array_equal(file["mean"], [0.5, np.nan, -0.5])
        np.testing.assert_array_equal(file["mean.nulls"], [False, True, False])


def test_inspect_shows_the_partitioning_and_the_command(keyfold):
    keyfold.run_line("range 10 then partition-by 3 then write out/")
    displayed = keyfold("inspect", "out").stdout
    assert "10 rows in 3 partitions, hashed by key" in displayed
    assert "range 10 then partition-by 3" in displayed


def test_rejects_a_newer_format_version(keyfold, tmp_path):
    shutil.copy(SAMPLES / "1.h5", tmp_path / "new.h5")
    with h5py.File(tmp_path / "new.h5", "r+") as file:
        file.attrs["keyfold_format"] = 99
    assert "new.h5 has format version 99" in keyfold("read", "new.h5", status=1).stderr


def test_corrupt_hdf5_metadata_gives_a_one_line_error(keyfold, tmp_path):
    data = bytearray((SAMPLES / "1.h5").read_bytes())
    data[data.index(b"OHDR") + 20] ^= 1
    (tmp_path / "bad.h5").write_bytes(data)
    env = {"LSAN_OPTIONS": "detect_leaks=0"}  # HDF5 1.10 leaks the header that it rejects.
    (line,) = keyfold("verify", "bad.h5", status=1, env=env).stderr.splitlines()
    assert "bad.h5" in line


def test_accepts_additions_and_repacking_but_rejects_edits(keyfold, tmp_path):
    keyfold.run_line("range 100000 then write out.h5")
    with h5py.File(tmp_path / "out.h5", "r+") as file:
        file["id"].attrs["units"] = "none"
        file["notes"] = [1, 2]
    subprocess.run(["h5repack", "-f", "GZIP=1", "out.h5", "packed.h5"], cwd=tmp_path, check=True)
    assert keyfold.run_line("read packed.h5 then reduce sum").stdout == "id\n4999950000\n"
    with h5py.File(tmp_path / "out.h5", "r+") as file:
        file["id"][70000] = 0
    assert 'out.h5 is damaged: dataset "id"' in keyfold("verify", "out.h5", status=1).stderr


def test_several_outputs_are_one_table(keyfold, tmp_path):
    (tmp_path / "a.csv").write_text("k,v\na,1\nb,-1\n")
    (tmp_path / "b.csv").write_text("v,k\n2.5,c\n")
    keyfold.run_line("read a.csv --types v=int16 then write a.h5 then read b.csv then write b/")
    assert keyfold.get_records(
        "read", "a.h5", "b", "--source-as", "from", "--null", "v=-1", "--null", "k=c", ranks=2
    ) == [
        {"k": "a", "v": 1.0, "from": "a.h5"},
        {"k": "b", "v": None, "from": "a.h5"},
        {"k": None, "v": 2.5, "from": "b"},
    ]
    assert '"v"' in keyfold.run_line("read a.h5 --types v=uint8", status=1).stderr
    assert "never equals" in keyfold.run_line("read a.h5 --null v=70000", status=2).stderr


@pytest.mark.parametrize("output", ["out.h5", "out/ --compress"])
def test_a_group_larger_than_the_budget_goes_through_a_file(keyfold, output):
    records = "range 300000 then map 'k = least(id, 3)' 's = if(id % 7 == 0, null, str(id))'"
    steps = f"{records} then key-by k then group-by-key then write {output}"
    keyfold.run_line(f"--memory 512K {steps}", ranks=2)
    totals = "reduce 'n = count(s)' 'gap = sum(abs(int(s) - id))'"
    steps = f"read {output.split()[0]} then explode then {totals}"
    assert keyfold.run_line(f"--memory 512K {steps}", ranks=3).stdout == "n,gap\n257142,0\n"


@pytest.mark.slow
def test_more_than_two_gibibytes_in_one_string_column(keyfold, tmp_path):
    text = "x" * 2000
    steps = f"range 1100000 then map \"s = concat('{text}', str(id))\" then write big.h5"
    keyfold.run_line(f"--memory 256M {steps}", ranks=2, timeout=800)
    with h5py.File(tmp_path / "big.h5") as file:
        assert file["s/offsets"][-1] > 2**31
    steps = f"read big.h5 then filter \"s == concat('{text}', str(id))\" then count"
    assert keyfold.run_line(steps, timeout=800).stdout == "1100000\n"
    (tmp_path / "big.h5").unlink()
