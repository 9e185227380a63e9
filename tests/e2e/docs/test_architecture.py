"""The files and excerpts in docs/architecture.md exist in the source."""

import re

import pytest
from conftest import ROOT

PAGE = (ROOT / "docs" / "architecture.md").read_text()
EXCERPTS = re.findall(r"^```c (\S+)\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(("path", "excerpt"), EXCERPTS, ids=[path for path, _ in EXCERPTS])
def test_excerpt_is_in_its_file(path, excerpt):
    remainder = (ROOT / path).read_text()
    for fragment in re.split(r"^ *\.\.\.\n", excerpt, flags=re.MULTILINE):
        assert fragment in remainder
        remainder = remainder.partition(fragment)[2]


def test_named_files_exist():
    paths = re.findall(r"`(\w+/[\w/]+\.[ch])`", PAGE)
    assert paths
    assert [path for path in paths if not (ROOT / "src" / path).exists()] == []


def test_every_source_directory_is_described():
    described = set(re.findall(r"^\| `(\w+)` \|", PAGE, re.MULTILINE))
    assert described == {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}
