import gzip
import os

import pytest
from pyspark import Row, SparkFiles
from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession


@pytest.mark.parametrize("partition_count", [1, 2, 3, 7, 40])
def test_reads_each_line_once(context, tmp_path, partition_count):
    (tmp_path / "a").write_bytes(b"\xef\xbb\xbfone\r\n\ntwo\rthr\xffee\ncaf\xc3\xa9")
    (tmp_path / "b.gz").write_bytes(gzip.compress(b"zipped\n"))
    (tmp_path / "empty").touch()
    (tmp_path / "_SUCCESS").write_text("hidden")
    lines = context.textFile(f"file://{tmp_path}", partition_count)
    assert lines.collect() == ["one", "", "two", "thr\ufffdee", "café", "zipped"]


def test_assigns_line_to_split_that_ends_at_its_start(context, tmp_path):
    (tmp_path / "a").write_text("1\n2\n3\n4\n")
    assert context.textFile(str(tmp_path / "a"), 2).glom().collect() == [["1", "2", "3"], ["4"]]


def test_saves_whole_directory_or_nothing(context, tmp_path):
    output = str(tmp_path / "output")
    with pytest.raises(ZeroDivisionError):
        context.range(4).map(lambda number: 1 / (number - 3)).saveAsTextFile(output)
    assert os.listdir(tmp_path) == []
    context.range(4, numSlices=2).saveAsTextFile(output)
    assert sorted(os.listdir(output)) == ["_SUCCESS", "part-00000", "part-00001"]
    assert context.wholeTextFiles(output).values().collect() == ["0\n1\n", "2\n3\n"]
    with pytest.raises(FileExistsError):
        context.range(4).saveAsTextFile(output)


def test_reads_binary_files(context, tmp_path):
    (tmp_path / "a").write_bytes(b"abcdef")
    assert context.binaryRecords(str(tmp_path), 3).collect() == [b"abc", b"def"]
    assert context.binaryFiles(str(tmp_path)).collect() == [(f"file:{tmp_path}/a", b"abcdef")]


def test_checkpoint_ends_recomputation(context, tmp_path):
    context.setCheckpointDir(str(tmp_path))
    counter = context.accumulator(0)
    rdd = context.range(10).map(lambda number: counter.add(1) or number)
    rdd.checkpoint()
    assert not rdd.isCheckpointed()
    assert (rdd.sum(), rdd.count(), counter.value, rdd.isCheckpointed()) == (45, 10, 10, True)


def test_distributes_added_files(context, tmp_path):
    (tmp_path / "added_module.py").write_text("FACTOR = 3\n")
    context.addPyFile(str(tmp_path / "added_module.py"))
    (tmp_path / "added_module.py").unlink()
    assert context.range(4).map(lambda _: __import__("added_module").FACTOR).sum() == 12
    assert (
        context.range(4).map(lambda _: os.path.getsize(SparkFiles.get("added_module.py"))).sum()
        == 44
    )


def test_session_reads_rows(context, tmp_path):
    path = tmp_path / "goals.csv"
    path.write_text('player,goals\n"Messi, L",23\nNeymar,\n')
    spark = SparkSession.builder.getOrCreate()
    assert spark.sparkContext is context
    assert spark.read.text(str(path)).rdd.first() == Row(value="player,goals")
    assert spark.read.csv(str(path)).rdd.map(lambda row: row._c1).collect() == ["goals", "23", None]
    rows = spark.read.option("header", True).csv(str(path), inferSchema=True).rdd.collect()
    assert repr(rows) == "[Row(player='Messi, L', goals=23), Row(player='Neymar', goals=None)]"
    typed = spark.read.csv(str(path), "name STRING, score DOUBLE", header=True).rdd.first()
    assert repr(typed.asDict()) == "{'name': 'Messi, L', 'score': 23.0}"
    with pytest.raises(AnalysisException, match="missing.csv"):
        spark.read.csv(str(tmp_path / "missing.csv"))
    with pytest.raises(NotImplementedError, match="DataFrame.groupBy"):
        spark.read.csv(str(path)).groupBy("player")
