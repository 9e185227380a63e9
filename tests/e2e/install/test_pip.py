"""`pip install` of the checkout, for the interpreter that runs the tests."""

import os
import subprocess
import sys

import pytest
from conftest import ROOT

pytestmark = pytest.mark.install


def run_program(*arguments, **options):
    result = subprocess.run(arguments, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_pip_installs_the_package_and_keyfold_submit(tmp_path):
    pytest.importorskip("scikit_build_core")
    target = tmp_path / "site-packages"
    options = ["--no-build-isolation", "--no-deps", "--no-index", "--target", target]
    # An unoptimized build is the fastest.
    build_environment = os.environ | {"SKBUILD_CMAKE_BUILD_TYPE": "None"}
    run_program(sys.executable, "-m", "pip", "install", *options, ROOT, env=build_environment)

    (tmp_path / "job.py").write_text(
        "import pyspark\nprint(pyspark.SparkContext().parallelize([1, 2]).sum())\n"
    )
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(target)}}
    assert run_program(target / "bin/keyfold-submit", "job.py", **options) == "3\n"
    has_parquet = any(target.glob("keyfold/libkeyfold_parquet*"))
    path = "ids.parquet" if has_parquet else "ids.h5"
    source = f"import keyfold as k; k.range(3).write({path!r}); print(k.read({path!r}).count())"
    assert run_program(sys.executable, "-c", source, **options) == "3\n"
