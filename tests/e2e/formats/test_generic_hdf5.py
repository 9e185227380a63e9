"""HDF5 as other programs write it: types, layouts, conventions and corruption."""

import json
import math
import resource
import shutil

import h5py
import numpy as np
import pytest
from h5py import h5d, h5p, h5s, h5t

NUMBERS = [f"{order}{kind}{size}" for order in "<>" for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = [f"{order}f{size}" for order in "<>" for size in (2, 4, 8)] + ["g"]


def create_raw(group, name, stored_type, values, memory_type=None, settings=None):
    space = h5s.create_simple(values.shape)
    dataset = h5d.create(group.id, name.encode(), stored_type, space, dcpl=settings)
    dataset.write(h5s.ALL, h5s.ALL, values, mtype=memory_type)


def test_integers_of_every_width_and_order(create, read):
    expected = {name: [int(np.iinfo(name).min), 1, int(np.iinfo(name).max)] for name in NUMBERS}
    with create(track_order=True) as file:
        for name, values in expected.items():
            file[name] = np.array(values, name)
        three_bytes = h5t.STD_I32BE.copy()
        three_bytes.set_size(3)
        create_raw(file, "i3", three_bytes, np.array([-(2**23), -1, 2**23 - 1]))
        create_raw(file, "bits", h5t.STD_B16BE, np.array([1, 2, 515], ">u2"), h5t.STD_B16BE)
        twelve_bits = h5t.STD_I16LE.copy()
        twelve_bits.set_precision(12)
        twelve_bits.set_offset(2)
        settings = h5p.create(h5p.DATASET_CREATE)
        settings.set_chunk((2,))
        settings.set_filter(h5py.h5z.FILTER_NBIT)
        create_raw(file, "nbit", twelve_bits, np.array([-2048, -5, 2047]), settings=settings)
    expected |= {"i3": [-(2**23), -1, 2**23 - 1], "bits": [1, 2, 515], "nbit": [-2048, -5, 2047]}
    assert list(read("in.h5").items()) == list(expected.items())


def test_floats_of_every_width_and_order(create, read):
    values = [0.0, -0.0, 1.5, -65504.0, 2.0**-24, math.inf, -math.inf, math.nan]
    with create() as file:
        for name in FLOATS:
            file[name] = np.array(values, name)
    actual = read("in.h5", "--types", ",".join(f"{name}=float64" for name in FLOATS))
    assert repr(actual) == repr(dict.fromkeys(sorted(FLOATS), values))


def test_reads_every_float16(create, read):
    halves = np.arange(2**16, dtype="u2").view("f2")
    with create() as file:
        file["x"] = halves
    np.testing.assert_array_equal(read("in.h5", "--types", "x=float64")["x"], halves.astype(float))


def test_strings_enums_and_shapes(create, read):
    words = ["", "naïve", "a text that is longer than fifteen bytes"]
    with create() as file:
        file["variable"] = np.array(words, h5py.string_dtype())
        file["fixed"] = np.array([word.encode() for word in words])
        for name, padding, stored in [
            ("ended", h5t.STR_NULLTERM, [b"a\0xy", b"abcd", b"\0zzz"]),
            ("spaced", h5t.STR_SPACEPAD, [b"a   ", b" b c", b"    "]),
        ]:
            text = h5t.C_S1.copy()
            text.set_size(4)
            text.set_strpad(padding)
            create_raw(file, name, text, np.array(stored), text)
        file["flag"] = [True, False, True]
        labels = h5py.enum_dtype({"RED": 7, "GREEN": -300, "BLUE": 0}, ">i2")
        file["colour"] = np.array([-300, 7, 0], labels)
        file["column"] = [[1], [2], [3]]
        file["xyz"] = np.arange(9.0).reshape(3, 3)
        file["cube"] = np.arange(12).reshape(3, 2, 2)
        file["pairs"] = np.array([["a", "b"], ["c", ""], ["e", "f"]], h5py.string_dtype())
        ragged = file.create_dataset("ragged", (3,), h5py.vlen_dtype("i2"))
        ragged[0], ragged[2] = [1, 2], [3]
        file["wave"] = np.array([1 + 2j, 3, 4j])
        file["note"] = "a scalar is not a column"
    assert read("in.h5") == {
        "variable": words,
        "fixed": words,
        "ended": ["a", "abcd", ""],
        "spaced": ["a", " b c", ""],
        "flag": [True, False, True],
        "colour": ["GREEN", "RED", "BLUE"],
        "column": [1, 2, 3],
        "xyz": [[0, 1, 2], [3, 4, 5], [6, 7, 8]],
        "cube": [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]],
        "pairs": [["a", "b"], ["c", ""], ["e", "f"]],
        "ragged": [[1, 2], [], [3]],
        "wave.r": [1, 3, 0],
        "wave.i": [2, 0, 4],
    }


@pytest.mark.parametrize("storage", [{}, {"chunks": (7,), "compression": "gzip"}])
def test_nested_compound(create, read, storage):
    inner = np.dtype([("x", ">f4"), ("tags", "u1", (2,))])
    fields = [("id", ">u8"), ("at", inner), ("name", h5py.string_dtype()), ("hits", inner["x"], 3)]
    rows = np.zeros(50, np.dtype([*fields, ("ends", [("t", "i2"), ("on", "?")], 2)], align=True))
    rows["id"] = np.arange(2**64 - 50, 2**64 - 0, dtype=object)
    rows["at"]["x"], rows["at"]["tags"] = np.arange(50) / 4, np.arange(100).reshape(50, 2)
    rows["name"], rows["hits"] = ["é" * i for i in range(50)], np.arange(150).reshape(50, 3)
    rows["ends"]["t"], rows["ends"]["on"] = -np.arange(100).reshape(50, 2), [True, False]
    with create() as file:
        file.create_dataset("deep/down/events", data=rows, **storage)
    expected = {name: rows[name] for name in ("id", "name", "hits")} | {
        f"{outer}.{name}": rows[outer][name]
        for outer in ("at", "ends")
        for name in rows[outer].dtype.names
    }
    assert read("in.h5", ranks=3) == {name: column.tolist() for name, column in expected.items()}


@pytest.mark.parametrize(("ranks", "memory"), [(1, "1G"), (3, "1G"), (2, "256K")])
def test_every_storage_gives_the_same_rows(create, read, tmp_path, ranks, memory):
    numbers = np.random.default_rng(1).integers(-(2**40), 2**40, (5000, 3))
    texts = np.char.multiply(b"ab", np.arange(5000) % 11)
    gzip = {"compression": "gzip"}
    cases = {
        "contiguous": (numbers, {}),
        "chunked": (numbers, {"chunks": (333, 3)}),
        "deflated": (numbers[:, 0], {"chunks": (1001,), **gzip}),
        "shuffled": (numbers[:, 1].astype("i4"), {"chunks": (64,), "shuffle": True, **gzip}),
        "only shuffled": (numbers[:, 1].astype(">i2"), {"chunks": (99,), "shuffle": True}),
        "by column": (numbers, {"chunks": (2500, 2), "shuffle": True, **gzip}),
        "in cubes": (numbers.view("i2").reshape(-1, 3, 4), {"chunks": (50, 2, 3), **gzip}),
        "one chunk": (numbers[:, 2], {"chunks": (7000,), "maxshape": (None,), **gzip}),
        "summed": (numbers[:, 2], {"chunks": (500,), "fletcher32": True, **gzip}),
        "scaled": (numbers[:, 0] % 1000, {"chunks": (500,), "scaleoffset": 0}),
        "outside": (numbers[:, 0], {"external": [(tmp_path / "raw.bin", 8, 40000)]}),
        "texts": (texts.astype("S21"), {"chunks": (300,), "shuffle": True, **gzip}),
        "variable": (texts.astype(h5py.string_dtype()), {"chunks": (300,), **gzip}),
    }
    expected = {
        name: values.reshape(5000, -1).squeeze().tolist() for name, (values, _) in cases.items()
    }
    expected["texts"] = expected["variable"] = texts.astype(str).tolist()
    with create("other.h5") as file:
        file["linked"] = expected["linked"] = list(range(5000))
    with create("in.dat", userblock_size=1024) as file:
        for name, (values, storage) in cases.items():
            file.create_dataset(name, data=values, **storage)
        file["linked"] = h5py.ExternalLink("other.h5", "linked")
        file.create_dataset("unwritten", (5000,), "i4", fillvalue=9)
        file.create_dataset("holes", (5000,), "i4", chunks=(100,), fillvalue=9, **gzip)[150] = 1
    expected |= {"unwritten": [9] * 5000, "holes": [9] * 150 + [1] + [9] * 4849}
    assert read("in.dat", ranks=ranks, env={"KEYFOLD_MEMORY": memory}) == expected


def test_reads_more_datasets_than_the_descriptor_limit(create, read):
    storages = [{}, {"compression": "gzip"}, {"fletcher32": True}]
    with create() as file:
        for i in range(300):
            file.create_dataset(f"c{i}", data=np.arange(i, i + 200), **storages[i % 3])
        file["packed"] = np.arange(200)
        file["packed"].attrs["scale_factor"] = 2.0
        file["text"] = np.array(["é"] * 200, h5py.string_dtype())
    expected = {f"c{i}": list(range(i, i + 200)) for i in range(300)}
    expected |= {"packed": list(range(0, 400, 2)), "text": ["é"] * 200}
    assert read("in.h5", env={"KEYFOLD_MEMORY": "1M"}) == expected


def test_partitions_begin_at_chunks(create, keyfold, tmp_path):
    with create() as file:
        file.create_dataset("x", data=np.arange(1000), chunks=(300,), compression="gzip")
    keyfold.run_line(
        "--profile p.json read in.h5 --partitions 3 then filter 'x >= 0' then count", ranks=3
    )
    stage = json.loads((tmp_path / "p.json").read_text())["stages"][-1]
    assert stage["rows_in"] == [300, 300, 400]


def test_variable_strings_stay_within_the_budget(create, read, read_error_message):
    texts = ["x"] * 600 + ["y" * 9000] * 40 + ["z" * 60000, "end"]
    with create() as file:
        file["s"] = np.array(texts, h5py.string_dtype())
    with create("large.h5") as file:
        file["s"] = np.array(["a", "b" * 70000], h5py.string_dtype())
        file.create_dataset("c", (2,), "f8", maxshape=(None,), chunks=(9000,), compression="gzip")
    small = {"env": {"KEYFOLD_MEMORY": "256K"}}
    assert read("in.h5", **small) == {"s": texts}
    assert "a value of /s" in read_error_message("large.h5", "--columns", "s", **small)
    assert "a chunk of /c" in read_error_message("large.h5", "--columns", "c", **small)


def test_netcdf_conventions(create, read, read_error_message):
    def add_variable(name, values, kind, **attributes):
        file[name] = np.array(values, kind)
        file[name].attrs.update(attributes)

    with create() as file:
        add_variable("packed", [0, 10, -1], "i2", scale_factor=0.5, add_offset=270.0, _FillValue=-1)
        add_variable("single", [1, 1234, 7], ">i2", scale_factor=np.float32(0.01))
        add_variable(
            "bytes", [-2, -1, 5], "i1", _Unsigned=np.bytes_("true"), _FillValue=np.int8(-1)
        )
        add_variable("both", [-2, -1, 5], ">i2", _Unsigned="true", add_offset=0.5)
        add_variable("ids", [2**63 + 1, 2**64 - 2, 0], "u8", _FillValue=np.uint64(2**64 - 2))
        add_variable("exact", [2**60 + 1, 2, 3], "i8", scale_factor=1.0, add_offset=0.0)
        add_variable("nan", [1, math.nan, 1e20], "f4", _FillValue=math.nan, missing_value=1e20)
        add_variable("many", [1, 2, 3], "u1", missing_value=[1, 3, 1000])
        add_variable("grid", [[9, 9], [9, 1], [2, 3]], "f8", _FillValue=9.0)
        add_variable("station", [list("ab\0"), list("cde"), list("\0\0\0")], "S1")
        file["length"] = np.zeros(3, "f4")
        file["length"].make_scale("This is a netCDF dimension but not a netCDF variable.    3")
        file["station"].dims[1].attach_scale(file["length"])
    actual = read("in.h5")
    assert repr(actual.pop("grid")) == repr([None, [math.nan, 1.0], [2.0, 3.0]])
    assert np.array_equal(
        np.float32(actual.pop("single")), np.float32([1, 1234, 7]) * np.float32(0.01)
    )
    assert actual == {
        "packed": [270, 275, None],
        "bytes": [254, None, 5],
        "both": [65534.5, 65535.5, 5.5],
        "ids": [2**63 + 1, None, 0],
        "exact": [2**60 + 1, 2, 3],
        "nan": [1, None, None],
        "many": [None, 2, None],
        "station": ["ab", "cde", ""],
    }
    with create() as file:
        add_variable("grid", [[1, 2], [9, 1]], "i4", _FillValue=9)
    assert "row 1 (from 0): part of the array is null" in read_error_message("in.h5")
    assert read("in.h5", "--types", "grid=list<int64>") == {"grid": [[1, 2], [None, 1]]}


def test_null_sentinels(create, read, read_error_message):
    with create() as file:
        file["parent"] = np.array([4294967295, 0, 7], "u4")
        file["name"] = np.array([b"none", b"a=b", b"-1"])
        file["state"] = np.array([0, 5, 1], h5py.enum_dtype({"OFF": 0, "UNSET": 1}, "u1"))
    nulls = ["parent=4294967295", "name=none", "name=a=b", "state=5", "state=UNSET"]
    assert read("in.h5", *(f"--null={null}" for null in nulls)) == {
        "parent": [None, 0, 7],
        "name": [None, None, "-1"],
        "state": ["OFF", None, None],
    }
    assert '"state", row 1 (from 0): 5 has no label' in read_error_message("in.h5")
    assert 'uint32, which cannot hold "-1"' in read_error_message(
        "in.h5", "--null=parent=-1", status=2
    )
    assert "FIELD=VALUE" in read_error_message("in.h5", "--null", "NA", status=2)
    assert "parent" in read_error_message("in.h5", "--null", "parnet=1", status=2)


def test_table_selection(create, keyfold, read, read_error_message):
    with create() as file:
        file["header/time"] = 1.5
        file["gas/mass"], file["gas/id"], file["gas/offsets"] = [1.0, 2.0], [7, 8], [0, 1, 2]
        file["stars"] = np.array([(1, 2.5)], [("id", "i4"), ("age", "f8")])
        file["gas/again"] = h5py.SoftLink("/gas")
    assert "2 tables; choose one with --table: /stars, /gas" in read_error_message(
        "in.h5", status=2
    )
    assert "--columns: id,mass (2 rows); offsets (3 rows)" in read_error_message(
        "in.h5", "--table", "gas"
    )
    assert "did you mean /stars?" in read_error_message("in.h5", "--table", "/starz")
    assert read("in.h5", "--table", "gas/", "--columns", "mass,id") == {
        "mass": [1, 2],
        "id": [7, 8],
    }
    assert read("in.h5", "--table", "/gas/offsets") == {"offsets": [0, 1, 2]}
    assert read("in.h5", "--table", "header") == {"time": [1.5]}
    assert keyfold("inspect", "in.h5").stdout == (
        "in.h5: HDF5, 2 tables\n\n"
        "/stars: 1 row\n  id   int32\n  age  float64\n\n"
        "/gas: datasets of unequal length; choose some with --columns\n"
        "  id       int64         2 rows\n"
        "  mass     float64       2 rows\n"
        "  offsets  int64         3 rows\n"
    )


def test_an_unreadable_column_matters_only_if_used(create, keyfold, read, read_error_message):
    with create() as file:
        file["good"] = np.arange(100)
        file.create_dataset("squeezed", data=np.zeros(100), compression="lzf")
        file.create_dataset("pointers", (100,), h5py.ref_dtype)
        file["dangling"] = h5py.ExternalLink("gone.h5", "x")
        file["latin"] = np.array([b"a"] * 99 + [b"caf\xe9"])
    assert read("in.h5", "then", "select", "good") == {"good": list(range(100))}
    for name, words in {
        "squeezed": "/squeezed needs the HDF5 filter lzf (number 32000)",
        "pointers": "references",
        "dangling": "links to something that is missing",
        "latin": "row 99 (from 0): the text is not UTF-8",
    }.items():
        assert words in read_error_message("in.h5", "then", "select", f"good,{name}", ranks=2)
    distinct = "read in.h5 --columns latin --types latin=bytes then distinct then count"
    assert keyfold.run_line(distinct).stdout == "2\n"


def test_corruption_is_reported(create, read_error_message, tmp_path):
    with create() as file:
        dataset = file.create_dataset("x", data=np.arange(9000), chunks=(900,), compression="gzip")
        chunk = dataset.id.get_chunk_info(8)
    file_bytes = bytearray((tmp_path / "in.h5").read_bytes())
    (tmp_path / "short.h5").write_bytes(file_bytes[:-100])
    file_bytes[chunk.byte_offset + chunk.size - 1] ^= 1
    (tmp_path / "in.h5").write_bytes(file_bytes)
    assert "in.h5: cannot read /x" in read_error_message("in.h5", ranks=3)
    assert "short.h5 as HDF5: truncated" in read_error_message("short.h5")


@pytest.mark.parametrize("ranks", [1, 3, 7])
def test_many_files_are_one_table(create, keyfold, ranks):
    create("snap.0.h5").close()
    with create("snap.1.h5") as file:
        file["gas/id"] = []
    for number, kind in [(2, "u1"), (3, "i1"), (10, "u4")]:
        with create(f"snap.{number}.h5", track_order=True) as file:
            columns = {"id": np.array([number, 100 + number], kind), "m": [0.5, number]}
            for name in sorted(columns, reverse=number == 3):
                file[f"gas/{name}"] = columns[name]
    result = keyfold("read", "snap.*.h5", "--source-as", "file", ranks=ranks)
    assert result.stdout == "id,m,file\n" + "".join(
        f"{n},0.5,snap.{n}.h5\n{100 + n},{n}.0,snap.{n}.h5\n" for n in (2, 3, 10)
    )
    assert "/gas is absent from 1 of the 5 files" in result.stderr


def test_files_with_different_schemas(create, keyfold, read, read_error_message):
    contents = {
        "a.h5": {"t/k": [1], "t/v": [2]},
        "fewer.h5": {"t/k": [3]},
        "text.h5": {"t/k": [b"x"], "t/v": [2]},
        "other.h5": {"u/k": [1]},
        "more.h5": {"t/k": [1], "t/v": [2], "u/k": [1]},
        "empty.h5": {"t/k": np.zeros(0, "i2")},
    }
    for name, datasets in contents.items():
        with create(name) as file:
            file.update(datasets)
    keyfold.run_line("read a.h5 then write own.h5 then write own/")
    assert 'a.h5 has a field "v" but fewer.h5 does not' in read_error_message("a.h5", "fewer.h5")
    assert 'a.h5 has a field "v" but fewer.h5 does not' in read_error_message(
        "fewer.h5", "a.h5", ranks=2
    )
    assert read("a.h5", "fewer.h5", "--columns", "k") == {"k": [1, 3]}
    assert '"k" is int64 in a.h5 but string in text.h5' in read_error_message("a.h5", "text.h5")
    assert "other.h5 holds the table /u" in read_error_message("a.h5", "other.h5", status=2)
    assert "more.h5 holds 2 tables" in read_error_message("a.h5", "more.h5", status=2)
    assert "and neither does any other" in read_error_message(
        "a.h5", "other.h5", "--table", "/x/y", ranks=2
    )
    assert keyfold("read", "empty.h5").stdout == "k\n"
    for native_path in ("own.h5", "own"):
        assert f"keyfold wrote {native_path}, but not" in read_error_message("a.h5", native_path)
        assert "a.h5" in read_error_message(native_path, "a.h5")


def test_virtual_dataset(create, read, read_error_message, tmp_path):
    (tmp_path / "run").mkdir()
    layout = h5py.VirtualLayout((600,), "i8")
    for part in range(200):
        with create(f"run/{part}%.h5") as file:
            file["x"] = np.arange(3 * part, 3 * part + 3)
        layout[3 * part : 3 * part + 3] = h5py.VirtualSource(f"{part}%%.h5", "x", (3,))
    with create("run/all.h5") as file:
        file.create_virtual_dataset("x", layout)
    (tmp_path / "run").rename(tmp_path / "moved")

    def limit_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    assert read("moved/all.h5", preexec_fn=limit_descriptors) == {"x": list(range(600))}
    part = tmp_path / "moved/150%.h5"
    part.rename(tmp_path / part.name)
    assert "moved/150%.h5, which is missing" in read_error_message("moved/all.h5", ranks=3)
    for datasets, words in [({"x": [1, 2]}, "is too short"), ({"y": [1]}, "has no such dataset")]:
        with create(part) as file:
            file.update(datasets)
        assert words in read_error_message("moved/all.h5")


def test_checkpoint_detects_a_changed_virtual_source(create, keyfold):
    layout = h5py.VirtualLayout((1,), "i8")
    layout[:] = h5py.VirtualSource("part.h5", "x", (1,))
    with create() as file:
        file.create_virtual_dataset("x", layout)
    for value in (1, 2):
        with create("part.h5") as file:
            file["x"] = [value]
        assert keyfold.run_line("read in.h5 then checkpoint c.h5").stdout == f"x\n{value}\n"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("layout", ["fixed", "table"])
def test_reads_pandas_files(pandas, read, read_error_message, tmp_path, layout):
    columns = {
        "n": [1, 2, 3],
        "größe €": [0.5, 1.5, 2.5],
        "word": ["é" * 200, None, "é" * 200],
        "m": [4, 5, 6],
        "other": ["", "x", "y"],
        "on": [True, False, True],
    }
    frame = pandas.DataFrame(columns)
    frame["when"] = np.array([5, "NaT", 7], "datetime64[ns]")
    columns["when"] = [5, None, 7]
    if layout == "table":
        frame["kind"] = pandas.Categorical(["b", None, "a"])
        frame["size"] = pandas.Categorical([30, 10, 30])
        columns |= {"kind": ["b", None, "a"], "size": [30, 10, 30]}

    def save_and_read(pandas_object, *words, **options):
        pandas_object.to_hdf(tmp_path / "in.h5", key="data", mode="w", format=layout, **options)
        return list(read("in.h5", *words).items())

    def select_columns(*names):
        return [(name, columns[name]) for name in names]

    assert save_and_read(frame, complevel=1) == list(columns.items())
    assert read("in.h5", ranks=3) == columns
    assert save_and_read(frame.set_index("other")[["n"]]) == select_columns("other", "n")
    assert save_and_read(frame.set_index(["other", "m"])[["n"]]) == select_columns(
        "other", "m", "n"
    )
    assert save_and_read(frame.set_index("m")["word"]) == select_columns("m", "word")
    assert save_and_read(frame[1:], "--columns", "index,n") == [("index", [1, 2]), ("n", [2, 3])]
    assert save_and_read(pandas.DataFrame([[1, 2]])) == [("0", [1]), ("1", [2])]
    if layout == "table":
        assert save_and_read(frame, data_columns=["word", "kind"]) == list(columns.items())
    else:
        pandas.DataFrame({"x": ["a", 1]}).to_hdf(tmp_path / "in.h5", key="data", mode="w")
        assert "pickled Python objects other than strings" in read_error_message("in.h5")


def test_reads_pytables_files(read, tmp_path):
    tables = pytest.importorskip("tables")
    rows = np.array([(b"full", True, (1.5,))], [("s", "S4"), ("b", "?"), ("p", [("x", "f8")])])
    with tables.open_file(tmp_path / "in.h5", "w") as file:
        file.create_table("/", "readings", rows).cols.s.create_index()
    assert read("in.h5") == {"s": ["full"], "b": [True], "p.x": [1.5]}


# Simulates a file system without locks, and logs which rank opens what.
FILE_SYSTEM = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int flock(int file, int operation)
{
    errno = atoi(getenv("FLOCK_ERROR"));
    return -1;
}

int open64(const char *path, int flags, int mode)
{
    if (strstr(path, "part-"))
        fprintf(stderr, "opened %s %s\\n", getenv("OMPI_COMM_WORLD_RANK"), path);
    return ((int (*)(const char *, int, ...))dlsym(RTLD_NEXT, "open64"))(path, flags, mode);
}

int open(const char *path, int flags, int mode) __attribute__((alias("open64")));
"""


@pytest.mark.parametrize("error", [37, 38, 524])
def test_ranks_open_only_their_assigned_files_without_locks(create, job, keyfold, tmp_path, error):
    (tmp_path / "shim.c").write_text(FILE_SYSTEM)
    job(shutil.which("cc")).run_line("-shared -fPIC -o shim.so shim.c -ldl")
    for part in range(9):
        with create(f"part-{part}.h5") as file:
            file["x"] = [part]
    env = {
        "LD_PRELOAD": tmp_path / "shim.so",
        "FLOCK_ERROR": error,
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    result = keyfold.run_line("read part-*.h5 then write out.h5", ranks=3, env=env)
    opened = {line for line in result.stderr.splitlines() if line.startswith("opened")}
    assert opened == {f"opened {part // 3} part-{part}.h5" for part in range(9)}
    assert keyfold.run_line("read out.h5 then reduce sum", env=env).stdout == "x\n36\n"
