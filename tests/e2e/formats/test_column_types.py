"""How CSV columns get their types, and that each error's hint leads to the correct result."""

import shlex

import pytest

ROW_COUNT = 60_000  # Past the sample, so that types are inferred.
MAXIMUM = "then reduce 'm = max(v)'"
STRAY_WORD = "k,v\na,9.5\na,120\nb,about 12\nb,30\n"


def make_column(*cells, delimiter=","):
    return "".join(f"{key}{delimiter}{cell}\n" for key, cell in [("k", "v"), *zip("a" * 99, cells)])


def read_records(keyfold, line, **options):
    return keyfold.get_records("read", "in.csv", *shlex.split(line), **options)


def read_error(keyfold, line, **options):
    return keyfold("read", "in.csv", *shlex.split(line), status=1, **options).stderr


def test_placeholders_are_null_among_numbers_and_text_otherwise(keyfold, tmp_path):
    cells = ["#N/A", "#DIV/0!", "#VALUE!", "n/a", "None", "null", "-", ".", "?", "\u2014", "<NA>"]
    rows = "".join(f"{cell},{cell},{cell}\n" for cell in cells)
    (tmp_path / "in.csv").write_text(f"n,word,alone\n7,x,-\n{rows}")
    expected = [{"n": None, "word": cell, "alone": cell} for cell in cells]
    assert read_records(keyfold, "")[1:] == expected
    assert read_records(keyfold, "--types n=int8")[1:] == expected


def test_numbers_after_a_sample_of_placeholders(keyfold, tmp_path):
    (tmp_path / "in.csv").write_text("k,v\n" + "key,-\n" * ROW_COUNT + "key,9.5\nkey,120\n")
    assert read_records(keyfold, MAXIMUM, ranks=2) == [{"m": 120.0}]


def test_fortran_exponents_are_numbers_and_lookalikes_are_not(keyfold, tmp_path):
    numbers = {"0.12D+04": 1200.0, "-.5d0": -0.5, "1D-02": 0.01, "0.12+104": 0.12e104}
    (tmp_path / "in.csv").write_text(make_column(*numbers))
    assert [record["v"] for record in read_records(keyfold, "")] == list(numbers.values())
    words = ["12d4", "1.5-100", "2024-101", "10.25-100", "0.12+004", "1.5D"]
    names = [f"w{i}" for i in range(len(words))]
    (tmp_path / "in.csv").write_text(f"{','.join(names)}\n{','.join(words)}\n")
    assert read_records(keyfold, "") == [dict(zip(names, words))]


def test_written_strings_read_back_as_strings(keyfold, tmp_path):
    cells = ["0.12D+04", "0.12+104", "-", "#N/A", "9", "120"]
    (tmp_path / "in.csv").write_text(make_column(*cells))
    keyfold.run_line("read in.csv --types v=string then write out.csv")
    records = keyfold.get_records("read", "out.csv", "then", "sort-by", "v")
    assert [record["v"] for record in records] == sorted(cells)


@pytest.mark.parametrize("header", ["k,v\n", '\ufeff"k","v"\r\n'])
@pytest.mark.parametrize(("row_count", "ranks"), [(2, 1), (ROW_COUNT, 3)])
def test_repeated_headers_are_skipped(keyfold, tmp_path, header, row_count, ranks):
    part = header + "".join(f"k,{i + 9}\n" for i in range(row_count))
    (tmp_path / "in.csv").write_text(part * 2 + header)
    assert read_records(keyfold, f"{MAXIMUM} 'n = count()'", ranks=ranks) == [
        {"m": row_count + 8, "n": 2 * row_count}
    ]
    counted = keyfold.run_line("read in.csv --columns k then count")
    assert counted.stdout == f"{2 * row_count}\n"
    assert "skipped 2 repeated headers" in counted.stderr


def test_repeated_header_in_string_columns_is_data(keyfold, tmp_path):
    (tmp_path / "in.csv").write_text("from,to\nhere,there\nfrom,to\n")
    assert keyfold.run_line("read in.csv then count").stdout == "2\n"


@pytest.mark.parametrize(
    "steps",
    [
        "reduce-by-key max",
        "reduce 'min_by(k, v)'",
        "reduce 'sum(v)'",
        "sort-by v",
        "take-ordered 1 v:desc",
        "filter 'v < \"5\"' then limit 1",
        "filter 'v > 5'",
        "map 'w = v * 2'",
        "map 'w = v + v'",
        "map 'w = greatest(v, \"1\")'",
        "map 'w = coalesce(v, \"0\")' then sort-by w",
        "rename v=w then select w,k then key-by k then sort-by w",
        "reduce-by-key 'w = first(v)' then sort-by w",
        "group-by-key then explode then sort-by v",
        "group-by-key then map 'w = v[0]' then sort-by w",
        "select k then join in.csv then sort-by v",
        "map 'v = k' then union in.csv then sort-by v",
        "map 'v = 1' then union in.csv",
    ],
)
def test_non_numeric_cell_is_reported_by_steps_that_order_or_compute(keyfold, tmp_path, steps):
    (tmp_path / "in.csv").write_text(STRAY_WORD)
    assert '"about 12" (in.csv, line 4)' in read_error(keyfold, f"then {steps}")


def test_non_numeric_cell_is_text_as_a_key_and_for_printing(keyfold, tmp_path):
    (tmp_path / "in.csv").write_text(STRAY_WORD)
    steps = "then filter 'v != \"30\"' then key-by v then reduce-by-key count then sort-by-key"
    assert [record["v"] for record in read_records(keyfold, steps)] == ["120", "9.5", "about 12"]


@pytest.mark.parametrize("ranks", [1, 3])
def test_numeric_majority_is_computed_over_the_entire_input(keyfold, tmp_path, ranks):
    numbers, words = "key,12\n" * ROW_COUNT, "key,word\n" * ROW_COUNT
    (tmp_path / "in.csv").write_text(f"k,v\n{numbers}key,1\nkey,first\n{words}key,2\n")
    assert f'"first" (in.csv, line {ROW_COUNT + 3})' in read_error(keyfold, MAXIMUM, ranks=ranks)
    (tmp_path / "in.csv").write_text(f"k,v\n{words}{numbers}key,1\n")
    assert '"word" (in.csv, line 2)' in read_error(keyfold, "then reduce 'sum(v)'", ranks=ranks)
    (tmp_path / "in.csv").write_text(f"k,v\n{numbers}{words}")
    assert read_records(keyfold, MAXIMUM, ranks=ranks) == [{"m": "word"}]


@pytest.mark.parametrize(
    ("cells", "maximum"),
    [
        (["00501", "10001", "02134"], "10001"),
        (["2024-01-05", "2023-12-31"], "2024-01-05"),
        (["ash", "7", "elm"], "elm"),
    ],
)
def test_other_text_is_ordered(keyfold, tmp_path, cells, maximum):
    (tmp_path / "in.csv").write_text(make_column(*cells))
    assert read_records(keyfold, MAXIMUM) == [{"m": maximum}]


SKIP_ROWS = "--types v=float64 --bad-rows skip"
KEY_COUNT = "then reduce-by-key count then reduce 'm = count()'"
STEPS = "k,v\n123.1,4\n123.9,2\n123.10,8\n"

# The input, the steps, and the expected value after following each hint of the error.
HINT_CASES = {
    "stray word": (
        STRAY_WORD,
        MAXIMUM,
        {"--null 'about 12'": 120, SKIP_ROWS: 120, "--types v=string": "about 12"},
    ),
    "quoted word": (make_column("9", '"a, b"', "120"), MAXIMUM, {SKIP_ROWS: 120}),
    "units row": ("k;v\n;[K]\na;99.5\na;280.1\n", MAXIMUM, {SKIP_ROWS: 280.1}),
    "name with spaces": (
        "k,net mass\na,9\na,x\na,120\n",
        "then reduce 'm = max(`net mass`)'",
        {"--types '`net mass`=float64' --bad-rows skip": 120},
    ),
    "commas": (make_column("950.00", '"12,400.50"'), MAXIMUM, {"--thousands ','": 12400.5}),
    "all quoted": (make_column('"9,500"', '"1,20,400"'), MAXIMUM, {"--thousands ','": 120400}),
    "points": (
        make_column("9,5", "2.400,25", delimiter=";"),
        MAXIMUM,
        {"--thousands '.'": 2400.25},
    ),
    "spaces": (make_column("950", "12\u202f400", "1 000"), MAXIMUM, {"--thousands ' '": 12400}),
    "apostrophes": (make_column("950", "12'400.5"), MAXIMUM, {r"--thousands ''\'''": 12400.5}),
    "decimal comma": (make_column('"9,5"', '"120,25"'), MAXIMUM, {"--decimal ','": 120.25}),
    "either comma": (
        make_column("950", "12,400", delimiter="\t"),
        MAXIMUM,
        {"--thousands ','": 12400, "--decimal ','": 950},
    ),
    "either point": (
        make_column("950", "12.400", delimiter=";"),
        MAXIMUM,
        {"--thousands '.'": 12400, "--decimal '.'": 950},
    ),
    "leading zeros": (
        make_column("007", "9", "120"),
        MAXIMUM,
        {"--types v=int64": 120, "--types v=string": "9"},
    ),
    "trailing zeros": (STEPS, KEY_COUNT, {"--types k=string": 3, "--types k=float64": 2}),
    "bools": (
        make_column("True", "False", "True"),
        "then filter 'v == true' then reduce 'm = count()'",
        {"--types v=bool": 2},
    ),
}


@pytest.mark.parametrize(("text", "steps", "results"), HINT_CASES.values(), ids=HINT_CASES)
def test_following_the_hint_gives_the_expected_value(keyfold, tmp_path, text, steps, results):
    (tmp_path / "in.csv").write_text(text)
    error = read_error(keyfold, steps)
    for options, expected in results.items():
        assert options in error
        assert read_records(keyfold, f"{options} {steps}") == [{"m": expected}]


@pytest.mark.parametrize("template", ["${}", "{}%", "{} kg", "{} \u20ac"])
def test_decorated_numbers_are_not_ordered_as_text(keyfold, tmp_path, template):
    (tmp_path / "in.csv").write_text(make_column(template.format(9.5), template.format(120)))
    assert "replace() and float()" in read_error(keyfold, MAXIMUM)
    steps = f'then map \'v = float(replace(v, "{template.format("")}", ""))\' {MAXIMUM}'
    assert read_records(keyfold, steps) == [{"m": 120}]


def test_a_point_beside_decimal_commas_names_thousands(keyfold, tmp_path):
    (tmp_path / "in.csv").write_text(make_column("2,5", "1.234", delimiter=";"))
    assert "--thousands" in read_error(keyfold, MAXIMUM)
    assert read_records(keyfold, f"--thousands . {MAXIMUM}") == [{"m": 1234}]


def test_a_late_point_in_an_unused_field_is_the_decimal_mark(keyfold, tmp_path):
    (tmp_path / "in.csv").write_text("k;v;w\n" + "a;1.250;1\n" * ROW_COUNT + "a;2.500;0.5\n")
    assert read_records(keyfold, MAXIMUM, ranks=2) == [{"m": 2.5}]


@pytest.mark.parametrize("keys", [["1.50", "2.25", "3"], ["1.0", "1.25", "2.5"]])
def test_consistent_fractions_are_keys(keyfold, tmp_path, keys):
    (tmp_path / "in.csv").write_text("k,v\n" + "".join(f"{key},1\n" for key in keys))
    assert read_records(keyfold, KEY_COUNT) == [{"m": 3}]


@pytest.mark.parametrize("steps", ["group-by-key", "distinct", "join in.csv"])
def test_trailing_zeros_are_named_by_steps_that_match_keys(keyfold, tmp_path, steps):
    (tmp_path / "in.csv").write_text(STEPS)
    assert "123.10 (in.csv, line 4)" in read_error(keyfold, f"then {steps}")
