"""Programs that stay alive and work on request, so that several runs of one can take short turns.

Each has three requests: a `turn` of usual work, a `slow` one whose bottleneck `truth` matches, and
that one `mended`.
"""

import os
import random
import subprocess

from harness import BUILD, Command
from support import NOBODY, SOURCE, Case, program, servers, wait_until  # type: ignore

Process = subprocess.Popen[str]
AS_NOBODY = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")


class Workload:
    """Reads a request from each line of its input, and answers it with a line."""

    turn: str
    slow: str
    mended: str
    truth: str
    user: Command = ()

    def __init__(self) -> None:
        """The tests' case ends its processes and removes its folders, whatever happens."""
        self.case = Case()
        self.case.setUp()
        self.folder = self.case.folder = self.case.temporary_folder("/var/tmp")

    def prepare(self) -> None:
        """Another user may be unable to reach the build, so tools come from a copy."""
        self.case.execute("cp", "-a", BUILD / "bin", BUILD / "lib", program("without_perf"), ".")
        for folder in (self.folder, self.case.shared_memory):
            folder.chmod(0o777)

    def command(self, port: int) -> Command:
        return ["dash", "-c", 'while read -r line; do eval "$line" >&2 || exit; echo; done']

    def wait_until_ready(self, port: int) -> None:
        pass

    def ask(self, process: Process, port: int, request: str) -> None:
        assert process.stdin and process.stdout
        print(request, file=process.stdin, flush=True)
        if not process.stdout.readline():
            raise EOFError(f"{process.args!r} ended")

    def end(self, process: Process, port: int) -> None:
        assert process.stdin
        process.stdin.close()


class Server(Workload):
    """A request is a client's command, which runs outside the profiler."""

    ping: str
    stop: str

    def wait_until_ready(self, port: int) -> None:
        wait_until(lambda: self.case.execute("dash", "-c", self.ping, env={"PORT": port},
                                             status=None).returncode == 0, "the server answers")

    def ask(self, process: Process, port: int, request: str) -> None:
        self.case.execute("dash", "-ec", request, env={"PORT": port})

    def end(self, process: Process, port: int) -> None:
        self.ask(process, port, self.stop)


class Redis(Server):
    client = "redis-cli -h 127.0.0.1 -p $PORT"
    ping = f"{client} ping"
    stop = f"{client} shutdown nosave"
    turn = "redis-benchmark -h 127.0.0.1 -p $PORT -q -t set,get -n 6000"
    slow = f"{client} debug populate 50000; {client} -r 400 keys 'absent*'"
    mended = slow.replace("keys", "get")
    truth = "keysCommand"

    def command(self, port: int) -> Command:
        return [*servers.redis(self.folder, port, "--enable-debug-command", "local")]


class PostgreSQL(Server):
    connection = "-h 127.0.0.1 -p $PORT -U test postgres"
    ping = f"psql -Xc '' {connection}"
    stop = "kill -INT $(head -n 1 data.$PORT/postmaster.pid)"
    turn = f"./pgbench -n -S -M prepared -c 2 -j 2 -t 6000 {connection}"
    slow = f"./pgbench -n -f hold.sql -D apart=0 -c 4 -t 20 {connection}"
    mended = slow.replace("apart=0", "apart=1")
    truth = "ProcSleep"
    user = AS_NOBODY if os.geteuid() == 0 else ()

    def prepare(self) -> None:
        self.cluster = servers.PostgreSQL(self.case)
        (self.folder / "pgbench").symlink_to(self.cluster.bin / "pgbench")
        (self.folder / "hold.sql").write_text(
            "BEGIN;\nUPDATE pgbench_tellers SET tbalance = 1 WHERE tid = 1 + :client_id * :apart;\n"
            "\\sleep 20 ms\nCOMMIT;\n")

        server = self.cluster.start()
        self.cluster.wait_until_ready()
        self.case.execute("./pgbench", "-i", *self.cluster.connection)
        servers.stop(server)

    def command(self, port: int) -> Command:
        self.case.execute("cp", "-aT", "data", f"data.{port}")
        return [*self.cluster.command(f"data.{port}", port)]


class SQLite(Workload):
    turn = ("CREATE TABLE t AS SELECT hex(randomblob(8)) AS x FROM generate_series(1, 100000); "
            "CREATE INDEX i ON t(x); DROP TABLE t; SELECT 1;")
    slow = ("ATTACH 'commits.db' AS disk; PRAGMA disk.synchronous = FULL; "
            f"{'INSERT INTO c VALUES (1); ' * 2000} SELECT 1;")
    mended = slow.replace("FULL", "OFF")
    truth = "fdatasync"

    def prepare(self) -> None:
        super().prepare()
        self.case.execute("sqlite3", "commits.db", "PRAGMA journal_mode = WAL; CREATE TABLE c (n)")

    def command(self, port: int) -> Command:
        return ["sqlite3", "-bail", "-cmd", "PRAGMA temp_store = MEMORY", ":memory:"]


class Xz(Workload):
    turn = "xz -T2 -0 --block-size=256KiB <numbers >/dev/null"
    slow = "xz -T2 -3 --block-size=2MiB <numbers >/dev/null"
    mended = "cat <numbers >/dev/null"
    truth = r"(?s)^(?!.*cond_(timed)?wait).*lzma"  # The workers, not the thread that awaits them.

    def prepare(self) -> None:
        super().prepare()
        generator = random.Random(1)
        (self.folder / "numbers").write_text(
            "".join(f"{generator.getrandbits(40)}\n" for _ in range(320_000)))


class Python(Workload):
    turn = "add_up(2_000_000)"
    slow = "add_up(25_000_000)"
    mended = "add_up(0)"
    truth = "add_up"

    def command(self, port: int) -> Command:
        return ["/usr/bin/python3", "-uc", "import sys\n"
                "def add_up(count):\n  n = 0\n  for i in range(count): n += i\n"
                "for line in sys.stdin: print(eval(line))"]


class Make(Workload):
    """Builds src/base."""

    turn = "find build/src/base -name '*.o' -delete; make -s -j2 -C build sojourn_base"
    slow = f"{turn} C_FLAGS='-O3 -funroll-all-loops -fsanitize=address,undefined'"
    mended = f"{turn} C_FLAGS=-O0"
    truth = "cc1"

    def prepare(self) -> None:
        super().prepare()
        self.case.execute("cmake", "-S", SOURCE, "-B", "build", "-G", "Unix Makefiles")


WORKLOADS = {"redis": Redis, "postgresql": PostgreSQL, "sqlite3": SQLite, "xz": Xz,
             "python": Python, "make": Make}
