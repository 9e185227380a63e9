"""The structure of text files: each is read correctly, or rejected with a hint that works."""

import csv
import gzip
import shlex
import struct
import zlib

import pytest

GTF = "".join(
    f'chr1\tlab\texon\t{start}\t90\t{score}\t+\t.\tgene_id "g{start}"; tag "t";\n'
    for start, score in [(10, "."), (40, "0.5"), (5, "2")]
)
GTF_COLUMNS = {"c4": [10, 40, 5]}
GFF3 = (
    "##gff-version 3\n##sequence-region chr1 1 900\n#!genome-build x,y\n"
    "chr1\t.\tgene\t1\t90\t.\t+\t.\tID=g1;Name=a,b\n"
    "chr1\t.\tmRNA\t2\t90\t.\t+\t.\tID=m1;Parent=g1,g2\n###\n"
    "chr1\t.\tgene\t3\t90\t.\t-\t.\tID=g2;Name=c,d\n"
)
FASTA = ">chr1\n" + "ACGTTGCA\n" * 200
BED = "".join(f"chr1\t{i}\t90\tpeak\t0\t+\t1\t90\t255,0,0\n" for i in range(3))
VCF = (
    "##fileformat=VCFv4.3\n"
    + "".join(f'##contig=<ID=c{i},length=9,note="a, b">\n' for i in range(3000))
    + "#CHROM\tPOS\tINFO\n"
    + "".join(f"7\t{i}\tAC=1,2;AF=0.1,0.2\n" for i in range(3))
)
SAM = (
    "@HD\tVN:1.6\tSO:coordinate\n@SQ\tSN:chr1\tLN:90\n"
    "r1\t0\tchr1\t7\t30\t4M\t*\t0\t0\tACGT\tII,I\n"
    'r2\t16\tchr1\t9\t30\t4M\t*\t0\t0\tACGT\t"I;I\tNM:i:1\n'
)
SACCT = "JobID|JobName|AllocTRES\n" + "".join(
    f"{i}|{'run' if i == 1 else 'a|b'}|cpu=2,mem=4G\n" for i in range(4)
)
ACCESS_LOG = [f'host{i} - - [10/Oct/2026:13:55:3{i} -0700] "GET /a" 200 232' for i in range(2)]
PYTHON_LOG = [f"2026-01-05 12:00:0{i},120 INFO started" for i in range(3)]
FASTQ = ["@r0", "ACGT", "+", "II,I", "@r1", "TTTT", "+", "I;II"]
UNIPROT = [">sp|P1|A_HUMAN", "MKV", ">sp|P2|B_HUMAN", "MLL", ">sp|P3|C_HUMAN", "MAA"]
TOKENS = 'token\ttag\nshe\tPRON\n"\tPUNCT\ngo\tVERB\n"\tPUNCT\n'
PLOTS = {"c1": ["a", "b"], "plot": ["north", "south"], "kg": [3.5, 4.0]}
BAYS = "bay,n\nA,3\n"


def join_lines(lines):
    return "".join(f"{line}\n" for line in lines)


# fmt: off
# File name, content, options, and the expected values of some columns.
READABLE = [
    ("calls.vcf", VCF, "", {"#CHROM": [7, 7, 7], "POS": [0, 1, 2]}),
    ("genes.gtf", GTF, "--no-header", GTF_COLUMNS),
    ("peaks.bed", BED, "--no-header", {"c9": ["255,0,0"] * 3}),
    ("in.csv", "a,\tb\n1,\t2\n", "", {"a": [1], "b": [2]}),
    ("in.csv", "k,v\n1,a\t1\t2\n2,b\t3\t4\n", "", {"v": ["a\t1\t2", "b\t3\t4"]}),
    ("in.csv", 'bay,eur\nA,"1,5"\nB,3\n', "--decimal ,", {"eur": [1.5, 3.0]}),
    ("in.csv", "eur\n1,5\n3\n", "--decimal ,", {"eur": [1.5, 3.0]}),
    ("in.csv", "%,name\n5,Sam\n", "", {"%": [5]}),
    ("in.csv", "word\nash\nelm\n", "", {"word": ["ash", "elm"]}),
    ("in.dat", "n\n1\n2\n", "", {"n": [1, 2]}),
    ("in.csv", "land,2019,2020\nUK,1950,7\nFR,3,2000\n", "", {"2020": [7, 2000]}),
    ("in.csv", "land,2024-01-05,2024-01-06\nUK,1,2\n", "", {"2024-01-06": [2]}),
    ("in.csv", "name,2024-01-05\nSam,08:30\n", "", {"2024-01-05": ["08:30"]}),
    ("in.csv", "name,2024-01-05\nSam,absent\n", "", {"2024-01-05": ["absent"]}),
    ("in.csv", "time,0.1,0.2\n1,2,3\n", "", {"0.2": [3]}),
    ("in.csv", "col1,col2\nval1,val2\n", "", {"col2": ["val2"]}),
    ("in.csv", 'n,address\n1,"2 Elm St\nAsh, UK"\n', "", {"address": ["2 Elm St\nAsh, UK"]}),
    ("r.tsv", '"plot"\t"kg"\n"a"\t"north"\t3.5\n"b"\t"south"\t4\n', "", PLOTS),
    ("r.tsv", "plot\tkg\na\tnorth\t3.5\nb\tsouth\t4\n", "", PLOTS),
    ("r.csv", '"plot","kg"\n"a","north",3.5\n"b","south",4\n', "", PLOTS),
    ("r.csv", '"","plot","kg"\n"a","north",3.5\n"b","south",4\n', "", PLOTS),
    ("r.csv", '"plot";"kg"\n"a";"north";3,5\n"b";"south";4\n', "", PLOTS),
    ("r.dat", '"kg"\n"a"\t3.5\n"b"\t4\n', "", {"kg": [3.5, 4.0]}),
    ("hive.csv", 'a\\\x01b\x01\\N\nx\\\ny\x01\\\\N\n\\"\x01"\n',
     "--delimiter \x01 --escape \\\\ --quote none --no-header",
     {"c1": ["a\x01b", "x\ny", '"'], "c2": [None, "\\N", '"']}),
    ("in.csv", 'a\\,b,c\n\\"x,"y""\\\\"\n', "--escape \\\\", {"a,b": ['"x'], "c": ['y"\\']}),
    ("in.csv", "a,b,c\n1,x\n2,y\n3\n", "--missing null", {"b": ["x", "y", None], "c": [None] * 3}),
]

# File name, content, and the steps of a user: the hint that each error must contain, with the
# options that follow it where they differ. Then the expected values of some columns.
REJECTED = [
    ("genes.gtf", GTF, ["--no-header"], GTF_COLUMNS),
    ("genes.gff3", GFF3, ["--no-header", "--comment '#'"], {"c4": [1, 2, 3]}),
    ("genes.gff3", GFF3 + "##FASTA\n" + FASTA, ["--no-header", "--comment '#'", "--bad-rows skip"],
     {"c4": [1, 2, 3]}),
    ("peaks.bed", "track name=x color=0,0,255\n" + BED, [("--skip", "--skip 1"), "--no-header"],
     {"c2": [0, 1, 2]}),
    ("reads.sam", SAM, ["--comment '@'", "--no-header", "--quote none", "--missing null"],
     {"c4": [7, 9], "c12": [None, "NM:i:1"]}),
    ("jobs.psv", SACCT, ["--bad-rows skip"], {"JobID": [1], "AllocTRES": ["cpu=2,mem=4G"]}),
    ("access.log.1", join_lines(ACCESS_LOG), ["--format text"], {"line": ACCESS_LOG}),
    ("app.log.1", join_lines(PYTHON_LOG), ["--format text"], {"line": PYTHON_LOG}),
    ("reads.fastq", join_lines(FASTQ), ["--format text"], {"line": FASTQ}),
    ("proteins.fasta", join_lines(UNIPROT), ["--format text"], {"line": UNIPROT}),
    ("notes", "well, yes\nno, no, no\n", ["--format text"], {"line": ["well, yes", "no, no, no"]}),
    ("job.out", "Starting, please wait\nstep one, done\n", ["--format text"],
     {"line": ["Starting, please wait", "step one, done"]}),
    ("peaks.bed", "chr1\t1900\t2000\nchr1\t15000\t16000\n", ["--no-header"], {"c2": [1900, 15000]}),
    ("in.gff", "a\t.\t1900\t2100\t+\nb\t.\t30\t90\t-\n", ["--no-header"], {"c3": [1900, 30]}),
    ("words", "word\nash\n", ["--format csv"], {"word": ["ash"]}),
    ("in.csv", "2024-01-05,ash\n2024-01-06,elm\n", ["--no-header"], {"c2": ["ash", "elm"]}),
    ("in.csv", "08:30,ash\n09:00,elm\n", [("--names", "--names t,tree")], {"tree": ["ash", "elm"]}),
    ("in.csv", "a@x.org,Sam\nb@y.org,Mary\n", ["--no-header"], {"c2": ["Sam", "Mary"]}),
    ("in.tsv", "ENSG0000139\tBRCA2\nENSG0000141\tTP53\n", ["--no-header"],
     {"c2": ["BRCA2", "TP53"]}),
    ("in.csv", '"Sam","23"\n"Mary","34"\n', ["--no-header"], {"c2": [23, 34]}),
    ("in.csv", "Sam,23,unknown\nMary,34,5\n", ["--no-header"], {"c2": [23, 34]}),
    ("in.csv", "north,1999\nsouth,3500\n", ["--no-header"], {"c2": [1999, 3500]}),
    ("in.csv", "bay,10,20\nA,1,2\n", [("--skip and --names", "--skip 1 --names bay,a,b")],
     {"b": [2]}),
    ("in.csv", "Towns\nname;town\nSam;Ash\n", [("--skip", "--skip 1")], {"town": ["Ash"]}),
    ("in.csv", "name\nDoe, Jane\nRoe, Jim\n", [("--delimiter", "--delimiter ';'")],
     {"name": ["Doe, Jane", "Roe, Jim"]}),
    ("in.csv", "# one, two\nname,town\nSam,Ash\n", ["--comment '#'"], {"town": ["Ash"]}),
    ("in.csv", "# name,town\nSam,Ash\n", [("--skip and --names", "--skip 1 --names name,town")],
     {"town": ["Ash"]}),
    ("in.csv", "%a,b\n%c\nname,town\nSam,Ash\n", ["--comment '%'"], {"town": ["Ash"]}),
    ("in.csv", "#x\n" * 200 + BAYS, ["--comment '#'"], {"n": [3]}),
    ("in.csv", "a,b;c\nd,e;f\n", [("--delimiter", "--delimiter ';'")], {"c": ["f"]}),
    ("in.csv", "x y\n1 2\n", ["--delimiter whitespace"], {"y": [2]}),
    ("in.csv", "flat type\nFlat 2\n", ["--delimiter ','"], {"flat type": ["Flat 2"]}),
    ("r.dat", '"plot" "kg"\n"a" "north" 3.5\n"b" "south" 4\n', ["--delimiter whitespace"], PLOTS),
    ("in.csv", "plot,kg\na,north,3.5\nb,south,4\n",
     [("--skip and --names", "--skip 1 --names c1,plot,kg")], PLOTS),
    ("in.tsv", TOKENS, ["--quote none"], {"token": ["she", '"', "go", '"']}),
    ("in.tsv", TOKENS, ["--quote '\"'"], {"token": ["she", "\tPUNCT\ngo\tVERB\n"]}),
    ("in.tsv", 'n\ttext\n1\t"Go\n2\thome"\n', ["--quote none"], {"text": ['"Go', 'home"']}),
    ("in.tsv", 'form\tlemma\ttag\n"\t"\tPUNCT\n', ["--quote none"], {"lemma": ['"']}),
    ("in.csv", 'n,town\n1,Ash\n2,"\n3,"\n', ["--quote none"], {"town": ["Ash", '"', '"']}),
    ("in.csv", 'a,b\n1,"x\n2,y\n', ["--quote none"], {"b": ['"x', "y"]}),
    ("in.csv", 'a,b\n1,"x"y\n', ["--quote none"], {"b": ['"x"y']}),
    ("spark.csv", 'part,n\n"3\\" wide",1\n', ["--escape '\\'"], {"part": ['3" wide']}),
    ("spark.csv", 'n,part\n1,"3\\""\n2,x\n', ["--escape '\\'"], {"part": ['3"', "x"]}),
    ("hive.csv", "part,n\na\\,b,1\nc,2\n", ["--escape '\\'"], {"part": ["a,b", "c"]}),
    ("in.csv", "bay,n,tip\nA,1,2\nA,4\n", ["--missing null"], {"tip": [2, None]}),
    ("in.csv", "Sam,23\nMary,34,5\n", ["--no-header", "--missing null"], {"c3": [None, 5]}),
    ("in.csv", "bay\nCafé\n".encode("cp1252"), [("WINDOWS-1252", "--encoding WINDOWS-1252")],
     {"bay": ["Café"]}),
    *(
        ("in.csv", BAYS.replace("\n", "\r\n").encode(name), [f"--encoding {name}"], {"n": [3]})
        for name in ["UTF-16", "UTF-16LE", "UTF-16BE", "UTF-32", "UTF-32LE", "UTF-32BE"]
    ),
]
# fmt: on


def write_input(directory, name, content):
    (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def assert_columns(records, expected):
    assert {name: [record[name] for record in records] for name in expected} == expected


@pytest.mark.parametrize("case", READABLE, ids=lambda case: case[0])
def test_detects_the_dialect(keyfold, tmp_path, case):
    name, content, options, expected = case
    write_input(tmp_path, name, content)
    assert_columns(keyfold.get_records("read", name, *shlex.split(options)), expected)


@pytest.mark.parametrize("case", REJECTED, ids=lambda case: case[0])
def test_following_the_hint_gives_the_expected_values(keyfold, tmp_path, case):
    name, content, steps, expected = case
    write_input(tmp_path, name, content)
    options = []
    for step in steps:
        hint, added = (step, step) if isinstance(step, str) else step
        assert hint in keyfold("read", name, *options, status=1).stderr
        options += shlex.split(added)
    assert_columns(keyfold.get_records("read", name, *options), expected)


def test_decimal_comma_that_also_splits_the_header_is_rejected(keyfold, tmp_path):
    write_input(tmp_path, "in.csv", "net,gross\n1,5\n")
    command = ["read", "in.csv", "--decimal", ","]
    message = keyfold(*command, status=1).stderr
    assert "--delimiter ',' if" in message and "--delimiter ';' if" in message
    assert keyfold.get_records(*command, "--delimiter", ",") == [{"net": 1, "gross": 5}]
    assert keyfold.get_records(*command, "--delimiter", ";") == [{"net,gross": 1.5}]


@pytest.mark.parametrize("options", [[], ["--bad-rows", "skip"]])
def test_skipping_is_neither_suggested_nor_applied_if_every_row_is_bad(keyfold, tmp_path, options):
    write_input(tmp_path, "in.csv", "item,price\ntea,1,5\ncake,2,5\n")
    message = keyfold("read", "in.csv", *options, status=1).stderr
    assert "line 2: the row has 3 cells" in message and "--bad-rows" not in message


@pytest.mark.parametrize("options", [[], ["--bad-rows", "skip"], ["--missing", "null"]])
def test_lone_quotes_are_rejected_beyond_the_sample(keyfold, tmp_path, options):
    write_input(tmp_path, "in.tsv", "token\ttag\n" + "go\tVERB\n" * 50_000 + '"\tPUNCT\n' * 2)
    message = keyfold("read", "in.tsv", *options, "then", "count", status=1).stderr
    assert "line 50002" in message and "--quote none" in message


def test_escaped_line_ends_are_read_on_several_ranks(keyfold, tmp_path):
    write_input(tmp_path, "in.csv", "k,n\n" + "a\\\n\\\n\\\n\\\n\\\n\\\nb,1\n" * 30_000)
    options = ["--escape", "\\", "--quote", "none", "then", "reduce-by-key", "sum"]
    expected = [{"k": "a\n\n\n\n\n\nb", "n": 30_000}]
    assert keyfold.get_records("read", "in.csv", *options, ranks=3) == expected


@pytest.mark.parametrize("extension", ["csv", "tsv"])
def test_names_that_resemble_their_values_read_back(keyfold, tmp_path, extension):
    write_input(tmp_path, "in.csv", "2024-01-06,a@x.org\n")
    names = ["--names", "2024-01-05,b@y.org"]
    keyfold("read", "in.csv", *names, "then", "write", f"out.{extension}")
    expected = [{"2024-01-05": "2024-01-06", "b@y.org": "a@x.org"}]
    assert keyfold.get_records("read", f"out.{extension}") == expected


@pytest.mark.parametrize("encoding", ["UTF-16", "UTF-16BE", "UTF-32", "UTF-32BE"])
def test_an_invalid_code_unit_skips_one_row(keyfold, tmp_path, encoding):
    text = "k,n\na,1\nb\ud800,2\nc,3\n"
    write_input(tmp_path, "in.csv", text.encode(encoding, "surrogatepass"))
    records = keyfold.get_records("read", "in.csv", "--encoding", encoding, "--bad-rows", "skip")
    assert_columns(records, {"n": [1, 3]})


def compress_bgzf_block(data):
    deflated = zlib.compress(data, wbits=-15)
    header = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(deflated) + 25)
    return header + deflated + struct.pack("<II", zlib.crc32(data), len(data))


def test_bgzf_requires_its_end_marker(keyfold, tmp_path):
    blocks = [compress_bgzf_block(data) for data in (b"k,n\na,1\n", b"b,2\n", b"")]
    write_input(tmp_path, "in.csv.gz", b"".join(blocks))
    assert_columns(keyfold.get_records("read", "in.csv.gz"), {"n": [1, 2]})
    write_input(tmp_path, "in.csv.gz", b"".join(blocks[:2]))
    assert "in.csv.gz is truncated" in keyfold("read", "in.csv.gz", status=1).stderr


def read_bad_rows(path):
    with path.open(newline="") as file:
        return [tuple(row) for row in csv.reader(file)][1:]


@pytest.mark.parametrize("ranks", [1, 3])
def test_bad_rows_are_saved_once_although_the_action_restarts(keyfold, tmp_path, ranks):
    lines = ["k,n", *(f"k{i},{i}" if i % 50 else f"bad{i},1,2" for i in range(1, 50_000)), "z,0.5"]
    write_input(tmp_path, "a.csv", join_lines(lines))
    write_input(tmp_path, "b.csv.gz", gzip.compress(b'k,n\r\n"x\ny",1\r\ncaf\xe9,2\r\n"a"b,3\r\n'))
    command = "read a.csv b.csv.gz --bad-rows-to bad.csv then reduce 'rows = count()' 's = sum(n)'"
    total = sum(i for i in range(50_000) if i % 50) + 1.5
    assert keyfold.get_records(*shlex.split(command), ranks=ranks) == [{"rows": 49_002, "s": total}]
    too_long = "the row has 3 cells, but the header has 2"
    saved = read_bad_rows(tmp_path / "bad.csv")
    assert saved[:-2] == [("a.csv", str(i + 1), too_long, lines[i]) for i in range(50, 50_000, 50)]
    assert [(file, line, row) for file, line, _, row in saved[-2:]] == [
        ("b.csv.gz", "4", "caf\\xe9,2"),
        ("b.csv.gz", "5", '"a"b,3'),
    ]


def test_bad_rows_replace_only_an_earlier_file_of_bad_rows(keyfold, tmp_path):
    content = "k,n\na,1\nb,x\nc,3\n"
    write_input(tmp_path, "in.csv", content)
    command = "read in.csv --types n=int64 --bad-rows-to"
    assert "another path" in keyfold.run_line(f"{command} in.csv", status=1).stderr
    assert (tmp_path / "in.csv").read_text() == content
    keyfold.run_line(f"--explain {command} bad.csv")
    assert not (tmp_path / "bad.csv").exists()
    keyfold.run_line(f"{command} bad.csv then limit 1")
    cause = "a cell is not of the type that --types gives"
    assert read_bad_rows(tmp_path / "bad.csv") == [("in.csv", "3", cause, "b,x")]
    keyfold.run_line("read in.csv --bad-rows-to bad.csv then count")
    assert read_bad_rows(tmp_path / "bad.csv") == []


@pytest.mark.parametrize("options", [[], ["--bad-rows", "skip"]])
@pytest.mark.parametrize(
    ("content", "line"), [("k,n\na,1\nb,2\\\n", 3), ("k,n\na,1\nb,2\\", 3), ("k,n\\\n", 1)]
)
def test_escape_at_the_end_of_the_file_is_an_error(keyfold, tmp_path, content, line, options):
    write_input(tmp_path, "in.csv", content)
    message = keyfold("read", "in.csv", "--escape", "\\", *options, status=1, timeout=20).stderr
    assert f"in.csv, line {line}: the file ends in the escape character" in message
