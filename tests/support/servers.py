"""Debian's servers, on loopback. They are unpacked, since installing them would start them."""

import functools
import os
import pathlib
import signal
import socket
import subprocess

from support import BUILD, NOBODY, SOURCE, program, wait_until

NGINX_CONF = """\
daemon off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{ listen 127.0.0.1:{port}; location / {{ {action}; }} }}
}}
"""


@functools.cache
def unpacked(package):
    return pathlib.Path(subprocess.check_output([SOURCE / "scripts/unpack-package", package],
                                                text=True).strip())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for_port(port):
    def accepts():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0
    wait_until(accepts, f"port {port} accepts")


def stop(process):
    """Ends a server, or the `sojourn` around it, which then reports."""
    process.send_signal(signal.SIGTERM)
    return process.communicate(timeout=120)


def redis(folder, port, *options):
    """The server is the checker's binary under another name."""
    server = folder / "redis-server"
    if not server.exists():
        server.symlink_to("/usr/bin/redis-check-rdb")
    return (server, "--bind", "127.0.0.1", "--port", port, "--save", "", "--logfile", "redis.log",
            *options)


def nginx(folder, port, action):
    (folder / "nginx.conf").write_text(NGINX_CONF.format(port=port, action=action))
    folder.chmod(0o755)
    return (unpacked("nginx") / "usr/sbin/nginx", "-e", "stderr", "-p", folder, "-c", "nginx.conf")


class PostgreSQL:
    """A new cluster in a test's folder. It refuses to run as root, so root's tests use nobody."""

    def __init__(self, case):
        client = max(pathlib.Path("/usr/lib/postgresql").glob("*/bin/psql"))
        version = client.parts[-3]
        self.case, self.port = case, free_port()
        self.user = dict(user=NOBODY, group=NOBODY, extra_groups=[]) if os.geteuid() == 0 else {}
        # That user may be unable to reach the build.
        case.execute("cp", "-a", unpacked(f"postgresql-{version}") / "usr", "usr")
        case.execute("cp", "-a", BUILD / "bin", BUILD / "lib", program("without_perf"), ".")
        for folder in (case.folder, case.shared_memory):
            folder.chmod(0o777)
        self.bin = case.folder / "usr/lib/postgresql" / version / "bin"
        case.execute(self.bin / "initdb", "-A", "trust", "-U", "test", "--no-sync",
                     "--no-locale", "data", **self.user)
        self.connection = ("-h", "127.0.0.1", "-p", self.port, "-U", "test", "postgres")

    def start(self, *before):
        """`before` may use the folder's copies: bin/sojourn and ./without_perf."""
        return self.case.start(*before, *self.command("data", self.port), **self.user)

    def command(self, data, port):
        return (self.bin / "postgres", "-D", data, "-p", port, "-k", "", "-c",
                "listen_addresses=127.0.0.1", "-c", "jit=off", "-c", "log_min_messages=panic")

    def wait_until_ready(self):
        wait_until(lambda: self.case.execute(*self.sql("SELECT 1"), status=None).returncode == 0,
                   "PostgreSQL answers")

    def sql(self, *statements):
        return ("psql", "-XqAt", *(f"--command={each}" for each in statements), *self.connection)
