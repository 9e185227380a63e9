"""Fields from `name=value/` directories, and columns that only some files have."""

import h5py
import pytest

FORMATS = ["csv", "foreign", "native"]


@pytest.fixture
def write_table(keyfold, tmp_path):
    """write_table(format, stem, column=values, ...) writes one file below the test's directory."""

    def write(file_format, stem, **columns):
        path = tmp_path / stem
        path.parent.mkdir(parents=True, exist_ok=True)
        rows = [columns, *zip(*columns.values(), strict=True)]
        text = "".join(",".join(map(str, row)) + "\n" for row in rows)
        if file_format == "csv":
            path.with_name(f"{path.name}.csv").write_text(text)
        elif file_format == "native":
            keyfold("read", "-", "--format", "csv", "then", "write", f"{stem}.h5", input=text)
        else:
            with h5py.File(f"{path}.h5", "w", track_order=True) as file:
                file.update(columns)

    return write


def read_rows(keyfold, line, **options):
    """The field names, and then each record's values."""
    records = keyfold.get_records("read", *line.split(), **options)
    return [tuple(records[0]), *(tuple(record.values()) for record in records)]


@pytest.mark.parametrize("file_format", FORMATS)
def test_directories_become_fields(keyfold, write_table, file_format):
    write_table(file_format, "t/year=2023/site=a%2Fb%zz/year=7", n=[1, 2])
    write_table(file_format, "t/year=2024/raw/site=__HIVE_DEFAULT_PARTITION__/part", n=[3])
    expected = [("n", "year", "site"), (1, 2023, "a/b%zz"), (2, 2023, "a/b%zz"), (3, 2024, None)]
    assert read_rows(keyfold, "t", ranks=3) == expected
    options = "--columns site,year --types year=string --key year"
    assert read_rows(keyfold, f"t/ {options}")[::3] == [("year", "site"), ("2024", None)]


def test_text_lines_get_directory_fields(keyfold, tmp_path):
    (tmp_path / "t/host=007").mkdir(parents=True)
    (tmp_path / "t/host=007/log.txt").write_text("up\n")
    expected = [("line", "host", "file"), ("up", "007", "t/host=007/log.txt")]
    assert read_rows(keyfold, "t --source-as file") == expected


def test_native_directory_is_a_level(keyfold, tmp_path):
    (tmp_path / "t").mkdir()
    keyfold.run_line("range 1 then write t/year=2023/")
    assert read_rows(keyfold, "t") == [("id", "year"), (0, 2023)]


def test_only_levels_below_the_input_directory_become_fields(keyfold, write_table):
    write_table("csv", "t/year=2023/month=1/part", n=[1])
    assert read_rows(keyfold, "t/year=2023") == [("n", "month"), (1, 1)]
    assert read_rows(keyfold, "t/year=2023/month=1/part.csv") == [("n",), (1,)]


def test_stored_field_takes_precedence(keyfold, write_table):
    write_table("csv", "t/day=1/part", day=[1.5], n=[1])
    assert read_rows(keyfold, "t") == [("day", "n"), (1.5, 1)]


def test_file_without_a_level(keyfold, write_table):
    write_table("csv", "t/part", n=[1])
    write_table("csv", "t/year=2023/part", n=[2])
    error = keyfold("read", "t", status=1).stderr
    assert "give --missing null, or leave the field out with --columns" in error
    assert read_rows(keyfold, "t --missing null") == [("n", "year"), (1, None), (2, 2023)]
    assert read_rows(keyfold, "t --columns n") == [("n",), (1,), (2,)]


def test_ambiguous_directory_values(keyfold, write_table):
    write_table("csv", "t/v=1.1/part", n=[1])
    write_table("csv", "t/v=1.10/part", n=[2])
    error = keyfold("read", "t", status=1).stderr
    assert "--types v=string to keep them apart, or --types v=float64" in error
    assert read_rows(keyfold, "t --types v=string")[1:] == [(1, "1.1"), (2, "1.10")]
    assert read_rows(keyfold, "t --types v=float64")[1:] == [(1, 1.1), (2, 1.1)]
    error = keyfold.run_line("read t --types v=int64", status=1).stderr
    assert 't/v=1.1/part.csv: the value of "v" is not int64; change --types' in error


@pytest.mark.parametrize("file_format", FORMATS)
def test_columns_that_only_some_files_have(keyfold, write_table, file_format):
    write_table(file_format, "t/1", job=[1], old=[10])
    write_table(file_format, "t/2", gpus=[2], job=[2])
    write_table(file_format, "t/3", cost=[0.5], job=[3], gpus=[1.5])
    error = keyfold("read", "t", status=1).stderr
    assert "--missing null" in error
    assert "--columns" in error
    assert read_rows(keyfold, "t --missing null", ranks=3) == [
        ("job", "old", "gpus", "cost"),
        (1, 10, None, None),
        (2, None, 2.0, None),
        (3, None, 1.5, 0.5),
    ]
    assert read_rows(keyfold, "t --columns job") == [("job",), (1,), (2,), (3,)]
    selection = "t --missing null --columns cost --types cost=float32"
    assert read_rows(keyfold, selection) == [("cost",), (None,), (None,), (0.5,)]


def test_absent_typed_column_is_not_a_bad_row(keyfold, write_table):
    write_table("csv", "t/1", job=[1], old=[0])
    write_table("csv", "t/2", job=[2, 3, 4], gpus=[2, "many", 4])
    line = "t --missing null --columns job,gpus --types gpus=int8 --bad-rows skip"
    assert read_rows(keyfold, line)[1:] == [(1, None), (2, 2), (4, 4)]


def test_units_of_a_later_column_are_compared(keyfold, write_table, tmp_path):
    write_table("foreign", "t/1", job=[1])
    for stem, units in [("2", "s"), ("3", "s"), ("4", "ms")]:
        write_table("foreign", f"t/{stem}", job=[1], time=[5])
        with h5py.File(tmp_path / f"t/{stem}.h5", "a") as file:
            file["time"].attrs["units"] = units
    assert read_rows(keyfold, "t/[123].h5 --missing null")[1:] == [(1, None), (1, 5), (1, 5)]
    error = keyfold.run_line("read t --missing null", status=1).stderr
    assert '"s" in t/2.h5 but "ms" in t/4.h5' in error


def test_directory_field_of_only_nulls(keyfold, write_table):
    write_table("csv", "t/site=__HIVE_DEFAULT_PARTITION__/part", n=[1])
    assert read_rows(keyfold, "t") == [("n", "site"), (1, None)]


@pytest.mark.parametrize("file_format", ["foreign", "native"])
def test_null_sentinel_of_a_later_column(keyfold, write_table, file_format):
    write_table(file_format, "t/1", job=[1])
    write_table(file_format, "t/2", job=[2, 3], gpus=[-1, 4])
    rows = read_rows(keyfold, "t --missing null --null gpus=-1")
    assert rows[1:] == [(1, None), (2, None), (3, 4)]


@pytest.mark.parametrize("file_format", ["csv", "foreign"])
def test_mostly_numeric_directories_are_not_ordered_as_text(keyfold, write_table, file_format):
    for size in ["9", "120", "all"]:
        write_table(file_format, f"t/size={size}/part", n=[1])
    assert read_rows(keyfold, "t --columns size")[1:] == [("9",), ("120",), ("all",)]
    maximum = "then reduce m=max(size)"
    error = keyfold("read", "t", *maximum.split(), status=1).stderr
    assert "because of the directory of t/size=all/part" in error
    assert "give --types size=float64" in error
    assert read_rows(keyfold, f"t --types size=string {maximum}")[1] == ("all",)
    for path in (keyfold.directory / "t/size=all").iterdir():
        path.unlink()
    assert read_rows(keyfold, f"t --types size=float64 {maximum}")[1] == (120,)


def test_padded_directory_numbers_sort_as_text(keyfold, write_table):
    for month in ["02", "10"]:
        write_table("csv", f"t/month={month}/part", n=[1])
    assert read_rows(keyfold, "t then reduce m=max(month)")[1] == ("10",)
