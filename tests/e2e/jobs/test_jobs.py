"""The programs in jobs/, each compared with a serial reference implementation."""

import ast
import collections
import csv
import json
import random
import re

import h5py
import numpy as np
import pytest

JOBS = [
    "wordcount",
    "inverted_index",
    "pagerank",
    "connected_components",
    "terasort",
    "kmer_count",
    "in_situ_particles",
]


def read_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("name", JOBS)
def test_job_without_arguments_prints_usage(job, name):
    assert f"usage: {name}" in job(name)(status=2).stderr


@pytest.mark.parametrize("ranks", [1, 3])
def test_tour_output_matches_pyspark(job, ranks):
    lines = job("pair_rdd_tour")(ranks=ranks).stdout.splitlines()
    assert len(lines) == 8
    assert lines[0] == "[('Sam', 23), ('Mary', 34), ('Peter', 25)]"
    assert lines[1] == "[('Sam', '23'), ('Mary', '34'), ('Peter', '25')]"
    assert sorted(ast.literal_eval(lines[2])) == [("Messi", 47), ("Neymar", 22), ("Ronaldo", 34)]
    assert lines[3] == "[(47, 'Messi'), (34, 'Ronaldo'), (22, 'Neymar')]"
    assert sorted(lines[4:7]) == ["FR ['CDG']", "UK ['LHR']", "US ['JFK', 'SFO']"]
    assert sorted(ast.literal_eval(lines[7])) == [
        ("Messi", (34, 100)),
        ("Neymar", (24, 120)),
        ("Ronaldo", (32, 80)),
    ]


def generate_text(seed, lines):
    chance = random.Random(seed)
    words = [f"w{i}" for i in range(400)] + ["The", "the,", "naïve", '"a-very-long-quoted-word"']
    return "".join(
        chance.choice([" ", "\t", "  "]).join(chance.choices(words, k=chance.randrange(9)))
        + chance.choice(["\n", "\r\n", " \n"])
        for _ in range(lines)
    )


def test_wordcount(job, tmp_path):
    text = generate_text(1, 3000)
    (tmp_path / "in.txt").write_bytes(text.encode())
    job("wordcount")("in.txt", "out.csv", ranks=3)
    counts = sorted(collections.Counter(text.split()).items(), key=lambda x: (-x[1], x[0]))
    assert read_rows(tmp_path / "out.csv") == [["word", "count"]] + [[w, str(n)] for w, n in counts]


def test_inverted_index(job, tmp_path):
    (tmp_path / "books").mkdir()
    index = collections.defaultdict(list)
    for number in range(5):
        name, text = f"books/{number}.txt", generate_text(number, 60)
        (tmp_path / name).write_bytes(text.encode())
        for word in set(re.findall(r"[^\W_]+", text.lower())):
            index[word].append(name)
    job("inverted_index")("books", "out.jsonl", ranks=3)
    actual = [json.loads(line) for line in (tmp_path / "out.jsonl").read_bytes().splitlines()]
    assert actual == [{"word": word, "files": index[word]} for word in sorted(index)]


@pytest.fixture
def edges(tmp_path):
    """An edge list with dangling vertices, a multi-batch hub, loops, duplicates and islands."""
    chance = random.Random(7)
    pairs = [(chance.randrange(2000), chance.randrange(3000)) for _ in range(2500)]
    pairs += [(5, 10000 + i) for i in range(5000)]
    pairs += [(-3, -3), (2**40, 2**40 + 1), (2**40, 2**40 + 1)]
    pairs += [(90000 + i + 1, 90000 + i) for i in range(12)]
    lines = ["# A graph", "# From\tTo\tWeight"] + [f"{a}\t{b} 0.5" for a, b in pairs]
    (tmp_path / "edges.txt").write_bytes("\r\n".join(lines).encode())
    return pairs


def compute_serial_pagerank(pairs, rounds):
    vertices, ends = np.unique(np.array(pairs), return_inverse=True)
    sources, targets = ends.reshape(-1, 2).T
    count = len(vertices)
    degrees = np.bincount(sources, minlength=count)
    ranks = np.full(count, 1 / count)
    for _ in range(rounds):
        received = np.bincount(targets, ranks[sources] / degrees[sources], minlength=count)
        ranks = (0.15 + 0.85 * ranks[degrees == 0].sum()) / count + 0.85 * received
    return vertices.tolist(), ranks


def test_pagerank_gives_the_same_bits_on_any_ranks(job, tmp_path, edges):
    for ranks in (1, 2, 5):
        job("pagerank")("edges.txt", f"{ranks}.csv", "--iterations", 6, ranks=ranks)
    header, *rows = read_rows(tmp_path / "1.csv")
    vertices, ranks = compute_serial_pagerank(edges, 6)
    assert header == ["vertex", "rank"]
    assert [int(row[0]) for row in rows] == vertices
    np.testing.assert_allclose([float(row[1]) for row in rows], ranks, rtol=1e-11)
    assert read_rows(tmp_path / "2.csv") == read_rows(tmp_path / "5.csv") == [header, *rows]


@pytest.mark.usefixtures("edges")
@pytest.mark.parametrize("memory", ["1M", "1G"], ids=["shuffled", "broadcast"])
def test_a_round_of_pagerank_shuffles_once(job, tmp_path, memory):
    def count_shuffles(rounds):
        env = {"KEYFOLD_PROFILE": f"{rounds}.json", "KEYFOLD_MEMORY": memory}
        job("pagerank")("edges.txt", f"{rounds}.h5", "--iterations", rounds, ranks=2, env=env)
        stages = json.loads((tmp_path / f"{rounds}.json").read_text())["stages"]
        # The total of dangling ranks, one record from each MPI rank, is not a data shuffle.
        return sum(max(stage["shuffled_rows"]) > 1 for stage in stages)

    assert count_shuffles(5) - count_shuffles(2) == 3


@pytest.mark.usefixtures("edges")
def test_pagerank_resumes_from_its_checkpoint(job, tmp_path):
    def run(output, rounds, ranks):
        line = f"edges.txt {output} --iterations {rounds} --checkpoint saved.h5"
        return job("pagerank").run_line(line, ranks=ranks).stderr

    assert "resuming" not in run("first.csv", 11, 2)
    assert "resuming after round 10" in run("resumed.csv", 13, 3)
    job("pagerank")("edges.txt", "whole.csv", "--iterations", 13)
    assert read_rows(tmp_path / "resumed.csv") == read_rows(tmp_path / "whole.csv")

    with open(tmp_path / "edges.txt", "a") as file:
        file.write("\n1\t2\t3\n")
    assert "resuming" not in run("changed.csv", 13, 1)


@pytest.mark.parametrize("ranks", [1, 3])
def test_connected_components(job, tmp_path, edges, ranks):
    parents = {vertex: vertex for pair in edges for vertex in pair}

    def find_root(vertex):
        while parents[vertex] != vertex:
            vertex = parents[vertex]
        return vertex

    for pair in edges:
        low, high = sorted(map(find_root, pair))
        parents[high] = low
    job("connected_components")("edges.txt", "out.csv", ranks=ranks)
    expected = [[str(vertex), str(find_root(vertex))] for vertex in sorted(parents)]
    assert read_rows(tmp_path / "out.csv") == [["vertex", "component"], *expected]


def test_terasort_validation_rejects_corrupt_output(job, keyfold, tmp_path):
    terasort = job("terasort")
    terasort.run_line("generate 20000 data.h5", ranks=2)
    terasort.run_line("sort data.h5 sorted.h5", ranks=3)
    assert (
        "20000 records in order" in terasort.run_line("validate data.h5 sorted.h5", ranks=2).stdout
    )

    keyfold.run_line(
        "read sorted.h5 then zip-with-index then as all"
        " then map 'index = (index + 10000) % 20000' then sort-by index then drop index"
        " then write rotated.h5"
        " then from all then filter 'index == 7' then as twice"
        " then from all then filter 'index != 8' then union twice then sort-by index"
        " then drop index then write replaced.h5"
    )
    for name, cause in [("rotated", "out of order"), ("replaced", "does not hold")]:
        assert cause in terasort.run_line(f"validate data.h5 {name}.h5", ranks=2, status=1).stderr
    with h5py.File(tmp_path / "sorted.h5", "r+") as file:
        file["value"][123, 50] ^= 1
    assert "checksum" in terasort.run_line("validate data.h5 sorted.h5", status=1).stderr


def generate_sequences():
    chance = random.Random(3)
    lengths = [0, 3, 40000, *(chance.randrange(200) for _ in range(60))]
    return ["".join(chance.choices("ACGTacgtN", [9] * 4 + [1] * 5, k=n)) for n in lengths]


def format_fasta(width, end):
    return "".join(
        f">GATTACA > ACGTACGT{end}"
        + "".join(bases[i : i + width] + end for i in range(0, len(bases), width))
        for bases in generate_sequences()
    )


def format_fastq():
    quality_characters = "@+ACGT"
    return "".join(
        f"@ACGTACGT\n{bases}\n+\n{(quality_characters[i % 2 :] * len(bases))[: len(bases)]}\n"
        for i, bases in enumerate(generate_sequences())
    )


@pytest.mark.parametrize(
    ("text", "k"),
    [(format_fasta(60, "\r\n"), 5), (format_fasta(10**6, "\n").rstrip(), 32), (format_fastq(), 4)],
    ids=["wrapped", "one-line", "fastq"],
)
def test_kmer_count(job, tmp_path, text, k):
    (tmp_path / "reads").write_bytes(text.encode())
    job("kmer_count")(k, "reads", "out.csv", ranks=2, env={"KEYFOLD_PARTITIONS": 997})
    runs = (
        bases[i : i + k].upper()
        for bases in generate_sequences()
        for i in range(len(bases) - k + 1)
    )
    counts = collections.Counter(run for run in runs if "N" not in run)
    expected = [[kmer, str(count)] for kmer, count in sorted(counts.items())]
    assert read_rows(tmp_path / "out.csv") == [["kmer", "count"], *expected]


@pytest.mark.parametrize(
    ("text", "cause"),
    [(None, "No such file"), ("ACGT\n", "neither"), ("@a\nAC\n+\n!!\n@b\nAC\nGT\n+\n", "byte 11")],
)
def test_kmer_count_reports_invalid_input(job, tmp_path, text, cause):
    if text:
        (tmp_path / "reads").write_text(text)
    assert cause in job("kmer_count")(2, "reads", "out.csv", status=1).stderr
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("ranks", [1, 4])
def test_in_situ_particles(job, tmp_path, ranks):
    printed = job("in_situ_particles")(5000, 3, "cells.h5", ranks=ranks).stdout
    ids = np.arange(5000)[:, None]
    mass = 1.0 + ids[:, 0] % 5
    position = ids * np.array([0.8191725134, 0.6710436067, 0.5497004779]) % 1
    for _ in range(3):
        position = (position + (ids + np.arange(3)) % 7 / 100) % 1
    cells, members = np.unique((position * 8).astype(int) @ [64, 8, 1], return_inverse=True)
    masses = np.bincount(members, mass)
    centres = np.stack([np.bincount(members, mass * axis) / masses for axis in position.T], axis=1)

    with h5py.File(tmp_path / "cells.h5") as file:
        assert file["cell"][:].tolist() == cells.tolist()
        assert file["mass"][:].tolist() == masses.tolist()
        np.testing.assert_allclose(file["centre"][:], centres, rtol=1e-13)
    last = f"step 3: heaviest cell {masses.max():.0f}, highest centre {centres[:, 2].max():.6f}"
    assert printed.splitlines()[2:] == [last]
