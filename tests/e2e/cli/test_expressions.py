"""Expressions against Python itself, on boundary and random values."""

import csv
import datetime
import itertools
import math
import random
import sys
import unicodedata

import pytest

RANDOM = random.Random(1)
SIGNED = [0, 1, -1, 2, -3, 7, 10, 2**31, 2**53, 2**53 + 1, -(2**53) - 1, 2**63 - 1, -(2**63)]
SIGNED += [RANDOM.randrange(-(2**bits), 2**bits) for bits in range(3, 64, 4)]
UNSIGNED = [value for value in SIGNED if value >= 0] + [2**63, 2**64 - 1, 2**64 - 2049]
FLOAT_VALUES = [0.0, -0.0, 0.1, 0.5, -2.5, 2.675, 1e-320, 1e22, 1e300, 2.0**53, 2.0**63, -(2.0**63)]
FLOAT_VALUES += [math.inf, -math.inf, math.nan, 2.0**64, 0.285, 1250.0, 5.0, 50.5]
FLOAT_VALUES += [RANDOM.uniform(-1, 1) * 10**exponent for exponent in range(-6, 18, 2)]
NUMBERS = {"int64": SIGNED, "uint64": UNSIGNED, "float64": FLOAT_VALUES}
TEXTS = ["", " ", "a", "ab", "aaa", "é", "a🙂b", "\u2003é b\t", "fifteen letters", "ΑΣ'Σ Σ"]
TEXTS += ["sixteen letters!", "a long line with é and ab, and ab again, in it", "a" * 40]
TEXTS += ["".join(RANDOM.choices("ab", k=size)) for size in (3, 4, 14, 15, 16, 17, 18, 19, 33, 70)]


def evaluate_in_python(formula, row):
    """None where Python raises an error, or where 64 bits might not hold the result."""
    try:
        value = eval(formula, {"math": math}, row)
    except (ArithmeticError, ValueError, IndexError):
        return None
    return None if isinstance(value, int) and not -(2**63) <= value < 2**63 else value


def assert_matches_python(keyfold, types, values, formulas, should_check=lambda _row, _value: True):
    """`formulas` maps keyfold expressions to Python's, evaluated on rows that Python accepts."""
    rows = [dict(zip(types, row, strict=True)) for row in values]
    expected_rows = [
        [evaluate_in_python(python_formula, row) for python_formula in formulas.values()]
        for row in rows
    ]
    expected_rows = [
        [value if value is not None and should_check(row, value) else None for value in answer]
        for row, answer in zip(rows, expected_rows, strict=True)
    ]
    with (keyfold.directory / "in.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow([*types, *(f"ok{i}" for i in range(len(formulas)))])
        for row, answer in zip(rows, expected_rows, strict=True):
            writer.writerow([*row.values(), *(int(value is not None) for value in answer)])
    declared = ",".join(f"{name}={kind}" for name, kind in types.items())
    steps = [
        f"r{i} = if(ok{i} == 1, {keyfold_formula}, null)"
        for i, keyfold_formula in enumerate(formulas)
    ]
    records = keyfold.get_records("read", "in.csv", "--types", declared, "then", "map", *steps)
    for row, answer, record in zip(rows, expected_rows, records, strict=True):
        for i, keyfold_formula in enumerate(formulas):
            assert repr(record[f"r{i}"]) == repr(answer[i]), f"{keyfold_formula} of {row}"


@pytest.mark.parametrize(("left", "right"), itertools.product(NUMBERS, repeat=2))
def test_operators_match_python(keyfold, left, right):
    formulas = {
        f"a {sign} b": f"a {sign} b"
        for sign in ["+", "-", "*", "/", "//", "%", "==", "!=", "<", "<=", ">", ">="]
    }
    formulas |= {f"a {sign} 1000003": f"a {sign} 1000003" for sign in ("//", "%", "<")}
    formulas["pow(a, b)"] = "math.pow(a, b)"
    may_be_unsigned = "uint64" in (left, right)
    assert_matches_python(
        keyfold,
        {"a": left, "b": right},
        itertools.product(NUMBERS[left], NUMBERS[right]),
        formulas,
        lambda _row, value: not (may_be_unsigned and isinstance(value, int) and value < 0),
    )


def test_division_of_small_integers(keyfold):
    """A batch without a large number or a zero divisor takes the fast path."""
    values = [value for value in SIGNED if 0 < abs(value) < 2**51] + [2**51 - 1, -(2**51)]
    formulas = {f"a {sign} b": f"a {sign} b" for sign in ("/", "//", "%")}
    types = {"a": "int64", "b": "int64"}
    assert_matches_python(keyfold, types, itertools.product([0, *values], values), formulas)


def test_long_in_list(keyfold):
    numbers = RANDOM.sample(range(6000), 3000)
    formulas = {same: same for same in (f"a in {numbers}", f"str(a) in {list(map(str, numbers))}")}
    assert_matches_python(keyfold, {"a": "int64"}, zip(range(0, 6000, 59)), formulas)


def test_float_functions_match_python(keyfold):
    formulas = {f"{name}(x)": f"math.{name}(x)" for name in ["floor", "ceil", "sqrt", "exp", "log"]}
    formulas |= {same: same for same in ("int(x)", "str(x)", "abs(x)", "round(x, n)")}
    digits = [-400, -300, -22, -3, -2, -1, 0, 1, 2, 3, 9, 15, 16, 25, 322, 400]
    assert_matches_python(
        keyfold, {"x": "float64", "n": "int64"}, itertools.product(FLOAT_VALUES, digits), formulas
    )


def test_string_functions_match_python(keyfold):
    formulas = {same: same for same in ("len(s)", "s + t", "s < t", "s == t", "t in s", "s[n]")}
    formulas |= {f"{name}(s)": f"s.{name}()" for name in ("lower", "upper", "strip")}
    formulas |= {
        "starts_with(s, t)": "s.startswith(t)",
        "ends_with(s, t)": "s.endswith(t)",
        "replace(s, t, '<é>')": "s.replace(t, '<é>')",
        "split_part(s, t, n)": "s.split(t)[n]",
        "substr(s, n, 16)": "s[n:][:16]",
    }
    types = {"s": "string", "t": "string", "n": "int64"}
    assert_matches_python(
        keyfold, types, itertools.product(TEXTS, TEXTS, (-20, -1, 0, 1, 2, 15)), formulas
    )


def test_case_mapping_matches_python(keyfold):
    """Only what Unicode 3.2 had, since the two sides may know different versions."""
    letters = [
        (letter,)
        for letter in map(chr, range(sys.maxunicode))
        if letter.lower() != letter.upper()
        and all(unicodedata.ucd_3_2_0.category(c) != "Cn" for c in letter.lower() + letter.upper())
    ]
    formulas = {"lower(s)": "s.lower()", "upper(s)": "s.upper()"}
    assert_matches_python(keyfold, {"s": "string"}, letters, formulas)


@pytest.mark.parametrize("zone", ["EAST-13", "WEST+11"])
def test_epoch_seconds_ignore_the_host_zone(keyfold, zone):
    formula = "id = to_date(str(1709683200 + id * 86399), '%s')"
    records = keyfold.get_records("range", 2, "then", "map", formula, env={"TZ": zone})
    assert records == [{"id": "2024-03-06"}] * 2


def test_week_dates_agree_with_python(keyfold, tmp_path):
    first = datetime.date(1995, 12, 20)
    days = [first + datetime.timedelta(offset) for offset in range(0, 11_000, 3)]
    formats = ["%G-W%V-%u", "%Y %U %a", "%Y %W %w", "%A %Y-%j"]
    lines = [f"{day:{pattern}},{pattern}\n" for day in days for pattern in formats]
    (tmp_path / "in.csv").write_text("text,pattern\n" + "".join(lines))
    records = keyfold.get_records("read", "in.csv", "then", "map", "day = to_date(text, pattern)")
    assert [record["day"] for record in records] == [str(day) for day in days for _ in formats]
