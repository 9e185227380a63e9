"""--coordinates, --attribute, explode on arrays, and write --no-header."""

import h5py
import numpy as np
import pytest

SHAPE = (5, 4, 7)
VALUES = np.arange(np.prod(SHAPE), dtype="int16").reshape(SHAPE)


def write_grid(path, member=1, **storage):
    with h5py.File(path, "w") as file:
        file.attrs.update(member=member, model="ocean", box=[1.5, 2.5])
        grid = file.create_dataset("tas", data=VALUES, **storage)
        grid.attrs.update(scale_factor=0.5, _FillValue=np.int16(3))
        file["time"], file["lat"] = np.arange(5.0), [10.0, 20.0, 30.0, 40.0]
        file["time"].attrs["units"] = "days since 2026-03-01"
        for axis, name in enumerate(["time", "lat"]):
            file[name].make_scale()
            grid.dims[axis].attach_scale(file[name])


@pytest.mark.parametrize(
    ("storage", "ranks"),
    [
        ({}, 1),
        ({"chunks": (2, 3, 4), "compression": "gzip", "shuffle": True}, 3),
        ({"chunks": (5, 1, 3), "fletcher32": True}, 1),
    ],
)
def test_each_cell_has_its_coordinates(keyfold, tmp_path, storage, ranks):
    write_grid(tmp_path / "in.h5", **storage)
    read = ["read", "in.h5", "--table", "/tas", "--coordinates", "--types", "time=date"]
    records = keyfold.get_records(*read, ranks=ranks)
    assert list(records[0]) == ["time", "lat", "dim_2", "tas"]
    assert sorted(tuple(record.values()) for record in records) == [
        (f"2026-03-0{t + 1}", 10.0 * (y + 1), x, None if value == 3 else value / 2)
        for (t, y, x), value in np.ndenumerate(VALUES)
    ]


def test_monthly_means(keyfold, tmp_path):
    write_grid(tmp_path / "in.h5", chunks=(1, 4, 7))
    pipeline = [
        "read",
        "in.h5",
        "--table",
        "/tas",
        "--coordinates",
        "--types",
        "time=timestamp",
        "then",
        "map",
    ]
    pipeline += ['m = truncate_time(time, "month")', "d = day(time)", "tas = tas"]
    pipeline += ["then", "key-by", "m", "then", "reduce-by-key", "d = sum(d)", "tas = mean(tas)"]
    mean = pytest.approx(VALUES[VALUES != 3].mean() / 2)
    assert keyfold.get_records(*pipeline) == [
        {"m": "2026-03-01T00:00:00Z", "d": 15 * 28, "tas": mean}
    ]


def test_virtual_grid(keyfold, tmp_path):
    write_grid(tmp_path / "part.h5")
    layout = h5py.VirtualLayout(SHAPE, VALUES.dtype)
    layout[:] = h5py.VirtualSource("part.h5", "tas", SHAPE)
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.create_virtual_dataset("v", layout)
    records = keyfold.get_records("read", "in.h5", "--table", "/v", "--coordinates")
    assert [tuple(r.values()) for r in records] == [(*i, v) for i, v in np.ndenumerate(VALUES)]


def test_each_file_has_its_attributes(keyfold, tmp_path):
    for member in (1, 2):
        write_grid(tmp_path / f"{member}.h5", member)
    read = ["read", "1.h5", "2.h5", "--table", "/", "--columns", "lat"]
    for option in ("m=/member", "model=/model", "box=/box", "scale=/tas/scale_factor"):
        read += ["--attribute", option]
    constants = {"model": "ocean", "box": [1.5, 2.5], "scale": 0.5}
    assert keyfold.get_records(*read) == [
        {"lat": lat, "m": member} | constants for member in (1, 2) for lat in (10, 20, 30, 40)
    ]
    assert "no attribute /a/b" in keyfold(*read, "--attribute", "x=/a/b", status=1).stderr
    listing = keyfold("inspect", "1.h5").stdout
    assert '/box = [1.5, 2.5]\n  /member = 1\n  /model = "ocean"\n' in listing


def test_explode_arrays_without_a_header(keyfold, tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["id"], file["xy"] = [7, 8], [[1, 2], [3, 4]]
    keyfold.run_line("read in.h5 then explode --index-as axis then write out.csv --no-header")
    assert (tmp_path / "out.csv").read_text() == "7,1,0\n7,2,1\n8,3,0\n8,4,1\n"
    assert (
        "is for CSV" in keyfold.run_line("read in.h5 then write o.h5 --no-header", status=2).stderr
    )


def test_index_continues_through_a_spilled_list(keyfold, tmp_path):
    count = 400_000
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["k"], file["v"] = np.zeros(count, "int8"), np.arange(count)
    pipeline = "--memory 4M read in.h5 then group-by-key then explode --index-as i then filter v==i"
    assert keyfold.get_records(*pipeline.split(), "then", "reduce", "n = count()") == [{"n": count}]
