"""Dates and timestamps in expressions and text files, against Python's datetime and zoneinfo."""

import csv
import math
import random
import statistics
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

ZONES = ["UTC", "Europe/Berlin", "America/Sao_Paulo", "Asia/Kathmandu", "Australia/Lord_Howe"]
EVERY_DIRECTIVE = (
    "%Y %C %y %m %-m %d %e %j %G %g %V %U %W %u %w %H %I %M %S %p %a %A %b %B %f %z %Z"
)


def format_iso(time):
    time = time.astimezone(UTC)
    digits = "microseconds" if time.microsecond % 1000 else "milliseconds"
    return time.isoformat(timespec=digits if time.microsecond else "seconds")[:-6] + "Z"


@pytest.fixture
def times(tmp_path):
    """Writes times.csv, and returns its times, each in its zone."""
    generator = random.Random(1)
    seconds = [generator.randrange(0, 2 * 10**9) for _ in range(1000)]
    for transition in (1774746000, 1792890000, 1541300400):  # two of Berlin, one of São Paulo
        seconds += [transition + 900 * step for step in range(-8, 8) for _ in ZONES]
    result = [
        datetime.fromtimestamp(second, ZoneInfo(ZONES[index % len(ZONES)])).replace(
            microsecond=generator.choice([0, 250000, generator.randrange(10**6)])
        )
        for index, second in enumerate(seconds)
    ]
    with open(tmp_path / "times.csv", "w", newline="") as file:
        rows = [(time.isoformat(), time.tzinfo.key) for time in result]
        csv.writer(file).writerows([("t", "zone"), *rows])
    return result


def truncate_to_day(time, **parts):
    return time.replace(hour=0, minute=0, second=0, microsecond=0, fold=0, **parts)


def truncate_to_minutes(time, minutes):
    excess = timedelta(0, time.second, time.microsecond, minutes=time.minute % minutes)
    return time.astimezone(UTC) - excess


MODELS = {
    "t": format_iso,
    "date(t, zone)": lambda time: time.date().isoformat(),
    "year(t, zone)": lambda time: time.year,
    "month(t, zone)": lambda time: time.month,
    "day(t, zone)": lambda time: time.day,
    "hour(t, zone)": lambda time: time.hour,
    "minute(t, zone)": lambda time: time.minute,
    "second(t, zone)": lambda time: time.second,
    "weekday(t, zone)": datetime.weekday,
    "day_of_year(t, zone)": lambda time: time.timetuple().tm_yday,
    "epoch_seconds(t)": lambda time: pytest.approx(time.timestamp(), abs=3e-7),
    "t + 0.5": lambda time: format_iso(time.astimezone(UTC) + timedelta(seconds=0.5)),
    "t - '2000-01-01'": lambda time: (time - datetime(2000, 1, 1, tzinfo=UTC)).total_seconds(),
    "date(t, zone) - '2000-01-01'": lambda time: (time.date() - date(2000, 1, 1)).days,
    "timestamp(date(t, zone), zone)": lambda time: format_iso(truncate_to_day(time)),
    "truncate_time(t, 'day', zone)": lambda time: format_iso(truncate_to_day(time)),
    "truncate_time(t, 'week', zone)": lambda time: format_iso(
        truncate_to_day(time - timedelta(time.weekday()))
    ),
    "truncate_time(t, 'quarter', zone)": lambda time: format_iso(
        truncate_to_day(time, day=1, month=(time.month - 1) // 3 * 3 + 1)
    ),
    "truncate_time(t, 'hour', zone)": lambda time: format_iso(truncate_to_minutes(time, 60)),
    "truncate_time(t, 900, zone)": lambda time: format_iso(truncate_to_minutes(time, 15)),
    f"format_time(t, '{EVERY_DIRECTIVE}', zone)": lambda time: time.strftime(EVERY_DIRECTIVE),
    "timestamp(format_time(t, '%F %T.%f', zone), '%F %T.%f', zone)": lambda time: format_iso(
        time.replace(fold=0)
    ),
} | {
    f"timestamp(format_time(t, '{format}', zone), '{format}', zone)": format_iso
    for format in (
        "%d/%b/%Y:%H:%M:%S.%f %z",
        "%A, %-d %B %y %I:%M:%S.%f %p %:z",
        "%G-W%V-%u %T.%f %Z",
        "%Y %j %H%M%S %f%z",
        "%s.%f",
    )
}


@pytest.mark.parametrize("kind", ["timestamp", "timestamp_ns"])
def test_functions_agree_with_python(keyfold, times, kind):
    assignments = [f"r{index} = {text}" for index, text in enumerate(MODELS)]
    records = keyfold.get_records(
        "read", "times.csv", "--types", f"t={kind}", "then", "map", *assignments
    )
    for time, record in zip(times, records, strict=True):
        for index, (text, model) in enumerate(MODELS.items()):
            expected = model(time)
            if isinstance(expected, float):
                expected = pytest.approx(expected, abs=3e-7)
            assert record[f"r{index}"] == expected, f"{text} of {time.isoformat()}"


VALUES = {
    "timestamp('20260301T022713Z')": "2026-03-01T02:27:13Z",
    "timestamp(' 2026-03-01 02:27 -0130 ')": "2026-03-01T03:57:00Z",
    "timestamp('2026-03-01 02:27:13,5 UTC')": "2026-03-01T02:27:13.500Z",
    "timestamp('2026-02-28T24:00:00')": "2026-03-01T00:00:00Z",
    "timestamp('2016-12-31T23:59:60Z')": "2017-01-01T00:00:00Z",
    "date('2016-12-31T23:59:60Z')": "2016-12-31",
    "date('2026-03-01T23:00:00-05:00')": "2026-03-01",
    "date('1/3/2026', '%d/%m/%Y') + 365": "2027-03-01",
    "timestamp('1969-12-31T23:59:59.9999999')": "1969-12-31T23:59:59.999999Z",
    "timestamp_ns('1969-12-31T23:59:59.9999999')": "1969-12-31T23:59:59.999999900Z",
    "timestamp('2026-03-29 02:30', '', 'Europe/Berlin')": "2026-03-29T01:30:00Z",
    "timestamp('2026-10-25 02:30', '', 'Europe/Berlin')": "2026-10-25T00:30:00Z",
    "timestamp('2026 GMT+0100', '%Y %Z%z')": "2025-12-31T23:00:00Z",
    "to_date('2026 GMT+2', '%Y %Z')": "2026-01-01",
    "timestamp(-0.25)": "1969-12-31T23:59:59.750Z",
    "timestamp(9000000000000)": "+287168-08-24T16:00:00Z",
    "date('-0001-12-31') + 1": "0000-01-01",
    "truncate_time(date('2026-08-15'), 'month')": "2026-08-01",
    "truncate_time(timestamp(-0.3), 0.25)": "1969-12-31T23:59:59.500Z",
    "date('2026-03-01') < '2026-03-01T00:00:01'": True,
    "timestamp_ns(0) < '9999-12-31'": True,
    "date('2026-03-01') in ('2026-03-02', '2026-03-01')": True,
    "date('2026-03-01') in ('2026-03-02', '2026-03-01T12:00')": False,
    "greatest(date('2026-03-01'), timestamp(0), '2000-01-01')": "2026-03-01T00:00:00Z",
    "coalesce(timestamp(null), '2000-01-01')": "2000-01-01T00:00:00Z",
    "year(null)": None,
    "timestamp(0) + null": None,
    "concat('on ', date('2026-03-01'))": "on 2026-03-01",
    "duration('1-02:03:04')": 93784.0,
    "duration('100:00:00')": 360000.0,
    "duration('02:03.123')": 123.123,
    "duration('-P1W1DT1.5H1M0.25S')": -696660.25,
    "reverse('añb猫, and more than fifteen bytes')": "setyb neetfif naht erom dna ,猫bña",
    "isnan(float('nan')) and not isnan(1)": True,
    "isfinite(float('inf')) or not isfinite(1)": False,
    "atan2(1, -2)": math.atan2(1, -2),
} | {
    f"{name}(0.3)": pytest.approx(getattr(math, name)(0.3), rel=1e-15)
    for name in ("log10", "log2", "sin", "cos", "tan", "asin", "acos", "atan")
    + ("sinh", "cosh", "tanh", "degrees", "radians")
}


def test_values_do_not_depend_on_the_host_zone(keyfold):
    assignments = [f"`{text}` = {text}" for text in VALUES]
    [record] = keyfold.get_records(
        "range", 1, "then", "map", *assignments, env={"TZ": "Asia/Tokyo"}
    )
    assert record == {"id": 0} | VALUES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("timestamp('2026-02-30')", "not a valid ISO 8601"),
        ("timestamp('30.02.2026', '%d.%m.%Y')", "there is no such date"),
        ("timestamp('01.02.26', '%d.%m.%Y')", "%Y needs four digits"),
        ("timestamp('2026 EST', '%Y %Z', 'Europe/Berlin')", "%Z is neither UTC nor"),
        ("timestamp('2026', '%Q')", "unknown directive"),
        ("timestamp(1e300)", "does not fit timestamp"),
        ("timestamp_ns('2263-01-01')", "does not fit timestamp_ns"),
        ("timestamp(1, 'UTC')", "or a date with a zone"),
        ("hour(timestamp(0), 'Berlin')", "unknown time zone"),
        ("hour(timestamp(0), str(id))", "unknown time zone"),
        ("hour('2026-03-01')", "needs a date or a timestamp"),
        ("format_time(timestamp(0), '%^a')", "cannot be printed"),
        ("truncate_time(timestamp(0), 'days')", '"quarter"'),
        ("truncate_time(timestamp(0), 0)", "a positive number of seconds"),
        ("timestamp(0) > 'soon'", "must be a time"),
        ("timestamp(0) > 5", "cannot compare timestamp with int64"),
        ("timestamp(0) + timestamp(0)", "a number of seconds"),
        ("5 - timestamp(0)", "needs a date or a timestamp"),
        ("date('2026-03-01') + 0.5", "an integer number of days"),
        ("date('2026-03-01') + 2**31", "does not fit date"),
        ("int(timestamp(0))", "epoch_seconds"),
        ("duration('UNLIMITED')", "[D-]HH:MM:SS"),
        ("duration('1-02:03')", "[D-]HH:MM:SS"),
        ("duration('P1M')", "months have no fixed number"),
        ("asin(2)", "no real result"),
        ("log10(0)", "no real result"),
        ("cosh(1000)", "does not fit float64"),
    ],
)
def test_invalid_expression_names_the_cause(keyfold, text, message):
    result = keyfold("range", 1, "then", "map", f"x = {text}", status=None)
    assert result.returncode != 0 and message in result.stderr


def test_sum_of_times_is_an_error(keyfold):
    result = keyfold.run_line(
        "range 2 then map 't = timestamp(id)' then reduce 's = sum(t)'", status=1
    )
    assert "not timestamp" in result.stderr


@pytest.mark.parametrize(
    ("kind", "cell", "message"),
    [
        ("timestamp", "01/03/2026", "not a valid ISO 8601"),
        ("timestamp", "2026-03-01T00:00:00.0000001Z", "need timestamp_ns"),
        ("timestamp_ns", "1500-01-01", "outside the type's range"),
        ("date", "2026-03-01T12:00", "time of day"),
    ],
)
def test_invalid_cell_names_the_line_and_the_cause(
    read_error_message, tmp_path, kind, cell, message
):
    (tmp_path / "in.csv").write_text(f"k,t\n1,2026-03-01\n2,{cell}\n")
    error = read_error_message("in.csv", "--types", f"t={kind}")
    assert message in error and "line 3" in error


def test_typed_csv_column_has_nulls_and_round_trips(keyfold, read, tmp_path):
    (tmp_path / "in.csv").write_text('k,t\n1," 2026-03-01 00:00:00"\n2,\n3,NA\n4,NaT\n')
    keyfold.run_line("read in.csv --types t=date then write out.csv")
    assert (tmp_path / "out.csv").read_text() == "k,t\n1,2026-03-01\n2,\n3,\n4,\n"
    assert read("out.csv", "--types", "t=date")["t"] == ["2026-03-01", None, None, None]


def test_join_matches_different_kinds_of_time(keyfold, tmp_path):
    (tmp_path / "left.csv").write_text("t,x\n2026-03-01,1\n2026-03-02,2\n")
    (tmp_path / "right.csv").write_text("t,y\n2026-03-01T00:00Z,3\n2026-03-02T00:01Z,4\n")
    keyfold.run_line("read right.csv --types t=timestamp then write right.h5")
    records = keyfold.get_records(
        "read", "left.csv", "--types", "t=date", "then", "join", "right.h5"
    )
    assert [(record["t"][:10], record["x"], record["y"]) for record in records] == [
        ("2026-03-01", 1, 3)
    ]


def test_reverse_takes_lists_and_sample_variance_needs_two_values(keyfold, tmp_path):
    (tmp_path / "in.csv").write_text("k,x\na,1\na,\na,4\na,9\nb,2\n")
    lists = keyfold.get_records(
        "read",
        "in.csv",
        "then",
        "group-by-key",
        "then",
        "map",
        "x = reverse(x)",
        "then",
        "sort-by-key",
    )
    assert [record["x"] for record in lists] == [[9, 4, None, 1], [2]]
    aggregates = ["v = sample_variance(x)", "s = sample_stdev(x)"]
    assert keyfold.get_records(
        "read", "in.csv", "then", "reduce-by-key", *aggregates, "then", "sort-by-key"
    ) == [
        {
            "k": "a",
            "v": pytest.approx(statistics.variance([1, 4, 9])),
            "s": pytest.approx(statistics.stdev([1, 4, 9])),
        },
        {"k": "b", "v": None, "s": None},
    ]
