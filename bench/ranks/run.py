"""Merging the recordings of 4,096 ranks, each a copy of one real recording with its own rank."""

import os
import pathlib
import shutil
import sqlite3
import subprocess
import tempfile
import time

import harness

RANKS = 4096
REGIONS = 200


def record_job(folder: pathlib.Path) -> list[str]:
    first = folder / "first"
    subprocess.run([harness.SOJOURN, "run", "--save", first, "-o", os.devnull, "--",
                    harness.program("rank")], check=True)
    database = sqlite3.connect(first, isolation_level=None)
    database.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
    if not database.execute("SELECT count(*) FROM wall_samples").fetchone()[0]:
        raise SystemExit("the recording has no stacks")
    names = [f"sojourn.{rank}.sjr" for rank in range(RANKS)]
    for rank, name in enumerate(names):
        database.execute("UPDATE runs SET rank = ?, ranks = ?", (rank, RANKS))
        database.execute("UPDATE processes SET rank = ?", (rank,))
        shutil.copy(first, folder / name)
    database.close()
    return sorted(names)


def merge(folder: pathlib.Path, names: list[str], form: str, in_each_row: str) -> None:
    started = time.perf_counter()
    process = subprocess.Popen([str(harness.SOJOURN), "report", "--format", form, "-o", "report",
                                *names], cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    elapsed = time.perf_counter() - started
    if status or " ".join((folder / "report").read_text().split()).count(in_each_row) < REGIONS:
        raise SystemExit("the report lacks regions or ranks")
    harness.at_most(f"merge 4,096 ranks of 200 regions to {form}: time", elapsed, 10, "s")
    harness.at_most(f"merge 4,096 ranks of 200 regions to {form}: peak memory",
                    usage.ru_maxrss * 1024 / 1e6, 200, "MB")


with tempfile.TemporaryDirectory(prefix="sojourn-bench-") as temporary:
    recordings = record_job(pathlib.Path(temporary))
    merge(pathlib.Path(temporary), recordings, "text", " 4,096 409,600 ")
    merge(pathlib.Path(temporary), recordings, "json", '"count":4096,"calls":409600')
harness.finish()
