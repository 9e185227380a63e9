"""Each rule of .ci/check_structure.py, on a minimal source tree that violates it."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / ".ci/check_structure.py"


def include(*headers):
    return "".join(f'#include "{header}"\n' for header in headers)


def run_check(root, files):
    for name, text in files.items():
        path = root / "src" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True)


def test_accepts_a_valid_tree(tmp_path):
    files = {
        "base/a.h": "typedef struct kf_a kf_a;\nint kf_get(kf_a *a);\n/* int kf_get() {} */",
        "base/a.c": "struct kf_a { int x; };\nint kf_get(kf_a *a) { return a->x; }",
        "data/b.c": include("base/a.h") + "void f(void) { if (kf_get(0)) { } }",
        "formats/format.h": "",
        "formats/registry.c": include("formats/format.h", "formats/csv/csv.h"),
        "formats/csv/csv.h": include("formats/format.h"),
        "cli/main.c": "#include <keyfold/keyfold.h>\n" + include("cli/parse/token.h"),
        "cli/parse/token.h": "",
    } | {f"io/{index}.c": "" for index in range(20)}
    result = run_check(tmp_path, files)
    assert (result.returncode, result.stdout) == (0, "")


VIOLATIONS = {
    "data is not a layer below base": {"base/a.c": include("data/b.h"), "data/b.h": ""},
    "ops is not a layer below io": {"io/a.c": include("../ops/b.h"), "ops/b.h": ""},
    "cli is not a layer below api": {"api/a.c": include("cli/b.h"), "cli/b.h": ""},
    "cli may include only": {"cli/a.c": include("base/b.h"), "base/b.h": ""},
    "python may include only": {"python/a.c": "#include <api/b.h>", "api/b.h": ""},
    "src/misc is in neither": {"misc/a.c": ""},
    "src/ops/sort/b.c includes ops/join/a.h": {
        "ops/join/a.h": include("ops/sort/c.h"),
        "ops/sort/b.c": include("ops/join/a.h"),
        "ops/sort/c.h": "",
    },
    "src/formats/hdf5/native/a.h includes formats/hdf5/generic/b.h": {
        "formats/hdf5/native/a.h": include("formats/hdf5/generic/b.h"),
        "formats/hdf5/generic/b.h": include("formats/hdf5/native/a.h"),
    },
    "src/expr/bind.c includes expr/functions/math.h": {
        "expr/bind.h": "",
        "expr/bind.c": include("expr/functions/math.h"),
        "expr/functions/math.h": include("expr/bind.h"),
    },
    "src/io has 21 .c files": {f"io/{index}.c": "" for index in range(21)},
    "kf_row has 2 definitions": {
        "io/a.h": "typedef struct { int x; } kf_row;",
        "ops/b.c": "struct kf_row { long y; };",
    },
    "kf_visit has 2 definitions": {
        "io/a.h": "typedef int (*kf_visit)(int row);",
        "ops/b.c": "typedef void kf_visit(void);",
    },
    "kf_get has 2 definitions": {
        "io/a.h": "static inline int kf_get(void) { return 1; }",
        "ops/b.c": "int\nkf_get(int (*callback)(int))\n{ return callback(2); }",
    },
}


@pytest.mark.parametrize("message", VIOLATIONS)
def test_reports_the_violation(tmp_path, message):
    result = run_check(tmp_path, VIOLATIONS[message])
    assert result.returncode == 1
    [line] = result.stdout.splitlines()
    assert message in line
