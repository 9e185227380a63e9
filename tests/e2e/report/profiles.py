"""Synthetic profiles, whose expected reports can be computed by hand."""

import json

ACTIVITIES = ["reading", "computing", "exchanging", "waiting", "writing"]
COUNTS = ["rows_in", "rows_out", "shuffled_bytes", "spilled_bytes", "peak_memory"]
HOSTILE = "</script><img src=x onerror=alert(1)><!-- \"'&amp; \x1b[2J \x9b2J %s ]]> é"


def make_profile(ranks, *stages, cores=64, **members):
    """A stage is a dictionary of metrics, each one number for all ranks or a list of them."""
    now = [0.0] * ranks
    stored = []
    for number, overrides in enumerate(stages, 1):
        stage = {"name": overrides.get("name", f"step {number}"), "start": now}
        for metric in ACTIVITIES + COUNTS:
            value = overrides.get(metric, 0)
            stage[metric] = value if isinstance(value, list) else [value] * ranks
        now = [sum(stage[part][rank] for part in ["start", *ACTIVITIES]) for rank in range(ranks)]
        stored.append(stage | {"end": now})
    host = {"name": "node1", "cores": 64, "usable_cores": cores, "ranks": list(range(ranks))}
    return {
        "keyfold_profile": 1,
        "command": "keyfold range 9",
        "status": "done",
        "error": "",
        "ranks": ranks,
        "seconds": max(now),
        "memory_budget": 2**30,
        "versions": {"keyfold": "0.1.0", "mpi": "Open MPI v4.1.4", "hdf5": "1.10.8"},
        "hosts": [host],
        "stages": stored,
    } | members


def make_hostile_profile(ranks):
    run = make_profile(ranks, {"name": HOSTILE, "computing": 1}, command=HOSTILE, cores=1)
    run["hosts"][0]["name"] = run["versions"]["mpi"] = HOSTILE
    return run


def make_timed_profile(ranks, seconds, rows=1000, **members):
    return make_profile(ranks, {"computing": seconds, "rows_in": rows // ranks}, **members)


def save_profiles(directory, *profiles):
    """Returns the files' names."""
    names = [f"run{number}.json" for number in range(len(profiles))]
    for name, content in zip(names, profiles):
        (directory / name).write_text(json.dumps(content))
    return names
