"""The meter as Prometheus and systemd see it."""
# labels: plain

import json
import os
import re
import socket
import subprocess
import unittest
import urllib.error
import urllib.parse
import urllib.request

from support import SOJOURN, SOURCE, wait_until
from support.meter import CPUS, MODES, MeterCase

ODD_NAME = 'say"\\größe'
TABLE = MODES + f"{ODD_NAME} duration counter duration_time\nns event counter duration_time\n"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def unpack(package):
    folder = subprocess.check_output([SOURCE / "scripts/unpack-package", package], text=True)
    return folder.strip() + "/usr/bin/"


class Prometheus(MeterCase):
    def test_promtool_approves_and_a_server_scrapes(self):
        tools = promtool = unpack("prometheus")
        if not os.path.exists(tools + "promtool"):  # A package of its own from Debian 13.
            promtool = unpack("promtool")
        daemon = self.serve("--listen", ":0", "all", table=TABLE)
        target = re.search(r"http://(.*)/metrics", daemon.said)[1]
        self.wait_for_turns("ns")
        with DIRECT.open(f"http://{target}/metrics") as response:
            self.execute(promtool + "promtool", "check", "metrics", input=response.read().decode())

        (self.folder / "config").write_text(json.dumps({"scrape_configs": [{
            "job_name": "meter", "scrape_interval": "100ms",
            "static_configs": [{"targets": [target]}]}]}))
        # Bound but not listening, so that no other test is given the port meanwhile.
        reserved = self.enterContext(socket.socket())
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        server = self.start(tools + "prometheus", "--config.file=config", "--log.level=error",
                            "--storage.tsdb.path=data", f"--web.listen-address={address}")
        query = urllib.parse.quote("rate(sojourn_meter_duration_seconds_total[1m])"
                                   " / rate(sojourn_meter_elapsed_seconds_total[1m]) > 0")

        def share():
            self.assertIsNone(server.poll(), "prometheus has ended")
            try:
                with DIRECT.open(f"http://{address}/api/v1/query?query={query}") as response:
                    return [float(series["value"][1])
                            for series in json.load(response)["data"]["result"]
                            if series["metric"]["entry"] == ODD_NAME
                            and series["metric"]["cpu"] == str(CPUS[0])]
            except (urllib.error.URLError, ConnectionError):
                return []

        self.assertAlmostEqual(wait_until(share, "Prometheus has two samples", 180)[0], 1)


@unittest.skipUnless(os.path.exists("/usr/bin/systemd-analyze"), "this machine has no systemd")
class Systemd(MeterCase):
    def test_the_unit_is_valid_and_hardened(self):
        unit = self.folder / "sojourn-meter.service"
        text = (SOURCE / "src/meter/systemd" / unit.name).read_text()
        unit.write_text(text.replace("ExecStart=sojourn", f"ExecStart={SOJOURN}"))
        result = self.execute("systemd-analyze", "verify", "--man=no", unit)
        self.assertNotIn(unit.name, result.stderr)
        self.execute("systemd-analyze", "security", "--offline=yes", "--threshold=35", unit)


if __name__ == "__main__":
    unittest.main()
