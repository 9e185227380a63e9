"""How `union`, `intersection` and `subtract` pair their fields."""

import pytest

KEYED = "read a.csv --key dst then"


@pytest.fixture(autouse=True)
def edge_files(tmp_path):
    (tmp_path / "a.csv").write_text("src,dst\n1,2\n3,4\n")
    (tmp_path / "b.csv").write_text("src,dst\n1,2\n4,3\n")


def get_edges(keyfold, line):
    return sorted((record["src"], record["dst"]) for record in keyfold.get_records(*line.split()))


@pytest.mark.parametrize(
    ("step", "by_name", "by_position"),
    [
        ("union", [(1, 2), (1, 2), (3, 4), (4, 3)], [(1, 2), (2, 1), (3, 4), (3, 4)]),
        ("intersection", [(1, 2)], [(3, 4)]),
        ("subtract", [(3, 4)], [(1, 2)]),
    ],
)
def test_reordered_names_require_by(keyfold, step, by_name, by_position):
    line = f"{KEYED} {step} b.csv"
    error = keyfold.run_line(line, status=2).stderr
    assert '"dst" would pair with "src"; give --by name, or --by position' in error
    assert get_edges(keyfold, f"{line} --by name") == by_name
    assert get_edges(keyfold, f"{line} --by position") == by_position


@pytest.mark.parametrize(
    "line",
    [
        "read a.csv then swap then filter src>0 then union a.csv",
        "read a.csv then swap then as s then read a.csv then union s",
    ],
)
def test_swap_needs_no_by(keyfold, line):
    assert get_edges(keyfold, line) == [(1, 2), (2, 1), (3, 4), (4, 3)]


def test_swap_does_not_cover_a_different_order(keyfold, tmp_path):
    (tmp_path / "c.csv").write_text("src,dst,weight\n1,2,3\n")
    assert keyfold.run_line("read c.csv then swap then union c.csv then count").stdout == "2\n"
    error = keyfold.run_line("read c.csv --key dst then swap then union c.csv", status=2).stderr
    assert "--by name" in error


def test_by_name_prunes_and_converts_the_paired_field(keyfold, tmp_path):
    (tmp_path / "c.csv").write_text("name,size,count\nash,1,10\n")
    (tmp_path / "d.csv").write_text("size,count,name\n2.5,20,elm\n")
    line = "read c.csv then union d.csv --by name then select size"
    assert keyfold.get_records(*line.split(), ranks=3) == [{"size": 1.0}, {"size": 2.5}]


def test_by_name_reports_an_unmatched_field(keyfold):
    error = keyfold.run_line("read a.csv then rename dst=to then union b.csv --by name", status=2)
    assert 'only the right side has "dst"' in error.stderr
