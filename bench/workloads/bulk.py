"""Many rows in one statement. A run is one pass, whatever the duration; an operation is a row."""

import contextlib
import filecmp

import server
from contenders import native, psql_copy
from model import Workload, at_least, at_most, ratio, speed
from processes import BUILD, Failure

ROWS = 1_000_000
METRICS = ["ops/s", "CPU us/op"]
ORIGINAL, COPIED = BUILD / "original.tsv", BUILD / "copied.tsv"


def copool(case, sql, rows=ROWS, **options):
    return native("copool_bulk", case, connections=1, sql=sql, rows=rows, **options)


@contextlib.contextmanager
def mixed_table():
    """harness/mixed_row.hpp checks these values. Unlogged, to leave the server no work behind."""
    server.psql(f"""
        SET client_min_messages = warning;
        CREATE UNLOGGED TABLE IF NOT EXISTS mixed WITH (autovacuum_enabled = off) AS
        SELECT n::int8 AS id, n % 1000 AS quantity, n / 4::float8 AS price, n % 2 = 0 AS active,
               timestamptz '2000-01-01 00:00+00' + n * interval '1 second' AS created,
               'item ' || n AS name, CASE WHEN n % 10 = 0 THEN 'a note about item ' || n END AS note
        FROM generate_series(1, {ROWS}) n;
        VACUUM (FREEZE) mixed;
    """)
    # Else a scan may start in the middle of the table, and copies couldn't be compared.
    with server.setting("synchronize_seqscans", "off"):
        yield


@contextlib.contextmanager
def copy_ends():
    server.psql(f"""
        CREATE UNLOGGED TABLE copied (LIKE mixed) WITH (autovacuum_enabled = off);
        \\copy mixed TO '{ORIGINAL}'
    """)
    try:
        yield
    finally:
        ORIGINAL.unlink()
        COPIED.unlink(missing_ok=True)
        server.psql("DROP TABLE copied")


def checked(contender, is_right):
    def checking(settings):
        figures = contender(settings)
        if not is_right():
            raise Failure("the copy differs from the original")
        server.psql("TRUNCATE copied")
        COPIED.unlink(missing_ok=True)
        return figures

    return checking


def table_is_right():
    totals = "SELECT count(*), sum(id), sum(length(name)), count(note) FROM"
    return server.psql(f"{totals} copied") == server.psql(f"{totals} mixed")


def file_is_right():
    filecmp.clear_cache()
    return filecmp.cmp(ORIGINAL, COPIED, shallow=False)


def decode():
    sql = "SELECT * FROM mixed"
    return Workload(
        "selecting 1M rows of 7 mixed columns into a vector of structs",
        METRICS,
        {"copool, repeated": copool("decode", sql, repeated=1),
         "bare libpq, repeated": native("libpq", "decode", sql=sql, rows=ROWS, repeated=1),
         "copool, first run": copool("decode", sql, repeated=0),
         "bare libpq, first run": native("libpq", "decode", sql=sql, rows=ROWS, repeated=0)},
        [speed("copool, repeated", "bare libpq, repeated", at_least(1)),
         speed("copool, first run", "bare libpq, first run", at_least(1))],
        (mixed_table,))


def copy():
    inward = {"copool in": copool("copy_in", "COPY copied FROM STDIN", file=ORIGINAL),
              "psql in": psql_copy(f"copied FROM '{ORIGINAL}'", ROWS)}
    outward = {"copool out": copool("copy_out", "COPY mixed TO STDOUT", file=COPIED),
               "psql out": psql_copy(f"mixed TO '{COPIED}'", ROWS)}
    return Workload(
        "COPY of 1M rows as text, between a file and an unlogged table",
        METRICS,
        {label: checked(contender, table_is_right) for label, contender in inward.items()}
        | {label: checked(contender, file_is_right) for label, contender in outward.items()},
        [speed("copool in", "psql in", at_least(0.9)),
         speed("copool out", "psql out", at_least(0.9))],
        (mixed_table, copy_ends))


def stream():
    # In FROM, the server would first store the whole series.
    sql = "SELECT generate_series(1, $1::int8), 'some text that goes with each row'"
    return Workload(
        "the peak resident memory of a process that streams rows",
        ["peak kB", *METRICS],
        {"1M rows": copool("stream", sql), "10M rows": copool("stream", sql, rows=10 * ROWS)},
        # Two runs of one size differ by a few percent too.
        [ratio("peak kB", "10M rows", "1M rows", at_most(1.05))])


ALL = [decode, copy, stream]
