"""/metrics, and clients that misbehave."""

import http.client
import re
import socket
import unittest

from support import MS
from support.meter import CPUS, MeterCase


class Metrics(MeterCase):
    def listen(self, address):
        daemon = self.serve("--listen", address, "all")
        return int(re.search(r"http://127\.0\.0\.1:(\d+)/metrics", daemon.said)[1])

    def request(self, port, path="/metrics", method="GET"):
        link = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        self.addCleanup(link.close)
        link.request(method, path)
        response = link.getresponse()
        return response.status, response.read().decode()

    def test_it_is_off_unless_asked_for(self):
        self.serve()
        self.assertIn("Metrics: off", self.sojourn("meter", "status").stdout)

    def test_the_figures_are_those_of_show(self):
        port = self.listen(":0")
        self.wait_for_turns("kernel")
        self.sojourn("meter", "noall")
        status, text = self.request(port)
        self.assertEqual(status, 200)
        figures = dict(line.split() for line in text.splitlines() if line[0] != "#")
        self.assertEqual(figures[f'sojourn_meter_enabled{{cpu="{CPUS[0]}"}}'], "0")
        for name, key in (("duration", "value"), ("elapsed", "elapsed_ns"), ("span", "span_ns")):
            series = f'sojourn_meter_{name}_seconds_total{{cpu="{CPUS[0]}",entry="kernel"}}'
            self.assertEqual(round(float(figures[series]) * 1e9), self.entry("kernel")[key])
        self.assertEqual(self.request(port, "/")[0], 404)
        self.assertEqual(self.request(port, method="DELETE")[0], 405)

    def test_slow_and_malformed_clients_stall_nothing(self):
        port = self.listen("0")
        for text in 5 * [b"", b"GET /metr", b"\0\xff\r\n\r\n", b"GET /" + b"a" * 20000,
                         b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n" * 50,
                         b"POST /metrics HTTP/1.1\r\nHost: a\r\nContent-Length: 99999\r\n\r\n"]:
            self.enterContext(socket.create_connection(("127.0.0.1", port))).sendall(text)
        self.wait_for_turns("user", ns=50 * MS)
        self.assertEqual(self.request(port)[0], 200)

    def test_idle_clients_make_room_for_a_scraper(self):
        port = self.listen("0")
        idle = [self.enterContext(socket.create_connection(("127.0.0.1", port)))
                for _ in range(400)]
        self.assertEqual(self.request(port)[0], 200)
        # Had it waited for time-outs, the oldest hundreds would be gone and the newest be next.
        self.assertEqual(idle[0].recv(1), b"")
        for link in (idle[-100], idle[-1]):
            link.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            self.assertRegex(link.recv(20), rb"^HTTP/1.. 200")

    def test_bad_addresses(self):
        taken = self.enterContext(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        for address, says in (("localhost", "takes HOST:PORT"), (":65536", "takes HOST:PORT"),
                              (f"127.0.0.1:{taken}", "Address already in use")):
            self.assert_refused("meter", "serve", "--listen", address, says=says)


if __name__ == "__main__":
    unittest.main()
