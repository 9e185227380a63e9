"""What NetCDF, MATLAB, AnnData and pandas mean by the HDF5 that they write."""

import math

import h5py
import numpy as np
import pytest
from h5py import h5d, h5p, h5s, h5t

FLOAT_FILL = 9.969209968386869e36
DEFAULT_FILLS = {
    "i2": -32767,
    "u2": 65535,
    "i4": -2147483647,
    "u4": 4294967295,
    "i8": -(2**63) + 2,
    "u8": 2**64 - 2,
    "f4": FLOAT_FILL,
    "f8": FLOAT_FILL,
}


def add_variable(group, name, values, dtype=None, options=None, **attributes):
    dataset = group.create_dataset(name, data=np.array(values, dtype), **(options or {}))
    dataset.attrs.update(attributes)
    return dataset


def mark_netcdf(file):
    file.attrs["_NCProperties"] = np.bytes_("version=2,netcdf=4.9.2,hdf5=1.14.3")


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("fletcher", [False, True])
def test_unwritten_chunks_are_zeros(create, keyfold, ranks, fletcher):
    settings = h5p.create(h5p.DATASET_CREATE)
    settings.set_chunk((10_000,))
    settings.set_fill_time(h5d.FILL_TIME_NEVER)
    if fletcher:
        settings.set_fletcher32()
    with create() as file:
        h5d.create(file.id, b"x", h5t.STD_I64LE, h5s.create_simple((200_000,)), dcpl=settings)
        file["x"][:50_000] = 7
    arguments = ["read", "in.h5", "then", "reduce", "sum"]
    assert keyfold.get_records(*arguments, ranks=ranks) == [{"x": 350_000}]


@pytest.mark.parametrize("is_netcdf", [True, False])
def test_default_fill_values_apply_only_to_netcdf(create, read, is_netcdf):
    with create() as file:
        if is_netcdf:
            mark_netcdf(file)
        for dtype, fill in DEFAULT_FILLS.items():
            add_variable(file, dtype, [1, fill], dtype)
        add_variable(file, "byte", [1, 255], "u1", {"fillvalue": 255})
        add_variable(file, "byte_without_fill", [1, -127], "i1")
        add_variable(file, "explicit_fill", [1, -32767], "i2", _FillValue=np.int16(1))
        add_variable(file, "unsigned", [1, -32767], "i2", _Unsigned="true")
    expected = DEFAULT_FILLS | {"byte": 255}
    expected = {name: [1, None if is_netcdf else fill] for name, fill in expected.items()}
    expected |= {
        "byte_without_fill": [1, -127],
        "explicit_fill": [None, -32767],
        "unsigned": [1, 32769],
    }
    assert read("in.h5", "--types", "f4=float64") == expected


def test_valid_range(create, read):
    values = [-2, 0, 5, 100]
    with create() as file:
        add_variable(file, "range", values, ">i4", valid_range=[0, 5], valid_max=0)
        add_variable(file, "low", values, "f4", valid_min=0.5)
        add_variable(file, "high", values, "i8", valid_max=0.0)
        add_variable(file, "packed", values, "i2", valid_range=[0, 5], scale_factor=100.0)
        add_variable(file, "fraction", values, "i2", valid_range=[0.5, 5.0], valid_min=0)
        add_variable(file, "too_wide", values, "i1", valid_range=[0, 1000])
        add_variable(file, "inexact", values, "f4", valid_max=0.1)
        add_variable(file, "text", values, "i4", valid_range="0 5")
        add_variable(file, "unsigned", values, "i1", _Unsigned="true", valid_range=np.int8([5, -3]))
        add_variable(file, "large", [0, 1, 2**63, 2**63 + 1], "u8", valid_max=np.uint64(2**63))
    assert read("in.h5") == {
        "range": [None, 0, 5, None],
        "low": [None, None, 5, 100],
        "high": [-2, 0, None, None],
        "packed": [None, 0, 500, None],
        "fraction": [None, 0, 5, 100],
        "too_wide": values,
        "inexact": values,
        "text": values,
        "unsigned": [None, None, 5, 100],
        "large": [0, 1, 2**63, None],
    }


@pytest.mark.parametrize(("dtype", "ranks"), [("f4", 1), ("f8", 3), ("i2", 1)])
def test_aggregates_skip_the_fill_values_of_an_array(
    create, keyfold, read_error_message, dtype, ranks
):
    with create() as file:
        add_variable(file, "x", [[-9, 1, -9], [-9, 3, 5], [-9, -9, 7]], dtype, _FillValue=-9)
    options = []
    if dtype == "i2":
        assert "--types FIELD=float64" in read_error_message("in.h5")
        options = ["--types", "x=float64"]
    steps = ["map", "y = x * 2", "then", "reduce", "a = mean(x)", "b = max(x)", "c = min(x)"]
    [record] = keyfold.get_records(
        "read", "in.h5", *options, "then", *steps, "d = sum(y)", ranks=ranks
    )
    assert all(math.isnan(array[0]) for array in record.values())
    assert [array[1:] for array in record.values()] == [[2, 6], [3, 7], [1, 5], [8, 24]]


def test_a_stored_nan_in_an_array_is_not_skipped(create, keyfold):
    with create() as file:
        add_variable(file, "x", [[math.nan, 1], [2, -9]], "f4", _FillValue=-9)
    [record] = keyfold.get_records("read", "in.h5", "then", "reduce", "mean")
    assert repr(record["x"]) == "[nan, 1.0]"


def write_months(create, *attribute_sets):
    for index, attributes in enumerate(attribute_sets):
        with create(f"month{index}.nc") as file:
            add_variable(file, "time", [0, 1], **attributes)
            add_variable(file, "rain", [1, 2])


@pytest.mark.parametrize(
    "other",
    [
        {"units": "days since 2020-02-01"},
        {"units": "hours since 2020-01-01"},
        {"units": "days since 2020-01-01 12:00"},
        {"units": "days since 2020-01-01 00:00:00.5"},
        {"units": "days since 2020-01-01 00:00:00 -6:00"},
        {"units": "days since 2020-01-01", "calendar": "360_day"},
        {"units": "K"},
    ],
)
def test_different_units_are_rejected(create, read_error_message, other):
    write_months(create, {"units": "days since 2020-01-01"}, other)
    message = read_error_message("month*.nc", "then", "reduce", "max")
    assert '"days since 2020-01-01" in month0.nc' in message
    assert all(text in message for text in [*other.values(), "in month1.nc"])


def test_the_hint_for_different_units(create, keyfold, read, read_error_message):
    write_months(create, {"units": "days since 2020-01-01"}, {"units": "days since 2020-02-01"})
    message = read_error_message("month*.nc", "then", "reduce", "max", ranks=3)
    assert "`union`" in message and "--columns" in message
    assert read("month*.nc", "--columns", "rain") == {"rain": [1, 2, 1, 2]}
    assert keyfold.get_records("read", "month*.nc", "then", "reduce", "n = sum(rain)") == [{"n": 6}]
    union_columns = read(
        "month1.nc", "then", "map", "time = time + 31", "then", "union", "month0.nc"
    )
    assert sorted(union_columns["time"]) == [0, 1, 31, 32]


def test_equivalent_time_units_are_accepted(create, read):
    write_months(
        create,
        {"units": "days since 2020-01-01"},
        {"units": "day since 2020-1-1 00:00:00.0", "calendar": "gregorian"},
        {"units": "Days since 2020-01-01T00:00:00Z", "calendar": "proleptic_gregorian"},
        {"units": "days since 2020-01-01 00:00:00 +00:00"},
    )
    assert read("month*.nc")["time"] == [0, 1] * 4


@pytest.mark.parametrize("layout", ["fixed", "table"])
def test_pandas_time_units_and_periods(pandas, read, read_error_message, tmp_path, layout):
    frame = pandas.DataFrame({"when": np.array([1000, 2000], "datetime64[ns]")})
    for name, unit in {
        "a.h5": "datetime64",
        "b.h5": "datetime64[ns]",
        "c.h5": "datetime64[us]",
    }.items():
        frame.to_hdf(tmp_path / name, key="data", format=layout)
        with h5py.File(tmp_path / name, "r+") as file:
            if layout == "fixed":
                file["data/block0_values"].attrs["value_type"] = np.bytes_(unit)
            else:
                file["data/table"].attrs["values_block_0_dtype"] = np.bytes_(unit)
    assert read("a.h5", "b.h5") == {"when": [1000, 2000] * 2}
    message = read_error_message("a.h5", "c.h5", "then", "reduce", "max")
    assert '"datetime64[ns]" in a.h5 but "datetime64[us]" in c.h5' in message

    for frequency in "MD":
        index = pandas.PeriodIndex(["1970-03-01", None], freq=frequency)
        frame = pandas.DataFrame({"n": [1, 2]}, index)
        frame.to_hdf(tmp_path / f"{frequency}.h5", key="data", format=layout)
    assert read("M.h5") == {"index": [2, None], "n": [1, 2]}
    assert "periods of Day" in read_error_message("M.h5", "D.h5", "then", "reduce", "max")


def test_external_storage(keyfold, read, read_error_message, tmp_path):
    directory = tmp_path / "run"
    directory.mkdir()
    values = np.arange(100_000, dtype="<i4")
    stored = values.tobytes()
    (directory / "a.raw").write_bytes(b"skip" + stored[:1001])
    (directory / "b.raw").write_bytes(stored[1001:])
    (tmp_path / "b.raw").write_bytes(bytes(len(stored)))
    with h5py.File(directory / "in.h5", "w") as file:
        segments = [("a.raw", 4, 1001), ("b.raw", 0, h5py.h5f.UNLIMITED)]
        file.create_dataset("x", values.shape, values.dtype, external=segments)
    assert read("run/in.h5", ranks=3) == {"x": values.tolist()}

    (directory / "b.raw").write_bytes(stored[1001:-1])
    expected = "needs 398999 bytes of the external file run/b.raw, which has only 398998"
    assert expected in read_error_message("run/in.h5")
    assert expected in keyfold("inspect", "run/in.h5").stdout
    (directory / "b.raw").unlink()
    assert "needs the external file run/b.raw: No such file" in read_error_message("run/in.h5")


def test_plugin_load_failure_is_reported(create, keyfold, read_error_message, tmp_path):
    with create() as file:
        file.create_dataset("x", data=np.zeros(100), compression="lzf")
    directory = tmp_path / "plugins"
    directory.mkdir()
    environment = {"HDF5_PLUGIN_PATH": str(directory)}
    assert "lzf (number 32000), which is not installed" in read_error_message(
        "in.h5", env=environment
    )
    (directory / "liblzf.so").write_bytes(b"not a library" * 10)
    for text in (
        read_error_message("in.h5", env=environment),
        keyfold("inspect", "in.h5", env=environment).stdout,
    ):
        assert "failed to load" in text and "liblzf.so: invalid ELF header" in text
        assert "not installed" not in text


def add_matlab_variable(group, name, values, matlab_class, dtype, options=None, **attributes):
    """`values` has MATLAB's shape; the file has its axes in reverse order."""
    values = np.array(values, dtype).T
    attributes["MATLAB_class"] = np.bytes_(matlab_class)
    return add_variable(group, name, values, dtype, options, **attributes)


def add_matlab_text(group, name, *rows):
    units = [np.frombuffer(row.encode("utf-16-le"), "<u2") for row in rows]
    return add_matlab_variable(group, name, units, "char", "<u2", MATLAB_int_decode=2)


def test_matlab_classes(create, keyfold, read, read_error_message):
    with create("in.mat", userblock_size=512) as file:
        add_matlab_variable(file, "column", [[1], [2], [3]], "double", "f8")
        add_matlab_variable(file, "row", [[4, 5, 6]], "int32", "i4")
        add_matlab_variable(file, "matrix", [[1, 2], [3, 4], [5, 6]], "single", "f4")
        add_matlab_variable(file, "flag", [[1], [0], [1]], "logical", "u1", MATLAB_int_decode=1)
        add_matlab_text(file, "name", "ash ", "größ", "a😀 ")
        add_matlab_variable(file, "scalar", [[7]], "double", "f8")
        add_matlab_text(file, "title", "one")
        references = file.create_group("#refs#")
        cells = [
            add_matlab_text(references, "b", "a text of more than fifteen bytes "),
            add_matlab_variable(references, "c", [0, 0], "char", "u8", MATLAB_empty=1),
            add_matlab_text(references, "d", "é"),
        ]
        add_matlab_variable(file, "cell", [[cell.ref] for cell in cells], "cell", h5py.ref_dtype)
    expected = {
        "cell": ["a text of more than fifteen bytes ", "", "é"],
        "column": [1, 2, 3],
        "flag": [True, False, True],
        "matrix": [[1, 2], [3, 4], [5, 6]],
        "name": ["ash", "größ", "a😀"],
        "row": [4, 5, 6],
    }
    assert read("in.mat") == expected
    assert read("in.mat", "--table", "title") == {"title": ["one"]}
    assert "flag    bool" in keyfold("inspect", "in.mat").stdout

    with create("in.mat", userblock_size=512) as file:
        add_matlab_variable(file, "x", [[1], [2]], "double", "f8")
        add_matlab_variable(file, "t", [[0xDD000000], [2]], "table", "u4", MATLAB_object_decode=3)
        number = add_matlab_variable(file, "#refs#/b", [[1]], "double", "f8").ref
        text = add_matlab_text(file, "#refs#/c", "a").ref
        add_matlab_variable(file, "numbers", [[number], [number]], "cell", h5py.ref_dtype)
        add_matlab_variable(file, "mixed", [[text], [number]], "cell", h5py.ref_dtype)
    assert "unreadable: it is a MATLAB object" in keyfold("inspect", "in.mat").stdout
    assert "leave it out with --columns" in read_error_message("in.mat", "--columns", "x,t")
    assert "cell array of something other than text" in read_error_message(
        "in.mat", "--columns", "numbers"
    )
    assert "row 1 (from 0): the element" in read_error_message("in.mat", "--columns", "mixed")
    assert read("in.mat", "--columns", "x") == {"x": [1, 2]}


@pytest.mark.parametrize("is_compressed", [False, True])
def test_matlab_rows_are_split_between_ranks(create, read, is_compressed):
    matrix = np.arange(60_000).reshape(-1, 3)
    with create("in.mat", userblock_size=512) as file:
        for name, values in {"column": matrix[:, :1], "matrix": matrix}.items():
            options = {"chunks": (1, 777), "compression": "gzip"} if is_compressed else {}
            add_matlab_variable(file, name, values, "int64", "i8", options)
    assert read("in.mat", ranks=3) == {"column": matrix[:, 0].tolist(), "matrix": matrix.tolist()}


def test_a_matlab_matrix_follows_row_vectors(create, read):
    with create("in.mat", userblock_size=512) as file:
        add_matlab_variable(file, "time", [[1, 2, 3]], "double", "f8")
        add_matlab_variable(file, "xy", [[1, 2, 3], [4, 5, 6]], "double", "f8", {"chunks": (2, 1)})
    assert read("in.mat") == {"time": [1, 2, 3], "xy": [[1, 4], [2, 5], [3, 6]]}


def add_anndata_group(parent, name, encoding, **datasets):
    group = parent.create_group(name)
    group.attrs["encoding-type"] = encoding
    group.update(datasets)
    return group


def make_strings(*texts):
    return np.array(texts, h5py.string_dtype())


@pytest.mark.parametrize("version", ["0.6", "0.7", "0.8"])
def test_anndata_categoricals(create, keyfold, read, version):
    codes, categories = np.int8([1, -1, 0]), make_strings("B", "T")
    with create() as file:
        if version == "0.6":
            file["obs"] = np.rec.fromarrays([codes], names="kind")
            file["uns/kind_categories"] = categories
        elif version == "0.7":
            frame = add_anndata_group(file, "obs", "dataframe", kind=codes)
            frame["__categories/kind"] = categories
            frame["kind"].attrs["categories"] = frame["__categories/kind"].ref
        else:
            frame = add_anndata_group(file, "obs", "dataframe")
            add_anndata_group(frame, "kind", "categorical", codes=codes, categories=categories)
    assert read("in.h5", "--table", "obs") == {"kind": ["T", None, "B"]}
    assert read("in.h5", "--table", "obs", "--null", "kind=B") == {"kind": ["T", None, None]}
    assert "/obs: 3 rows\n  kind  string\n" in keyfold("inspect", "in.h5").stdout


def test_anndata_nullable_and_unknown_columns(create, keyfold, read, read_error_message, tmp_path):
    mask, codes = [False, True, False], np.int8([1, 0, -1])
    with create() as file:
        frame = add_anndata_group(file, "obs", "dataframe")
        add_anndata_group(frame, "n", "nullable-integer", values=[5, 1, 7], mask=mask)
        add_anndata_group(frame, "b", "nullable-boolean", values=[True, True, False], mask=mask)
        texts = make_strings("x", "", "z")
        add_anndata_group(frame, "s", "nullable-string-array", values=texts, mask=mask)
        add_anndata_group(frame, "dose", "categorical", codes=codes, categories=[0.5, 2.5])
        add_anndata_group(frame, "none", "categorical", codes=np.int8([-1] * 3), categories=[])
    expected = {
        "b": [True, None, False],
        "dose": [2.5, 0.5, None],
        "n": [5, None, 7],
        "none": [None] * 3,
        "s": ["x", None, "z"],
    }
    assert read("in.h5", ranks=3) == expected
    with h5py.File(tmp_path / "in.h5", "r+") as file:
        add_anndata_group(file["obs"], "ragged", "awkward-array")
    assert "ragged  unreadable: it is a group" in keyfold("inspect", "in.h5").stdout
    assert "leave it out with --columns" in read_error_message("in.h5")
    assert read("in.h5", "--columns", ",".join(expected)) == expected


def test_the_hint_for_types_and_tables(create, read, read_error_message):
    with create("a.h5") as file:
        file["t/x"] = [b"12"]
    with create("b.h5") as file:
        file["u/x"] = [b"34"]
    assert "convert it with `map`" in read_error_message("a.h5", "--types", "x=int64")
    assert read("a.h5", "then", "map", "x = int(x)") == {"x": [12]}
    assert "choose one with --table" in read_error_message("a.h5", "b.h5", status=2)
    assert read("a.h5", "b.h5", "--table", "/u") == {"x": ["34"]}


def test_the_prefix_of_external_storage(read, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "x.raw").write_bytes(bytes([1, 2]))
    with h5py.File(tmp_path / "run/in.h5", "w") as file:
        file.create_dataset("x", (2,), "u1", external=[("x.raw", 0, 2)])
    for prefix in ".", "${ORIGIN}/..":
        assert read("run/in.h5", env={"HDF5_EXTFILE_PREFIX": prefix}) == {"x": [1, 2]}
