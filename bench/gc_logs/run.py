"""How fast GC logs are read, and in how much memory."""

import os
import pathlib
import re
import subprocess
import tempfile

import harness

LOG_BYTES = 100_000_000
JAVA = ["java", "-XX:+UseG1GC", "-Xms128m", "-Xmx128m", "-cp", str(harness.program("")), "Trees"]
GO = [str(harness.program("trees-go"))]
NODE = "const kept = []; for (let i = 0; i < 5e6; i++) kept[i % 1e4] = {i}"
READ: harness.Command = [harness.SOJOURN, "gc", "--level", "0", "--read"]


def real_logs(folder: pathlib.Path) -> dict[str, str]:
    def output(command: list[str]) -> str:
        return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT).stdout

    output([JAVA[0], f"-Xlog:gc*:file={folder}/full:time,uptime,level,tags",
            f"-Xlog:gc:file={folder}/plain", "-Xmn4m", *JAVA[1:], "1500"])
    return {"JVM, gc*": (folder / "full").read_text(),
            "JVM, gc": (folder / "plain").read_text(),
            "Go": output(["env", "GODEBUG=gctrace=1", *GO, "300"]),
            "V8": output(["node", "--trace-gc", "--max-semi-space-size=1", "-e", NODE])}


def peak_megabytes(path: pathlib.Path) -> float:
    peak = subprocess.run(["/usr/bin/time", "-f", "%M", *READ, path], check=True, text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE).stderr
    return int(peak) / 1024


def measure_reading(folder: pathlib.Path) -> None:
    path = folder / "gc.log"
    logs = real_logs(folder)
    for name, text in logs.items():
        path.write_text(text * (LOG_BYTES // len(text)))
        best = min(harness.seconds([*READ, path]) for _ in range(3))
        printing = min(harness.seconds([harness.SOJOURN, "gc", "--read", path]) for _ in range(2))
        summary = subprocess.run([*READ, path], check=True, text=True, capture_output=True).stdout
        count = re.findall(r"[\d,]+ collections", summary)[0]
        harness.at_least(f"reading: {name}", os.path.getsize(path) / best / 1e6, 200, "MB/s",
                         f"{count}, {peak_megabytes(path):.0f} MiB")
        harness.show("  and printing each line", os.path.getsize(path) / printing / 1e6, "MB/s")
    path.write_text(logs["JVM, gc"])
    alone = peak_megabytes(path)
    line = "2024-05-01 10:00:00 INFO served /index.html in 12 ms\n"
    path.write_text(line * (LOG_BYTES // len(line)) + logs["JVM, gc"])
    best = min(harness.seconds([*READ, path]) for _ in range(3))
    harness.at_least("reading: the program's own output", LOG_BYTES / best / 1e6, 200, "MB/s")
    harness.at_most("memory that 100 MB of it adds", peak_megabytes(path) - alone, 1, "MiB")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        measure_reading(pathlib.Path(name))
    harness.finish()


if __name__ == "__main__":
    main()
