"""The throwaway server, and the conditions that a workload can put it under."""

import contextlib
import os
import pathlib
import time

from processes import BUILD, Failure, Resident, run


def use(conninfo):
    """Points every program at the server, through libpq's environment variables."""
    for pair in conninfo.split():
        key, value = pair.split("=", 1)
        os.environ["PGDATABASE" if key == "dbname" else f"PG{key.upper()}"] = value
    os.environ["PGSSLMODE"] = "disable"


def psql(script):
    return run(["psql", "-XAtq", "--set=ON_ERROR_STOP=1"], stdin=script).strip()


@contextlib.contextmanager
def environment(name, value):
    before = os.environ[name]
    os.environ[name] = value
    try:
        yield
    finally:
        os.environ[name] = before


def alter_system(name, value):
    psql(f"ALTER SYSTEM SET {name} = '{value}'; SELECT pg_reload_conf();")
    deadline = time.monotonic() + 10
    while psql(f"SHOW {name}") != value:  # A reload is only a signal.
        if time.monotonic() > deadline:
            raise Failure(f"the server didn't take {name} = {value}")
        time.sleep(0.05)


@contextlib.contextmanager
def setting(name, value):
    before = psql(f"SHOW {name}")
    alter_system(name, value)
    try:
        yield
    finally:
        alter_system(name, before)


def asynchronous_commit():
    return setting("synchronous_commit", "off")


def durable_commit():
    return setting("fsync", "on")


@contextlib.contextmanager
def network_delay(microseconds):
    """Adds this much to every round trip."""
    command = [BUILD / "delay_proxy", os.environ["PGPORT"], str(microseconds)]
    with contextlib.closing(Resident(command)) as proxy, environment("PGPORT", proxy.read_line()):
        yield


@contextlib.contextmanager
def tls():
    """Makes every client insist on TLS, with a new self-signed certificate."""
    data = pathlib.Path(psql("SHOW data_directory"))
    key, certificate = data / "server.key", data / "server.crt"
    run(["openssl", "ecparam", "-genkey", "-name", "prime256v1", "-out", key])
    run(["openssl", "req", "-x509", "-days", "1", "-subj", "/CN=localhost", "-key", key,
         "-out", certificate])
    for file in (key, certificate):
        file.chmod(0o600)
        os.chown(file, data.stat().st_uid, -1)
    with setting("ssl", "on"), environment("PGSSLMODE", "require"):
        yield
