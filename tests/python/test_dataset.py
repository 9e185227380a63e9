"""`import keyfold` in this process, as in a notebook, and in scripts on several ranks."""

import datetime
import gc
import importlib
import inspect
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from conftest import SUBMIT

PACKAGE_PARENT = SUBMIT.parent / "python"
if not SUBMIT.exists():
    pytest.skip("the Python package was not built", allow_module_level=True)
sys.path.insert(0, str(PACKAGE_PARENT))
keyfold = importlib.import_module("keyfold")


@pytest.fixture
def goals_path(tmp_path):
    path = tmp_path / "goals.csv"
    path.write_text("player,goals\nMessi,23\nRonaldo,34\nMessi,24\n")
    return path


def run_script(source, rank_count, directory):
    launcher = ["mpirun", "--oversubscribe", "-n", str(rank_count)] * (rank_count > 1)
    return subprocess.run(
        [*launcher, sys.executable, "-c", source],
        cwd=directory,
        env=os.environ | {"PYTHONPATH": str(PACKAGE_PARENT)},
        capture_output=True,
        text=True,
        timeout=100,
    )


def test_runs_steps_and_actions(goals_path, tmp_path, capsys):
    totals = keyfold.read(goals_path).reduce_by_key("sum").sort_by(["player"])
    assert totals.to_pandas().to_dict("list") == {"player": ["Messi", "Ronaldo"], "goals": [47, 34]}
    assert totals.get_schema() == [("player", "string", True), ("goals", "int64", False)]
    assert totals.join(goals_path).count() == totals.union(totals.limit(1)).count() == 3
    assert repr(totals).endswith(".reduce_by_key(aggregates='sum').sort_by(order=['player'])>")
    totals.write(tmp_path / "totals.h5")
    assert keyfold.verify(tmp_path / "totals.h5") == 2
    totals.print()
    assert capsys.readouterr().out == "player,goals\nMessi,47\nRonaldo,34\n"


def test_generates_a_documented_method_for_each_step():
    for step in keyfold._native.describe_steps():
        owner = keyfold if step["kind"] in ("source", "command") else keyfold.Dataset
        function = getattr(owner, step["name"].replace("-", "_"))
        names = [
            name.rstrip("_").replace("_", "-") for name in inspect.signature(function).parameters
        ]
        assert names[owner is keyfold.Dataset :] == [p["name"] for p in step["parameters"]]
        assert function.__doc__


def test_errors_are_exceptions(goals_path):
    with pytest.raises(keyfold.Error, match="overwrite="):
        keyfold.range(1).write(goals_path)
    with pytest.raises(keyfold.Error, match="global_= ignores the key"):
        keyfold.range(1).join(keyfold.range(1), on="id", asof="id", global_=True).count()
    with pytest.raises(TypeError, match=r"limit\(\) argument 'count'"):
        keyfold.range(1).limit("1")
    with pytest.raises(TypeError, match="field 'x' has values of type int, str"):
        keyfold.from_numpy({"x": [1, "a"]})
    with pytest.raises(ValueError, match="field 'y' has 1 rows"):
        keyfold.from_numpy({"x": [1, 2], "y": [1]})
    with keyfold.Context() as context, pytest.raises(ValueError, match="the same context"):
        context.range(1).union(keyfold.range(1))


def test_numpy_round_trip():
    columns = {
        "id": np.arange(6, dtype=">i2")[::2],
        "flag": np.ma.MaskedArray([True, False, True], [False, False, True]),
        "position": np.arange(6.0).reshape(3, 2),
        "name": np.array(["é", "", "longer than an inline string"]),
        "day": np.array(["1969-12-31", "NaT", "2024-02-29"], "datetime64[D]"),
        "items": [[1, None], [], None],
    }
    dataset = keyfold.from_numpy(columns)
    for result in (dataset, keyfold.from_arrow(dataset), keyfold.from_numpy(dataset.to_numpy())):
        assert {name: array.tolist() for name, array in result.to_numpy().items()} == {
            "id": [0, 2, 4],
            "flag": [True, False, None],
            "position": [[0, 1], [2, 3], [4, 5]],
            "name": ["é", "", "longer than an inline string"],
            "day": [datetime.date(1969, 12, 31), None, datetime.date(2024, 2, 29)],
            "items": [[1, None], [], None],
        }
    assert dataset.limit(0).to_numpy()["position"].shape == (0, 2)


def test_pandas_round_trip():
    frame = pd.DataFrame(
        {
            "name": ["a", None],
            "count": pd.array([2**63 - 1, None], "Int64"),
            "mean": [np.nan, 0.5],
            "time": np.array(["2024-01-01T00:00:00.000000001", "NaT"], "datetime64[ns]"),
        }
    )
    source = frame.assign(name=frame["name"].astype("category")).set_index("name")
    pd.testing.assert_frame_equal(keyfold.from_pandas(source).to_pandas(), frame)


def test_pyarrow_round_trip():
    pa = pytest.importorskip("pyarrow")
    values = {
        "view": (["a", None, "longer than an inline string"], pa.string_view()),
        "bytes": ([b"", b"\xff", None], pa.binary()),
        "nested": ([[[1]], [[2, None], None], []], pa.list_(pa.list_(pa.int8()))),
        "array": ([[1, 2], None, [None, 4]], pa.list_(pa.float32(), 2)),
        "day": ([None, datetime.date(1, 1, 1), None], pa.date32()),
        "coded": (["x", None, "y"], pa.dictionary(pa.uint8(), pa.string())),
        "nothing": ([None] * 3, pa.null()),
    }
    table = pa.table({name: pa.array(*arguments) for name, arguments in values.items()}).slice(1)
    dataset = keyfold.from_arrow(pa.concat_tables([table, table]))
    result = pa.table(dataset)
    result.validate(full=True)
    assert result.to_pylist() == table.to_pylist() * 2


def test_handles_outlive_their_inputs_and_context():
    with keyfold.Context(memory="16M") as context:
        cached = context.range(10).cache()
        dataset = cached.filter("id < 3")
        assert dataset.count() == 3
        stream = dataset.to_arrow()
        del cached
        gc.collect()
        assert dataset.count() == 3
    with pytest.raises(keyfold.Error, match="has been closed"):
        dataset.count()
    with pytest.raises(keyfold.Error, match="has been closed"):
        keyfold.from_arrow(stream).count()


def test_interrupt_from_another_thread_stops_an_action():
    endless = keyfold.range(2**62).filter("id < 0")
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        endless.count()
    assert keyfold.range(3).count() == 3


def test_runs_on_mpi4py_communicators(tmp_path):
    pytest.importorskip("mpi4py")
    source = """if True:
        import keyfold, numpy
        from mpi4py import MPI
        comm = MPI.COMM_WORLD.Split(MPI.COMM_WORLD.rank // 2)
        context = keyfold.Context(comm)
        dataset = context.from_numpy({"key": numpy.arange(2), "value": numpy.ones(2, int)})
        totals = dataset.reduce_by_key("sum").sort_by_key()
        assert totals.to_numpy()["value"].tolist() == [comm.size] * 2
        assert len(totals.to_numpy("root")["key"]) == (0 if comm.rank else 2)
        assert comm.allreduce(len(totals.to_numpy("local")["key"])) == 2"""
    result = run_script(source, 3, tmp_path)
    assert result.returncode == 0, result.stderr


def test_exception_on_one_rank_ends_all(tmp_path):
    source = "import keyfold; 1 / keyfold.get_default_context().rank; keyfold.range(9).count()"
    result = run_script(source, 3, tmp_path)
    assert result.returncode != 0 and "ZeroDivisionError" in result.stderr


@pytest.mark.skipif(not any(SUBMIT.parent.glob("libkeyfold_parquet*")), reason="no libparquet")
def test_reads_and_writes_parquet(submitter, tmp_path):
    source = """if True:
        import keyfold
        keyfold.range(3).write("ids.parquet")
        assert keyfold.read("ids.parquet").to_numpy()["id"].tolist() == [0, 1, 2]"""
    result = run_script(source, submitter.rank_count, tmp_path)
    assert result.returncode == 0, result.stderr
    (tmp_path / "job.py").write_text(
        "from pyspark.sql import SparkSession\n"
        "rows = SparkSession.builder.getOrCreate().read.parquet('ids.parquet').rdd\n"
        "print([row.id for row in rows.collect()])\n"
    )
    assert submitter.run("job.py").stdout == "[0, 1, 2]\n"


@pytest.mark.skipif(not any(SUBMIT.parent.glob("libkeyfold_parquet*")), reason="no libparquet")
def test_spark_rows_have_dates_and_local_datetimes(submitter, tmp_path):
    source = """if True:
        import keyfold
        times = keyfold.range(1).map("day = date('2026-03-01'), at = timestamp(-1.25)")
        times.write("times.parquet")"""
    result = run_script(source, submitter.rank_count, tmp_path)
    assert result.returncode == 0, result.stderr
    (tmp_path / "job.py").write_text(
        "from pyspark.sql import SparkSession\n"
        "row = SparkSession.builder.getOrCreate().read.parquet('times.parquet').rdd.first()\n"
        "print(repr(row.day), row.at.tzinfo, row.at.timestamp())\n"
    )
    assert submitter.run("job.py").stdout == "datetime.date(2026, 3, 1) None -1.25\n"
