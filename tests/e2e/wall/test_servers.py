# labels: plain alone
"""Real servers under load: where their requests spend time, and stacks that reach the root."""

import collections
import http.server
import threading
import time
import unittest
import urllib.request

from support import MS, servers, wait_until
from support.wall import WallCase, inside, total, verdict


class SlowHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.05)
        self.send_response(204)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class Servers(WallCase):
    def setUp(self):
        super().setUp()
        self.folder = self.temporary_folder("/var/tmp")

    def serve(self, *command):
        return self.start(*self.without_perf("--", *command))

    def finish(self, server):
        servers.stop(server)
        profile = self.read_wall_profile()
        self.assert_rooted(profile)
        return profile

    def assert_rooted(self, profile):
        sampled = [each for each in profile["wall_samples"] if each["stack"] != ["[not sampled]"]]
        for name, samples in (("waits", [each for each in sampled if each["state"] == "sleep"]),
                              ("work", [each for each in sampled if each["state"] == "run"])):
            ends = collections.Counter()
            for sample in samples:
                ends[sample["stack"][-1]] += sample["wall_ns"]
            # One sample is much of the work of a server that has little.
            self.assertLessEqual(ends["[stack cut]"], 0.05 * total(samples) + 15 * MS, (name, ends))
        self.assertGreater(total(sampled), 0.9 * total(profile["wall_samples"]))

    def assert_syncs(self, profile, function, pattern):
        """A quick disk may take less than the kernel's own work in the same call."""
        lines = [line for line in profile["bottlenecks"] if line["state"] != "ready"]
        waits = [line for line in lines if line["state"] != "run"]
        if "tmpfs" in self.execute("stat", "-f", "-c", "%T", ".").stdout:
            self.skipTest("/var/tmp is not on a disk")
        self.assertIn(function, lines[0]["stack"], lines[:3])
        self.assertEqual(waits[0]["cause"], "disk", waits[:3])
        self.assertIn(function, waits[0]["stack"])
        self.assertRegex(waits[0]["object"], pattern)

    def test_redis_that_syncs_every_write(self):
        port = servers.free_port()
        server = self.serve(*servers.redis(self.folder, port, "--appendonly", "yes",
                                           "--appendfsync", "always"))
        servers.wait_for_port(port)
        self.execute("timeout", 2, "redis-benchmark", "-p", port, "-c", 1, "-t", "set", "-l", "-q",
                     status=124)
        profile = self.finish(server)
        self.assert_syncs(profile, "flushAppendOnlyFile", r"/appendonly\.aof")
        self.assertEqual({each["idle"] for each in inside(profile, "epoll_wait", "sleep")}, {True})

    def test_nginx_in_front_of_a_slow_upstream(self):
        upstream = http.server.ThreadingHTTPServer(("127.0.0.1", 0), SlowHandler)
        threading.Thread(target=upstream.serve_forever).start()
        self.addCleanup(upstream.server_close)
        self.addCleanup(upstream.shutdown)
        port, address = servers.free_port(), f"127.0.0.1:{upstream.server_port}"
        server = self.serve(*servers.nginx(self.folder, port, f"proxy_pass http://{address}"))
        servers.wait_for_port(port)
        time.sleep(1)
        busy_ns = 0
        # More connections than can be looked up, with idle moments that must not stand for them.
        for _ in range(40):
            time.sleep(0.01)
            busy_ns -= time.monotonic_ns()
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"http://127.0.0.1:{port}/").close()
            busy_ns += time.monotonic_ns()
        time.sleep(1)

        line = verdict(self.finish(server))
        self.assertEqual((line["state"], line["object"]), ("sleep", address), line)
        self.assertGreater(line["ns"], 40 * 50 * MS * 0.7)
        self.assertLess(line["ns"], busy_ns + 300 * MS, "its idle seconds are no bottleneck")

    def start_postgresql(self):
        cluster = servers.PostgreSQL(self)
        server = cluster.start("./without_perf", "bin/sojourn", *self.without_perf("--")[2:])
        cluster.wait_until_ready()
        self.execute(*cluster.sql("CREATE TABLE t (n int)", "INSERT INTO t VALUES (0)"))
        return cluster, server

    def test_postgresql_waiting_for_its_wal(self):
        cluster, server = self.start_postgresql()
        (self.folder / "insert.sql").write_text("INSERT INTO t VALUES (1);\n")
        self.execute(cluster.bin / "pgbench", "-n", "-f", "insert.sql", "-M", "prepared", "-c", 2,
                     "-T", 2, *cluster.connection)
        self.assert_syncs(self.finish(server), "XLogFlush", "/pg_wal/")

    def test_postgresql_waiting_for_a_row_lock(self):
        cluster, server = self.start_postgresql()
        holder = self.start(*cluster.sql("BEGIN", "UPDATE t SET n = 1", r"\! : >held; sleep 2",
                                         "COMMIT"))
        wait_until((self.folder / "held").exists, "the row is locked")
        self.execute(*cluster.sql("UPDATE t SET n = 2"))
        holder.wait()
        line = self.assert_verdict(self.finish(server), "lock", None, "XactLockTableWait")
        self.assertEqual(line["object"], "a PostgreSQL row lock")

    def test_a_client_and_its_server_in_one_run(self):
        port = servers.free_port()
        script = (f'"$@" & until redis-cli -p {port} ping; do sleep 0.02; done; '
                  f"redis-cli -p {port} -r 20 debug sleep 0.05; kill $!; wait")
        profile = self.sample("sh", "-c", script, "sh", *servers.redis(
            self.folder, port, "--enable-debug-command", "yes")).profile
        line = self.assert_verdict(profile, "sleep", "timer", "debugCommand")
        self.assertEqual(line["waiters"][0], "redis-cli")

    def test_sqlite_and_xz_have_whole_stacks(self):
        query = ("CREATE TABLE t AS WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c "
                 "WHERE x < 500000) SELECT hex(randomblob(8)) AS x FROM c; CREATE INDEX i ON t(x)")
        self.assert_rooted(self.sample("sqlite3", "test.db", query).profile)
        self.assert_rooted(self.sample("xz", "-T2", "-1", "test.db").profile)


if __name__ == "__main__":
    unittest.main()
