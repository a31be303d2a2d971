"""The small requests that most workloads send, and the clients that send them.

A client is a function of a case, a number of threads and the case's options.
"""

from contenders import hikari, native, postgres_js

CONNECTIONS = 4
IN_FLIGHT = 1000
CUSTOMERS = 10_000
WIDE_TEXTS = 30

# Updates have a table of their own, so that they leave no dead rows for the selects.
SCHEMA = f"""
    CREATE TABLE customer (id int PRIMARY KEY, name text NOT NULL, credit float8 NOT NULL);
    INSERT INTO customer SELECT n, 'customer ' || n, n FROM generate_series(1, {CUSTOMERS}) n;
    CREATE TABLE account (id int PRIMARY KEY, balance int8 NOT NULL) WITH (fillfactor = 50);
    INSERT INTO account SELECT id, 0 FROM customer;
    CREATE TABLE wide AS SELECT name, credit,
        {", ".join(f"md5((id + {n})::text) AS text{n}" for n in range(WIDE_TEXTS))}, id
        FROM customer;
    ALTER TABLE wide ADD PRIMARY KEY (id);
    VACUUM ANALYZE;
"""
POINT_SELECT = "SELECT name, credit FROM customer WHERE id = $1"
WIDE_SELECT = (f"SELECT name, credit, {', '.join(f'text{n}' for n in range(WIDE_TEXTS))} "
               "FROM wide WHERE id = $1")
UPDATE = "UPDATE account SET balance = balance + 1 WHERE id = $1"

DEFAULTS = {"connections": CONNECTIONS, "coroutines": IN_FLIGHT, "keys": CUSTOMERS,
            "sql": POINT_SELECT, "columns": 2, "statements": 1}


def on_threads(start, *program, **fixed):
    return lambda case, threads, options: start(*program, case, threads=threads, **fixed, **options)


CLIENTS = {
    "shared query": on_threads(native, "copool_shared", method="query"),
    "shared read": on_threads(native, "copool_shared", method="read"),
    "lease": on_threads(native, "copool_leases", reset_session=1),
    "lease without reset": on_threads(native, "copool_leases", reset_session=0),
    "HikariCP": on_threads(hikari),
    "postgres.js": lambda case, processes, options: postgres_js(case, processes, **options),
    "bare libpq": on_threads(native, "libpq"),
}


def line_up(case, threads_by_client, variant="", **options):
    """Contenders by label, which ends in the threads (t), or for postgres.js the processes (p)."""
    return {f"{variant} {client}, {threads}{'p' if client == 'postgres.js' else 't'}".lstrip():
            CLIENTS[client](case, threads, DEFAULTS | options)
            for client, counts in threads_by_client.items() for threads in counts}
