"""Parallel file systems and Slurm, simulated from their documented behaviour."""

import fcntl
import json
import os
import pty
import termios

import pytest
from conftest import BUILD, ROOT, make_shim_environment


@pytest.mark.parametrize(("name", "ranks"), [("out.h5", 3), ("out.csv", 1), ("out/", 1)])
def test_stripe_hints_work_on_lustre(keyfold, name, ranks):
    assert (
        "striping_factor=8"
        in keyfold.run_line(f"range 5 then write {name} --hints 8", status=2).stderr
    )
    line = f"range 5 then write {name} --hints striping_factor=8 then read {name} then count"
    assert keyfold.run_line(line, env=make_shim_environment(LUSTRE=1), ranks=ranks).stdout == "5\n"


@pytest.mark.parametrize(("component", "ranks"), [("^ompio", 3), ("ompio", 1)])
def test_an_output_path_may_contain_colons(keyfold, tmp_path, component, ranks):
    (tmp_path / "12:30").mkdir()
    line = "range 3 then write 12:30/a:b.csv --hints cb_nodes=1"
    keyfold.run_line(line, env={"OMPI_MCA_io": component}, ranks=ranks)
    assert (tmp_path / "12:30/a:b.csv").read_text() == "id\n0\n1\n2\n"


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, "70"),
        ({"SLURM_ARRAY_JOB_ID": 70, "SLURM_ARRAY_TASK_ID": 3}, "70_3"),
        ({"SLURM_ARRAY_JOB_ID": 68, "SLURM_ARRAY_TASK_ID": 0}, "68_0"),
    ],
)
def test_an_array_task_requeues_only_itself(job, tmp_path, variables, expected):
    stubs = {"srun": 'kill -USR1 "$PPID"; exit 75', "scontrol": 'echo "$@"'}
    for name, body in stubs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\ntrap '' USR1\n{body}\n")
        (tmp_path / name).chmod(0o755)
    env = variables | {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "SLURM_JOB_ID": 70,
        "KEYFOLD": BUILD / "keyfold",
        "KEYFOLD_LAUNCHER": "srun",
    }
    result = job(ROOT / "slurm/keyfold.sbatch")("range", 1, env=env, status=75)
    assert result.stdout == f"requeue {expected}\n"


def test_only_the_task_with_the_terminal_is_interactive(keyfold):
    env = {"SLURM_STEP_NUM_TASKS": 8, "SLURM_PTY_PORT": 4000, "SLURM_PROCID": 0}
    line = "range 3 then count"
    nested = keyfold.run_line(line, env=env, start_new_session=True, status=2)
    assert "8 copies were started" in nested.stderr

    controller, terminal = pty.openpty()
    with open(controller), open(terminal):
        interactive = keyfold.run_line(
            line,
            env=env,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(terminal, termios.TIOCSCTTY, 0),
        )
    assert interactive.stdout == "3\n"


def test_separate_copies_share_the_memory_of_their_node(keyfold, tmp_path):
    env = {
        "KEYFOLD_ALONE": 1,
        "SLURM_MEM_PER_NODE": 1024,
        "SLURM_STEP_NUM_TASKS": 7,
        "SLURM_STEP_TASKS_PER_NODE": "4,3",
        "SLURM_NODEID": 0,
    }
    keyfold.run_line("--profile p.json range 3 then count", env=env)
    profile = json.loads((tmp_path / "p.json").read_text())
    assert profile["memory_budget"] == (1024 // 4 * 3 // 4 - 64) << 20
