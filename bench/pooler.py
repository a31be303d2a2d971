"""PgBouncer in transaction mode, in front of the throwaway server."""

import contextlib
import os
import pathlib
import socket
import subprocess
import tempfile
import time

from processes import Failure
from server import environment


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def await_listener(port):
    for _ in range(200):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.02)
    raise Failure("PgBouncer didn't start")


@contextlib.contextmanager
def pgbouncer(**settings):
    """Points every program at it."""
    port = free_port()
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = pathlib.Path(name)
        (folder / "users").write_text(
            f'"{os.environ["PGUSER"]}" "{os.environ["PGPASSWORD"]}"\n"tenant" "tenant"\n')
        settings = {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": "",
                    "auth_type": "scram-sha-256", "auth_file": folder / "users",
                    "pool_mode": "transaction", **settings}
        (folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={os.environ['PGPORT']}\n[pgbouncer]\n"
            + "".join(f"{key} = {value}\n" for key, value in settings.items()))
        owner = 65534 if os.geteuid() == 0 else os.geteuid()  # It refuses to run as root.
        os.chown(folder, owner, -1)
        with subprocess.Popen(["/usr/sbin/pgbouncer", "--quiet", folder / "ini"],
                              user=owner) as process:
            try:
                await_listener(port)
                with environment("PGPORT", str(port)):
                    yield
            finally:
                process.kill()
