"""Dates and timestamps in HDF5: CF and pandas units when reading, and keyfold's own files."""

import json

import numpy as np
import pytest

h5py = pytest.importorskip("h5py")


@pytest.fixture
def create_axis(create):
    def write_file(values, name="in.h5", **attributes):
        with create(name) as file:
            file["time"] = values
            file["time"].attrs.update(attributes)

    return write_file


@pytest.mark.parametrize(
    ("value", "attributes", "expected"),
    [
        (1.5, {"units": "days since 2020-2-1"}, "2020-02-02T12:00:00Z"),
        (np.int16(-90), {"units": "minutes since 2020-01-01T00:00Z"}, "2019-12-31T22:30:00Z"),
        (1, {"units": "seconds since 1992-10-8 15:15:42.5 -6:30"}, "1992-10-08T21:45:43.500Z"),
        (45000 + 1 / 24, {"units": "days since 1900-01-01"}, "2023-03-17T01:00:00Z"),
        (17067072.0, {"units": "hours since 1-1-1 00:00:0.0"}, "1948-01-01T00:00:00Z"),
        (
            1,
            {"units": "days since 1500-02-28", "calendar": "proleptic_gregorian"},
            "1500-03-01T00:00:00Z",
        ),
        (
            np.int8(3),
            {"units": "hours since 2020-01-01", "scale_factor": 0.5},
            "2020-01-01T01:30:00Z",
        ),
        (-1, {"units": "days since 2020-01-01", "_FillValue": -1}, None),
        (np.nan, {"units": "days since 2020-01-01"}, None),
        (b"2020-01-01T01:00+01:00", {}, "2020-01-01T00:00:00Z"),
    ],
)
def test_decodes_cf_units(create_axis, read, value, attributes, expected):
    create_axis([value, value], **attributes)
    assert read("in.h5", "--types", "time=timestamp")["time"] == [expected] * 2


def test_each_file_has_its_own_units_and_type(create_axis, read):
    create_axis([0, 1], "a.h5", units="days since 2020-01-01")
    create_axis([24.0, 48.0], "b.h5", units="hours since 2021-01-01")
    expected = ["2020-01-01", "2020-01-02", "2021-01-02", "2021-01-03"]
    assert read("a.h5", "b.h5", "--types", "time=date", ranks=2)["time"] == expected


def test_array_of_times_is_a_list(create_axis, read):
    create_axis([[0, 1], [1, 2]], units="days since 2020-01-01")
    assert read("in.h5", "--types", "time=date")["time"][1] == ["2020-01-02", "2020-01-03"]


@pytest.mark.parametrize(
    ("value", "attributes", "message"),
    [
        (0, {"units": "days since 2020-01-01", "calendar": "noleap"}, "calendars can be"),
        (0, {"units": "days since 2020-01-01", "calendar": "360_day"}, "360_day"),
        (0, {"units": "days since 1500-01-01"}, "Julian before 1582-10-15"),
        (0, {"units": "days since 1582-10-10"}, "does not exist"),
        (0, {"units": "months since 2020-01-01"}, "nanoseconds to weeks"),
        (0, {}, "UNIT since TIME"),
        (0.5, {"units": "days since 2020-01-01"}, "time of day"),
        (1e18, {"units": "days since 2020-01-01"}, "outside the type's range"),
    ],
)
def test_rejects_what_cannot_be_represented(
    create_axis, read_error_message, value, attributes, message
):
    create_axis([value, value], **attributes)
    error = read_error_message("in.h5", "--types", "time=date")
    assert message in error and "in.h5" in error


@pytest.mark.parametrize("layout", ["fixed", "table"])
def test_decodes_pandas_times(pandas, read, read_error_message, tmp_path, layout):
    times = pandas.to_datetime(["2026-03-01T01:00:00.000000001", None])
    index = pandas.date_range("2026-03-01", periods=2, tz="Europe/Berlin", name="i")
    pandas.DataFrame({"t": times}, index).to_hdf(tmp_path / "in.h5", key="frame", format=layout)
    assert read("in.h5", "--types", "i=timestamp,t=timestamp_ns") == {
        "i": ["2026-02-28T23:00:00Z", "2026-03-01T23:00:00Z"],
        "t": ["2026-03-01T01:00:00.000000001Z", None],
    }
    assert "timestamp_ns" in read_error_message("in.h5", "--types", "t=timestamp")


@pytest.mark.parametrize("options", ["", "--compress"])
def test_stored_times_have_cf_attributes_and_version_2(keyfold, read, tmp_path, options):
    assignments = "'t = timestamp(if(id == 0, 86401, null))' 'd = date(t)' 'n = timestamp_ns(t)'"
    keyfold.run_line(f"range 2 then map {assignments} then write out.h5 {options}")
    with h5py.File(tmp_path / "out.h5") as file:
        assert file.attrs["keyfold_format"] == 2
        assert json.loads(file["_keyfold/description"][()])["keyfold_format"] == 2
        for name, unit, ticks in [
            ("d", "days", 1),
            ("t", "microseconds", 86401 * 10**6),
            ("n", "nanoseconds", 86401 * 10**9),
        ]:
            assert file[name].attrs["units"].decode().startswith(f"{unit} since 1970-01-01")
            assert file[name][:].tolist() == [ticks, np.iinfo(file[name].dtype).min]
            assert file[name].attrs["_FillValue"] == file[name][1]
    assert read("out.h5")["d"] == ["1970-01-02", None]
    assert read("out.h5", "--types", "n=timestamp")["n"] == ["1970-01-02T00:00:01Z", None]
    assert read("out.h5", "--null", "d=1970-01-02")["d"] == [None, None]


def test_file_without_times_has_version_1(keyfold, tmp_path):
    keyfold.run_line("range 2 then write out.h5")
    with h5py.File(tmp_path / "out.h5") as file:
        assert file.attrs["keyfold_format"] == 1
