"""Inputs that change during or between jobs, checkpoints, and the modes of replaced outputs."""

import os
import shutil
import stat

import h5py
import numpy as np
import pytest
from conftest import make_shim_environment

CHANGED = "changed while the job was reading it"


def write_rows(path, row_count, value=1):
    if path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file["x"] = np.full(row_count, value)
    else:
        path.write_text("x\n" + f"{value}\n" * row_count)


def run_with_change(keyfold, arguments, change):
    """Calls `change` after the job has opened its inputs, while its first action is blocked."""
    with keyfold.start("range", 200_000, "then", "print", "then", *arguments) as process:
        process.stdout.readline()
        change()
        stdout, stderr = process.communicate(timeout=60)
    return process.returncode, stdout, stderr


def replace_file(path):
    write_rows(path.with_stem("new"), 100_000)
    path.with_stem("new").replace(path)


def append_rows(path):
    with path.open("a") as file:
        file.write("1\n" * 60_000)


def rewrite_keeping_mtime(path):
    before = path.stat()
    write_rows(path, 40_000, value=2)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("in.csv", replace_file),
        ("in.csv", append_rows),
        ("in.csv", rewrite_keeping_mtime),
        ("in.h5", replace_file),
        ("in.h5", rewrite_keeping_mtime),
    ],
)
def test_an_input_that_changes_between_actions_fails_the_job(keyfold, tmp_path, name, change):
    write_rows(tmp_path / name, 40_000)
    arguments = ["read", name, "then", "write", "out.csv"]
    status, _, stderr = run_with_change(keyfold, arguments, lambda: change(tmp_path / name))
    assert (status, stderr.count(f"{name} {CHANGED}")) == (1, 1)
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("storage", ["virtual", "external", "link"])
def test_a_changed_file_that_hdf5_refers_to_fails_the_job(keyfold, tmp_path, storage):
    data = tmp_path / ("data.bin" if storage == "external" else "data.h5")

    def write_data(value):
        if storage == "external":
            np.full(100, value).tofile(data)
        else:
            write_rows(data, 100, value)

    write_data(1)
    with h5py.File(tmp_path / "in.h5", "w") as file:
        if storage == "virtual":
            layout = h5py.VirtualLayout((100,), "i8")
            layout[:] = h5py.VirtualSource(data.name, "x", (100,))
            file.create_virtual_dataset("x", layout)
        elif storage == "external":
            file.create_dataset("x", (100,), "i8", external=[(str(data), 0, 800)])
        else:
            file["x"] = h5py.ExternalLink(data.name, "x")
    arguments = ["read", "in.h5", "then", "reduce", "total = sum(x)"]
    assert keyfold(*arguments).stdout == "total\n100\n"
    status, _, stderr = run_with_change(keyfold, arguments, lambda: write_data(2))
    assert (status, stderr.count(f"{data.name} {CHANGED}")) == (1, 1)


@pytest.mark.parametrize("name", ["in.h5", "in/"])
def test_a_replaced_keyfold_output_fails_the_job(keyfold, name):
    keyfold.run_line(f"range 5 then write {name}")
    status, _, stderr = run_with_change(
        keyfold,
        ["read", name, "then", "count"],
        lambda: keyfold.run_line(f"range 9 then write {name} --overwrite"),
    )
    assert (status, stderr.count(CHANGED)) == (1, 1)


@pytest.mark.parametrize(("read_count", "ranks"), [(1, 1), (4, 1), (12, 1), (12, 3)])
def test_an_input_that_is_replaced_while_open_fails_the_job(keyfold, tmp_path, read_count, ranks):
    write_rows(tmp_path / "in.csv", 3_000_000)
    write_rows(tmp_path / "new.csv", 4_000_000)
    env = make_shim_environment(INPUT="in.csv", REPLACEMENT="new.csv", READ_COUNT=read_count)
    result = keyfold.run_line("read in.csv then count", env=env, ranks=ranks, status=1)
    assert (result.stdout, result.stderr.count(CHANGED)) == ("", 1)
    assert keyfold.run_line("read in.csv then count").stdout == "4000000\n"


def test_a_stale_attribute_cache_does_not_shorten_an_input(keyfold, tmp_path):
    write_rows(tmp_path / "in.csv", 100_000)
    env = make_shim_environment(CACHED_SIZE=80_002)
    assert keyfold.run_line("read in.csv then count", env=env).stdout == "100000\n"


def test_braces_include_a_file_that_an_earlier_step_writes(keyfold, tmp_path):
    (tmp_path / "x1.csv").write_text("id\n7\n")
    result = keyfold.run_line("range 2 then write x2.csv then read 'x{1,2}.csv'")
    assert result.stdout == "id\n7\n0\n1\n"


@pytest.mark.parametrize("name", ["c.txt", "c.csv", "c.csv.gz", "c.h5.gz", "c"])
def test_a_checkpoint_must_be_hdf5(keyfold, tmp_path, name):
    stderr = keyfold("range", 2, "then", "checkpoint", name, status=2).stderr
    assert f"checkpoint {name}: a checkpoint is HDF5; end its name in .h5, or in /" in stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["c.txt.h5", "c.txt/", "c[1].h5", "@c.h5"])
def test_a_checkpoint_keeps_bytes(keyfold, tmp_path, name):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["b"] = np.array([b"\xff\x01a"])
    source = ["read", "in.h5", "--types", "b=bytes"]
    assert keyfold.get_records(*source, "then", "checkpoint", name) == keyfold.get_records(*source)
    assert "continuing from" in keyfold(*source, "then", "checkpoint", name).stderr


@pytest.mark.parametrize("settings", [{}, {"WHOLE_SECONDS": 1}])
def test_checkpoint_detects_a_change_that_preserves_size_and_mtime(keyfold, tmp_path, settings):
    path = tmp_path / "in.csv"
    line = "read in.csv then reduce 'total = sum(x)' then checkpoint c.h5"
    env = make_shim_environment(**settings)
    for value in (1, 2, 3):  # Three short runs would otherwise include two in one second.
        write_rows(path, 10, value)
        os.utime(path, (1e9, 1e9))
        assert keyfold.run_line(line, env=env).stdout == f"total\n{10 * value}\n"
    assert "continuing from checkpoint" in keyfold.run_line(line, env=env).stderr


def test_the_checkpoint_tag_has_the_library_version(keyfold, tmp_path):
    version = keyfold("--version").stdout.split()[1]
    keyfold.run_line("range 3 then checkpoint c/")
    assert f'"checkpoint {version} ' in (tmp_path / "c/keyfold.json").read_text()


@pytest.mark.parametrize("name", ["c.h5", "c/"])
def test_only_write_gets_the_overwrite_hint(keyfold, tmp_path, name):
    keyfold.run_line(f"range 1 then write {name}")
    stderr = keyfold.run_line(f"range 2 then write {name}", status=1).stderr
    assert "--overwrite replaces it" in stderr
    assert keyfold.run_line(f"range 2 then write {name} --overwrite then count").stdout == "2\n"

    line = f"range 3 then checkpoint {name} then count"
    stderr = keyfold.run_line(line, status=1).stderr
    assert stderr.endswith("is not a checkpoint; remove it, or choose another path\n")
    (shutil.rmtree if name.endswith("/") else os.remove)(tmp_path / name)
    assert keyfold.run_line(line).stdout == "3\n"


def test_a_program_gets_no_overwrite_option_hint(job, tmp_path):
    (tmp_path / "edges.txt").write_text("1 2\n2 1\n")
    (tmp_path / "out.csv").touch()
    line = "edges.txt out.csv --iterations 1"
    stderr = job("pagerank").run_line(line, status=1).stderr
    assert stderr == "keyfold: out.csv already exists; remove it, or choose another path\n"
    (tmp_path / "out.csv").unlink()
    job("pagerank").run_line(line)
    assert (tmp_path / "out.csv").read_text() == "vertex,rank\n1,0.5\n2,0.5\n"


def test_compression_hint_works(keyfold):
    assert "--compress" in keyfold.run_line("range 3 then write a.h5.gz", status=2).stderr
    assert ".gz or .zst" in keyfold.run_line("range 3 then write a.csv --compress", status=2).stderr
    for path, options in (("a.h5", "--compress"), ("a.csv.gz", ""), ("a.csv.zst", "")):
        result = keyfold.run_line(f"range 3 then write {path} {options} then read {path}")
        assert result.stdout == "id\n0\n1\n2\n"


@pytest.mark.parametrize(
    ("name", "mode", "ranks"),
    [("a.csv", 0o444, 1), ("a.h5", 0o400, 3), ("a/", 0o600, 3), ("a/", 0o444, 1)],
)
def test_overwrite_keeps_modes(keyfold, tmp_path, name, mode, ranks):
    def list_files():
        return [path for path in tmp_path.rglob("*") if path.is_file()]

    keyfold.run_line(f"range 9 then write {name}")
    for path in list_files():
        path.chmod(mode)
    line = f"range 20 then write {name} --overwrite then read {name} then count"
    assert keyfold.run_line(line, ranks=ranks).stdout == "20\n"
    assert {stat.S_IMODE(path.stat().st_mode) for path in list_files()} == {mode}
