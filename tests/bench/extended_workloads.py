"""The jobs beyond the headline: other keys, operators and files, db-benchmark, graphs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from feature_workloads import FEATURES
from sql_engines import DuckDB
from workloads import (
    HEADLINE,
    Workload,
    make_group_workload,
    make_join_workload,
    make_reduce_sum_workload,
    make_sort_workload,
)

ROUNDS = 20
DAMPING = 0.85


def make_join_kind_workload(how: str) -> Workload:
    return Workload(
        ("dense", "overlapping"),
        f"read {{0}} then join {{1}} --how {how}",
        f"select * from a {how} join b using (k)",
        lambda pl, a, b: a.join(b, on="k", how=how, coalesce=True),
    )


def make_sum_all_workload(name: str, fields: int) -> Workload:
    sums = (f"sum(f{i}){'::bigint' if i % 2 else ''} f{i}" for i in range(1, fields))
    return Workload(
        (name,),
        "read {0} then reduce-by-key sum",
        f"select k, {', '.join(sums)} from a group by k",
        lambda pl, a: a.group_by("k").sum(),
    )


def make_distinct_workload(name: str) -> Workload:
    return Workload(
        (name,),
        "read {0} then map 'v = v % 4' then distinct",
        "select distinct k, v % 4 v from a",
        lambda pl, a: a.with_columns(pl.col("v") % 4).unique(),
    )


def make_median_workload(name: str) -> Workload:
    return Workload(
        (name,),
        "read {0} then reduce-by-key 'v = median(v)'",
        "select k, median(v) v from a group by k",
        lambda pl, a: a.group_by("k").agg(pl.median("v")),
    )


def make_count_distinct_workload(name: str, values: int = 16) -> Workload:
    return Workload(
        (name,),
        f"read {{0}} then map 'v = v % {values}' then reduce-by-key 'n = count_distinct(v)'",
        f"select k, count(distinct v % {values}) n from a group by k",
        lambda pl, a: a.group_by("k").agg(n=(pl.col("v") % values).n_unique()),
    )


KEY_KINDS = "one hundred sparse dense unique float nullable long presorted reversed shifted"
KEYS = {
    **{f"reduce-{kind}": make_reduce_sum_workload(kind) for kind in KEY_KINDS.split()},
    "reduce-composite": make_reduce_sum_workload("composite", ("k", "j")),
    **{
        f"sort-{kind}": make_sort_workload(kind)
        for kind in KEY_KINDS.split()
        if kind not in ("sparse", "dense")
    },
    "sort-composite": make_sort_workload("composite", ("k", "j")),
    "sort-labels": make_sort_workload("labels"),
    "group-hundred": make_group_workload("hundred"),
    "median-hundred": make_median_workload("hundred"),
    "count-distinct-hundred": make_count_distinct_workload("hundred", 10**6),
    "join-dense": make_join_workload("dense", "overlapping"),
    "join-shifted": make_join_workload("shifted", "shifted-half"),
}

OPERATORS = {
    "wide-reduce": make_sum_all_workload("wide", 20),
    "wide-sort": make_sort_workload("wide"),
    "wide-join": make_join_workload("wide", "overlapping"),
    **{f"join-{how}": make_join_kind_workload(how) for how in ("left", "full", "semi", "anti")},
    "join-many": make_join_workload("repeated", "repeated-too"),
    "cogroup": Workload(
        ("dense", "repeated-too"),
        "read {0} then cogroup {1}",
        "select k, coalesce(v, []) v, coalesce(w, []) w"
        " from (select k, list(v) v from a group by k)"
        " full join (select k, list(w) w from b group by k) using (k)",
        lambda pl, a, b: (
            a.group_by("k")
            .agg("v")
            .join(b.group_by("k").agg("w"), on="k", how="full", coalesce=True)
            .with_columns(pl.col("v", "w").fill_null([]))
        ),
    ),
    "distinct": make_distinct_workload("dense"),
    "take-ordered": Workload(
        ("unique",),
        "read {0} then take-ordered 1000 v:desc,k",
        "select * from a order by v desc, k limit 1000",
        lambda pl, a: a.sort("v", "k", descending=[True, False]).head(1000),
    ),
    "median": make_median_workload("dense"),
    "count-distinct": make_count_distinct_workload("dense"),
    "filter": Workload(
        ("dense",),
        "read {0} then filter 'v % 10 < 3 and k > 100'",
        "select * from a where v % 10 < 3 and k > 100",
        lambda pl, a: a.filter(pl.col("v") % 10 < 3, pl.col("k") > 100),
    ),
    "map": Workload(
        ("dense",),
        "read {0} then map 'w = sqrt(v) * 2 + k' 'v = if(v > 5000, v // 7, 0)'",
        "select k, if(v > 5000, v // 7, 0) v, sqrt(a.v) * 2 + k w from a",
        lambda pl, a: a.with_columns(
            w=pl.col("v").sqrt() * 2 + pl.col("k"),
            v=pl.when(pl.col("v") > 5000).then(pl.col("v") // 7).otherwise(0),
        ),
    ),
    "map-strings": Workload(
        ("long",),
        """read {0} then filter 'contains(k, "ab")' then map 'k = upper(split_part(k, "/", 1))'""",
        "select upper(split_part(k, '/', 2)) k, v from a where contains(a.k, 'ab')",
        lambda pl, a: a.filter(pl.col("k").str.contains("ab", literal=True)).with_columns(
            pl.col("k").str.split("/").list.get(1).str.to_uppercase()
        ),
    ),
}


def make_group_question(keys: str, steps: str, sql: str, polars: Callable[[Any], Any]) -> Workload:
    return Workload(
        ("grouping",),
        f"read {{0}} --key {keys} then reduce-by-key {steps}",
        f"select {keys}, {sql} from a group by {keys}",
        lambda pl, a: a.group_by(keys.split(",")).agg(polars(pl)),
        tolerance=1e-9,
    )


def make_join_question(other: str, key: str, others: str, how: str = "inner") -> Workload:
    renamed = "".join(f"b.{name} {name}_right, " for name in others.split())
    return Workload(
        ("left", other),
        f"read {{1}} --key {key} then as b then read {{0}} --key {key} then join b --how {how}",
        f"select a.*, {renamed}v2 from a {how} join b using ({key})",
        lambda pl, a, b: a.join(b, on=key, how=how),
    )


QUESTIONS = {
    "group-1": make_group_question(
        "id1", "'v1 = sum(v1)'", "sum(v1)::bigint v1", lambda pl: pl.sum("v1")
    ),
    "group-2": make_group_question(
        "id1,id2", "'v1 = sum(v1)'", "sum(v1)::bigint v1", lambda pl: pl.sum("v1")
    ),
    "group-3": make_group_question(
        "id3",
        "'v1 = sum(v1)' 'v3 = mean(v3)'",
        "sum(v1)::bigint v1, avg(v3) v3",
        lambda pl: [pl.sum("v1"), pl.mean("v3")],
    ),
    "group-4": make_group_question(
        "id4",
        "'v1 = mean(v1)' 'v2 = mean(v2)' 'v3 = mean(v3)'",
        "avg(v1) v1, avg(v2) v2, avg(v3) v3",
        lambda pl: pl.mean("v1", "v2", "v3"),
    ),
    "group-5": make_group_question(
        "id6",
        "'v1 = sum(v1)' 'v2 = sum(v2)' 'v3 = sum(v3)'",
        "sum(v1)::bigint v1, sum(v2)::bigint v2, sum(v3) v3",
        lambda pl: pl.sum("v1", "v2", "v3"),
    ),
    "group-6": make_group_question(
        "id4,id5",
        "'middle = median(v3)' 'spread = stdev(v3)'",
        "median(v3) middle, stddev_pop(v3) spread",
        lambda pl: [pl.median("v3").alias("middle"), pl.std("v3", ddof=0).alias("spread")],
    ),
    "group-7": make_group_question(
        "id3",
        "'a = max(v1)' 'b = min(v2)' then map 'span = a - b' then drop a,b",
        "max(v1) - min(v2) span",
        lambda pl: (pl.max("v1") - pl.min("v2")).alias("span"),
    ),
    "group-8": Workload(
        ("grouping",),
        "read {0} --columns id6,v3 then take-ordered 2 v3:desc --per-key",
        "select id6, unnest(max(v3, 2)) v3 from a group by id6",
        lambda pl, a: a.group_by("id6").agg(pl.col("v3").top_k(2)).explode("v3"),
    ),
    "group-9": make_group_question(
        "id2,id4",
        "'r2 = corr(v1, v2)' then map 'r2 = r2 * r2'",
        "pow(corr(v1, v2), 2) r2",
        lambda pl: (pl.corr("v1", "v2") ** 2).alias("r2"),
    ),
    "group-10": make_group_question(
        "id1,id2,id3,id4,id5,id6",
        "'v3 = sum(v3)' 'n = count()'",
        "sum(v3) v3, count(*) n",
        lambda pl: [pl.sum("v3"), pl.len().alias("n")],
    ),
    "join-1": make_join_question("small", "id1", "id4"),
    "join-2": make_join_question("medium", "id2", "id1 id4 id5"),
    "join-3": make_join_question("medium", "id2", "id1 id4 id5", "left"),
    "join-4": make_join_question("medium", "id5", "id1 id2 id4"),
    "join-5": make_join_question("large", "id3", "id1 id2 id4 id5 id6"),
}


def make_sum_floats_workload(name: str) -> Workload:
    return Workload(
        (name,),
        "read {0} then reduce-by-key sum",
        "select k, sum(x) x, sum(y) y from a group by k",
        lambda pl, a: a.group_by("k").sum(),
    )


def make_sum_hdf5_workload(name: str) -> Workload:
    """With no SQL, its baseline is h5py."""
    return Workload((name,), "read {0} then reduce sum")


FILES = {
    "csv-quoted": Workload(
        ("quoted.csv",),
        "read {0} then reduce-by-key 'text = max(text)' 'v = sum(v)'",
        "select k, max(text) as text, sum(v)::bigint v from a group by k",
        lambda pl, a: a.group_by("k").agg(pl.max("text"), pl.sum("v")),
    ),
    "csv-wide": make_sum_all_workload("wide.csv", 100),
    "csv-floats": make_sum_floats_workload("floats.csv"),
    "csv-gzip": replace(HEADLINE["reduce-csv"], inputs=("readings.csv.gz",)),
    "csv-parts": make_sum_floats_workload("parts.csv.d"),
    "csv-write": Workload(("measurements",), "read {0}", "from a", lambda pl, a: a, output=".csv"),
    "hdf5-contiguous": make_sum_hdf5_workload("contiguous.h5"),
    "hdf5-deflated": make_sum_hdf5_workload("deflated.h5"),
    "hdf5-compound": make_sum_hdf5_workload("compound.h5"),
    "hdf5-parts": make_sum_hdf5_workload("parts.h5.d"),
}


def run_sql_pagerank(db: DuckDB) -> str:
    db.execute("create table edges as from a")
    db.execute(
        "create table vertices as select vertex, sum(leaves)::bigint degree from (select source"
        " vertex, 1 leaves from edges union all select target, 0 from edges) group by vertex"
    )
    count = db.count_rows("vertices")
    db.execute(f"create table ranks as select *, 1 / {count} rank from vertices")
    for _ in range(ROUNDS):
        db.execute(
            f"""create or replace table ranks as select vertex, degree,
                (1 - {DAMPING}::double) / {count} + {DAMPING} * (coalesce(received, 0) +
                    (select coalesce(sum(rank), 0) from ranks where degree = 0) / {count}) rank
            from vertices left join (
                select target vertex, sum(rank / degree) received
                from edges join ranks on source = vertex group by target) using (vertex)"""
        )
    return "select vertex, rank from ranks"


def run_sql_components(db: DuckDB) -> str:
    """Each round, only the vertices whose label decreased propagate it."""
    db.execute("create table edges as from a")
    db.execute("insert into edges select target, source from edges")
    db.execute("create table labels as select distinct source vertex, source component from edges")
    db.execute("create table fallen as from labels")
    while db.count_rows("fallen"):
        db.execute(
            """create or replace table fallen as select vertex, offered component from labels join (
                select target vertex, min(component) offered
                from edges join fallen on source = vertex group by target) using (vertex)
            where offered < labels.component"""
        )
        db.execute(
            "create or replace table labels as select vertex, least(labels.component,"
            " fallen.component) component from labels left join fallen using (vertex)"
        )
    return "from labels"


GRAPHS = {
    "pagerank": Workload(
        ("edges.txt",),
        f"{{0}} {{output}} --iterations {ROUNDS}",
        run_sql_pagerank,
        program="pagerank",
        tolerance=1e-9,
    ),
    "components": Workload(
        ("edges.txt",), "{0} {output}", run_sql_components, program="connected_components"
    ),
}

# What functions.c computes.
FUNCTIONS = {
    f"function-{step}": Workload(
        ("facts",),
        f"{step} {{variant}} {{0}} {{output}}",
        f"select max(k) k, sum(v)::bigint v, count(*) n from ({sql})",
        program="tests/bench.functions",
    )
    for step, sql in {
        "map": "select k, v * 3 + 1 v from a",
        "filter": "from a where v < 300000000",
        "reduce": "select k, sum(v) v from a group by k",
    }.items()
}

SPILLING = {
    "spill-reduce": HEADLINE["reduce-int"],
    "spill-group": HEADLINE["group"],
    "spill-sort": HEADLINE["sort-int"],
    "spill-join": HEADLINE["join"],
    "spill-distinct": make_distinct_workload("facts"),
    "spill-median": make_median_workload("facts"),
    "spill-count-distinct": make_count_distinct_workload("facts"),
}

WORKLOADS = (
    HEADLINE | KEYS | OPERATORS | QUESTIONS | FILES | GRAPHS | FUNCTIONS | SPILLING | FEATURES
)
