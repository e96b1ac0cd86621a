"""Recordings with chosen figures, for checking arithmetic and renderers exactly."""

import contextlib
import re
import sqlite3

from support import MS, STATES

APPLICATION_ID = 0x536a5263

# Names that would run, or break a file, if any output took them for more than text.
AWKWARD_NAMES = [
    b"</script><script>window.injected=1</script>", b"<!--<script>",
    b'<img src=x onerror="window.injected=1">', b"say \"hi\", it's; late", b"two\nlines 7",
    b"\x1b[31mred\x1b]0;title\x07", b"bad\xff\xfebytes", b"=1+1", b"back\\slash", b"__proto__",
    b"'); DROP TABLE regions; --", "幅の広い名前".encode(), "line\u2028\u202ebreak".encode(), b"%s%n",
]


def time_of(**ms):
    parts = {f"{state}_ns": round(ms.get(state, 0) * MS) for state in STATES}
    return {"wall_ns": sum(parts.values()), **parts}


class Recording:
    """One run of one process. Regions go to the thread that was added last."""

    def __init__(self, elapsed=1000, rank=None, name="app", **run):
        self.tables = {"regions": []}
        self.paths = {}
        self.stacks = {}
        self.add("runs", **{"command": name, "host": "host", "started_unix_ns": 10**18,
                            "elapsed_ns": round(elapsed * MS), "exit_code": 0, "rank": rank, **run})
        self.add("processes", run=0, pid=100, name=name, rank=rank, **time_of(run=elapsed))
        self.thread(name, run=elapsed)

    def add(self, table, **row):
        rows = self.tables.setdefault(table, [])
        rows.append({"id": len(rows), **row})
        return len(rows) - 1

    def thread(self, name, **ms):
        tid = 100 + len(self.tables.get("threads", []))
        self.last_thread = self.add("threads", process=0, tid=tid, name=name, count=1, start_ns=0,
                                    **time_of(**ms))
        self.paths = {}

    def region(self, *path, calls=1, **ms):
        time = time_of(**ms)
        mean = time["wall_ns"] // max(calls, 1)
        self.paths[path] = self.add(
            "regions", thread=self.last_thread, parent=self.paths.get(path[:-1]), name=path[-1],
            calls=calls, recursive_calls=0, open=0, min_ns=mean, mean_ns=mean, max_ns=mean,
            histogram=f"[[{mean},{calls}]]", **time)
        return self.paths[path]

    def lock(self, name, ms, region=None, **fields):
        return self.add("locks", **{
            "process": 0, "space": "user", "event": "adaptive-block", "lock": name, "count": 10,
            "total_ns": round(ms * MS), "region": region, "caller": "update+0x10 (grid.c:7)",
            **fields})

    def event(self, region, start, length, kind="call", **fields):
        self.add("events", thread=self.last_thread, kind=kind, region=region,
                 start_ns=round(start * MS), duration_ns=round(length * MS), **fields)

    def stack(self, *frames):
        """Outermost first. A frame is "function", "function:LINE" or "function@MODULE"."""
        if frames and frames not in self.stacks:
            name, _, module = frames[-1].partition("@")
            name, line = re.fullmatch(r"(.*?)(?::(\d+))?", name, re.DOTALL).groups()
            frame = self.add("frames", function=name, module=f"/opt/{module or 'app'}",
                             file=line and "/src/app.c", line=line and int(line),
                             kind="marker" if name.startswith("[") else "native")
            self.stacks[frames] = self.add("stacks", frame=frame, caller=self.stack(*frames[:-1]))
        return self.stacks.get(frames)

    def wall(self, frames, ms, state="run", cause=None, on=None, idle=False, region=None,
             **fields):
        """A wall sample of the last thread. `frames` are joined by blanks, or a list."""
        thread = self.tables["threads"][self.last_thread]
        self.add("wall_samples", process=thread["process"], thread=self.last_thread,
                 tid=thread["tid"], state=state, cause=cause, object=on, idle=idle, region=region,
                 stack=self.stack(*(frames.split() if isinstance(frames, str) else frames)),
                 count=max(round(ms), 1), wall_ns=round(ms * MS), **fields)

    def bottleneck(self, frames, ms, state="run", cause=None, on=None, region=None):
        """Of the last thread. `frames` are joined by blanks."""
        self.add("bottlenecks", run=0, process=0, thread=self.last_thread, ns=round(ms * MS),
                 state=state, cause=cause, object=on, region=region,
                 stack=self.stack(*frames.split()))

    def interval(self, start, length, state, **fields):
        self.add("intervals", thread=self.last_thread, state=state, start_ns=round(start * MS),
                 duration_ns=round(length * MS), **fields)

    def save(self, path):
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            version = 2 if self.stacks else 1
            database.executescript(f"PRAGMA synchronous = OFF; PRAGMA user_version = {version};"
                                   f"PRAGMA application_id = {APPLICATION_ID}; BEGIN")
            for table, rows in self.tables.items():
                columns = list({"id": None, **{key: None for row in rows for key in row}})
                database.execute(f"CREATE TABLE {table} ({', '.join(map(repr, columns))})")
                database.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(columns))})",
                                     [[row.get(column) for column in columns] for row in rows])
        return path


def importer(commits, parser="parse"):
    """Parses for 500 ms, and syncs a log for 0.3 ms in each commit."""
    recording = Recording(600 + 0.3 * commits)
    commit = recording.region("commit", calls=commits, sleep=0.3 * commits)
    recording.bottleneck("main insert commit fdatasync@libc.so.6", 0.3 * commits, "sleep", "disk",
                         "orders.wal", commit)
    recording.bottleneck(f"main read_rows {parser}", 500)
    recording.bottleneck("main insert", 100)
    return recording


def pipeline():
    """Main parses, then joins two workers. One of them syncs a log, and the other idles."""
    recording = Recording()
    recording.wall("main parse:20", 240, critical_ns=240 * MS)
    recording.wall("main parse:22", 60, critical_ns=60 * MS)
    recording.wall("main finish", 700, "sleep", "join", "worker-2", critical_ns=0)
    recording.interval(0, 300, "run", critical=1)
    recording.interval(300, 700, "sleep", cause="join", object="worker-2")

    recording.thread("worker-10", run=100, sleep=900)
    recording.wall("work commit fsync@libc.so.6", 100, "sleep", "disk", "a.wal", critical_ns=0)
    recording.wall("work next_job", 800, "sleep", "condition", idle=True, critical_ns=0)

    recording.thread("worker-2", run=200, sleep=500)
    batch = recording.region("batch", run=200, sleep=500)
    store = recording.region("batch", "store", sleep=500)
    sync = "work commit fsync@libc.so.6"
    recording.wall(sync, 400, "sleep", "disk", "a.wal", region=store, critical_ns=400 * MS)
    recording.wall("work rotate fsync@libc.so.6", 100, "sleep", "disk", "a.wal", region=store,
                   critical_ns=100 * MS)
    recording.wall("work pack", 200, region=batch, critical_ns=200 * MS)
    recording.interval(300, 200, "run", critical=1)
    for start, length, frames in ((500, 400, sync), (900, 100, "work rotate fsync@libc.so.6")):
        recording.interval(start, length, "sleep", cause="disk", object="a.wal", critical=1,
                           stack=recording.stack(*frames.split()))

    recording.bottleneck(sync, 400, "sleep", "disk", "a.wal", store)
    recording.bottleneck("main parse:20", 300)
    recording.tables["bottlenecks"][-1]["thread"] = 0
    recording.bottleneck("work pack", 200, region=batch)
    recording.bottleneck("work rotate fsync@libc.so.6", 100, "sleep", "disk", "a.wal", store)
    return recording


def awkward_recording(ms=10):
    """Has each awkward name as a thread, a region, a lock, a function and a counter."""
    recording = Recording(name=AWKWARD_NAMES[0])
    for name in AWKWARD_NAMES:
        recording.thread(name, run=2 * ms, lock=ms, sleep=4 * ms)
        region = recording.region(name, run=ms, lock=ms, sleep=3 * ms)
        lock = recording.lock(name, ms, region, caller=name, holder=name, stack=name)
        recording.event(region, 0, 5 * ms, call=1)
        recording.event(region, 1, ms, kind="lock", lock_id=lock)
        recording.add("samples", process=0, tid=100, caller=name, stack=name, count=1, cpu_ns=MS)
        recording.add("region_counters", region=region, event=name, value=1)
        recording.add("collections", process=0, runtime=name, cause=name, kind=name, start_ns=0,
                      pauses=1, pause_ns=MS)
        recording.add("warnings", text=name)
    return recording
