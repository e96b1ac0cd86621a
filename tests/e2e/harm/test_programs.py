"""Real programs give the same output and status under `sojourn run`, with everything on."""
# labels: plain
import os
import shutil
import unittest

from support import BUILD, NOBODY, SOJOURN, Case, program, regions, servers, threads, wait_until
from support.perf_events import needs_events

UNRULY = program("unruly")
SLOW = bool(os.environ.get("SOJOURN_TEST_SLOW"))
HELLO = '#include <stdio.h>\nint main(void) { puts("hello"); return 3; }\n'


class Harmless(Case):
    def assert_same(self, *command, status=0, **options):
        bare = self.execute(*command, status=status, **options)
        measured = self.measure(*command, flags=("--timeline", "--sample"), status=status,
                                **options)
        self.assertEqual((measured.stdout, measured.stderr), (bare.stdout, bare.stderr))
        return measured

    def script(self, text, **options):
        """Each run gets a fresh folder."""
        return self.assert_same("bash", "-ec", f'cd "$(mktemp -d -p .)"\n{text}', **options)

    def compile(self, *compiler):
        self.execute(*compiler, "-x", "c", "-", "-o", "hello", input=HELLO)


class Tools(Harmless):
    def test_bash(self):
        self.script("""trap 'echo trapped' USR1; kill -USR1 $$
            coproc cat; echo ping >&"${COPROC[1]}"; read -r line <&"${COPROC[0]}"; echo "$line"
            diff <(seq 3) <(seq 4) || echo "status $?"; yes | head -n 2; echo "${PIPESTATUS[@]}"
            (ulimit -f 0; ls -d /); (ulimit -n 8; ls -d /); env -i /bin/echo bare; exit 9""",
                    status=9)

    def test_make_with_gcc(self):
        self.script(f"""for name in a b c; do echo '{HELLO}' >$name.c; done
            make -s -j3 a b c; sha256sum a b c; ./a || echo $?""")

    def test_git(self):
        self.script("""export GIT_CONFIG_GLOBAL=/dev/null GIT_{AUTHOR,COMMITTER}_NAME=Test \\
                GIT_{AUTHOR,COMMITTER}_EMAIL=t@example.org GIT_{AUTHOR,COMMITTER}_DATE=@1000000000
            git init -q -b main; for n in 1 2 3; do seq ${n}000 >f$n; git add .; git commit -qm $n
            done; git gc -q; git grep --threads=4 -c 99; git log --format=%H; git fsck""")

    def test_xz_sort_and_sqlite(self):
        self.script("""seq 300000 | xz -T2 -0 --block-size=256KiB | tee packed | sha256sum
            xz -d <packed | sort --parallel=4 -S 50M -r | sha256sum
            sqlite3 db 'CREATE TABLE t AS SELECT value FROM generate_series(1, 50000);
                        PRAGMA threads = 4; CREATE INDEX i ON t (value);
                        SELECT sum(value) FROM t'""")

    def test_redis_with_jemalloc(self):
        # The server's own package would start a service; this is the same executable.
        self.script("""ln -s /usr/bin/redis-check-rdb redis-server
            ./redis-server --port 0 --unixsocket socket --save '' >/dev/null &
            until redis-cli -s socket ping >/dev/null 2>&1; do sleep 0.02; done
            redis-benchmark -s socket -n 2000 -t incr,lpush -q >/dev/null
            redis-cli -s socket llen mylist; redis-cli -s socket info memory | grep mem_allocator
            redis-cli -s socket bgsave; redis-cli -s socket shutdown nosave; wait $!""")

    def test_sojourn_under_sojourn(self):
        result = self.assert_same(SOJOURN, "run", "-o", "inner.json", program("timers"), "forms")
        inner = self.read_profile((self.folder / "inner.json").read_text())
        self.assertEqual(self.region(inner, "same")["calls"], 10)
        self.assertEqual(result.profile["processes"][0]["name"], "sojourn")


class Runtimes(Harmless):
    def test_cpython_test_suite(self):
        suites = ["test_gc", "test_threading", "test_subprocess"] if SLOW else ["test_thread"]
        command = "/usr/bin/python3", "-m", "test", "--junit-xml", "results.xml", *suites

        def outcome(result):
            totals = (self.folder / "results.xml").read_text().partition(">")[0]
            return result.returncode, totals
        self.assertEqual(outcome(self.execute(*command, status=None, timeout=500)),
                         outcome(self.measure(*command, status=None, timeout=500)))

    def test_jvm(self):
        (self.folder / "Main.java").write_text("""
            public class Main { public static void main(String[] arguments) throws Exception {
                System.out.println(java.util.stream.IntStream.range(0, 300000).parallel()
                    .mapToObj(Integer::toString).mapToLong(String::length).sum());
                System.gc();
                new ProcessBuilder("echo", "child").inheritIO().start().waitFor();
                System.exit(4); } }""")
        self.assert_same("java", "-XX:TieredStopAtLevel=1", "Main.java", status=4)

    def test_node(self):
        self.assert_same("node", "-e", """
            new (require('worker_threads').Worker)('console.log(6 * 7)', {eval: true});
            console.log(Array.from({length: 5e5}, (_, i) => ({i})).length,
                        String(require('child_process').execSync('echo child')));""")

    def test_rust_with_busy_threads(self):
        """Each of its threads has a signal stack of its own, which it frees as it ends."""
        self.execute("/usr/bin/rustc", "-O", "-o", "busy", "-", input="""
            use std::{sync::{Arc, Mutex}, thread};
            fn main() {
                let sum = Arc::new(Mutex::new(0usize));
                for _ in 0..20 {
                    let team: Vec<_> = (0..4).map(|_| {
                        let sum = sum.clone();
                        thread::spawn(move || for n in 0..50_000 {
                            *sum.lock().unwrap() += n.to_string().len();
                        })
                    }).collect();
                    team.into_iter().for_each(|each| each.join().unwrap());
                }
                println!("{}", sum.lock().unwrap());
            }""")
        self.assert_same("./busy")

    def test_go(self):
        self.assert_same("gofmt", input="package main\nfunc  main( ){ }\n")

    def test_busy_python_threads(self):
        self.assert_same("/usr/bin/python3", "-c", """if True:
            import concurrent.futures, os, signal, sys, threading
            def descends(depth): return descends(depth - 1) + 1 if depth else sum(steps())
            def steps(): yield from range(50)
            def works(seed): return sum(eval(f"descends({n % 1500})") for n in range(seed, 6000, 7))
            sys.setrecursionlimit(2000); sys.setswitchinterval(1e-4); threading.stack_size(1 << 20)
            with concurrent.futures.ThreadPoolExecutor(4) as pool:
                print(list(pool.map(works, range(4))), flush=True)
            if os.fork() == 0: os._exit(works(0) % 100)
            print(os.wait()[1], sys.flags, sys.getprofile(), sys.gettrace(), sys._xoptions,
                  signal.getsignal(signal.SIGPROF))
            sys.exit(5)""", status=5)

    def test_busy_ruby_threads(self):
        self.assert_same("ruby", "-e", """
            def steps = Fiber.new { 50.times.sum }.resume
            def descends(depth) = depth.zero? ? steps : descends(depth - 1) + 1
            lock, total = Mutex.new, 0
            4.times.map { |seed| Thread.new { (seed..6000).step(7) { |n|
                sum = eval("descends(#{n % 1500})"); lock.synchronize { total += sum } } }
            }.each(&:join)
            GC.compact; p total, $-w, ENV["RUBYOPT"]; exit 5""", status=5)

    def test_ruby(self):
        self.assert_same("ruby", "-e", """
            p 4.times.map { Thread.new { 50_000.times.map(&:to_s).size } }.map(&:value)
            Process.wait(fork { GC.start; exit 2 }); p $?.exitstatus, `echo child`""")


class Timed(Harmless):
    """With perf denied, running threads are sampled by a signal."""

    tools = (program("without_perf"), SOJOURN)

    def measure(self, *command, flags=(), **options):
        return self.execute(*self.tools, "run", "--no-save", "-o", "profile.json", "--timeline",
                            "--", *command, **options)

    def assert_sampled(self, function):
        profile = self.read_profile((self.folder / "profile.json").read_text())
        self.assertIn(function, " ".join(name for sample in profile["wall_samples"]
                                         if sample["state"] == "run" for name in sample["stack"]))


class TimedTools(Timed, Tools):
    test_sojourn_under_sojourn = None

    def test_postgresql(self):
        cluster = servers.PostgreSQL(self)
        query = "SELECT sum(length(md5(n::text))) AS total FROM generate_series(1, 300000) n"
        self.tools = ("./without_perf", "bin/sojourn")
        self.assert_same(cluster.bin / "postgres", "--single", "-D", "data", "-c", "jit=off", "-c",
                         "log_min_messages=panic", "postgres", input=query, **cluster.user)
        self.assert_sampled("PostgresMain")


class TimedRuntimes(Timed, Runtimes):
    def test_go_that_is_entered(self):
        (self.folder / "main.go").write_text("""package main
            // static int twice(int n) { return 2 * n; }
            import "C"
            import "syscall"
            func spin(done chan int) {
                sum := 0
                for i := 0; i < 100000000; i++ { sum += i % 7 }
                done <- sum % 1000 + int(C.twice(1)) }
            func main() {
                done := make(chan int)
                for i := 0; i < 4; i++ { go spin(done) }
                println(syscall.Setgid(syscall.Getgid()) == nil, <-done, <-done, <-done, <-done) }
            """)
        self.execute("go", "build", "-o", "spinner", "main.go",
                     env={"GOCACHE": BUILD / "go-cache"})
        self.assert_same("./spinner")
        self.assert_sampled("main.spin")


class Oddities(Harmless):
    def test_program_built_with_asan(self):
        self.compile("gcc", "-fsanitize=address")
        for prefix in ((), ("env", "ASAN_OPTIONS=detect_leaks=1")):
            self.assert_same("setarch", "-R", *prefix, "./hello", status=3)

    def test_program_of_another_c_library(self):
        self.compile("musl-gcc")
        self.assert_same("./hello", status=3)
        self.assert_same("sh", "-c", "./hello; PATH=$PWD /usr/bin/env hello", status=3)
        self.assert_same("/usr/bin/python3", "-c",
                         "import os; os.waitpid(os.posix_spawn('hello', ['x'], os.environ), 0)")

    def test_a_faked_clock_fools_the_program_alone(self):
        result = self.assert_same("faketime", "2001-01-01", "sh", "-c", "sleep 0.05; date +%Y")
        self.assertEqual(result.stdout, "2001\n")
        elapsed_ns = result.profile["runs"][0]["elapsed_ns"]
        for thread in threads(result.profile):
            self.assertLess(thread["time"]["wall_ns"], 2 * elapsed_ns, thread)

    def test_processes_in_a_pid_namespace_are_counted_once(self):
        unshare = "unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"
        if self.execute(*unshare, "true", status=None).returncode:
            self.skipTest("pid namespaces are not allowed here")
        script = ("import threading, time; thread = threading.Thread(target=time.sleep, args=[0.5])"
                  "; thread.start(); thread.join(); raise SystemExit(3)")
        profile = self.assert_same(*unshare, "sh", "-c", f"/usr/bin/python3 -c '{script}'; exit $?",
                                   status=3).profile
        python, = [each for each in profile["processes"] if each["name"] == "python3"]
        self.assertEqual((python["exit_code"], len(python["threads"])), (3, 2))
        self.assertEqual(python["threads"][0]["tid"], python["pid"])
        self.assertEqual(profile["processes"][python["parent"]]["name"], "sh")
        self.assertEqual(profile["drops"], [])

    def test_closing_every_descriptor(self):
        result = self.assert_same(UNRULY, "closes_everything")
        self.assertEqual((self.folder / "written").read_text(), "0 1\n")
        self.assertEqual(len(regions(result.profile)), 500)

    def test_daemon_outlives_the_run(self):
        os.mkfifo(self.folder / "gate")
        self.measure(UNRULY, "daemonises")
        (self.folder / "gate").write_text("x")
        wait_until((self.folder / "survived").exists, "the daemon has done its work")

    def test_seccomp_filter_that_kills(self):
        for way in ("prctl", "seccomp"):
            self.assert_same(UNRULY, "confines_itself", way, status=5)
            result = self.measure(UNRULY, "confines_itself", way, "timed", status=5)
            self.assertEqual(len(regions(result.profile)), 3)
            self.assertIn("confined itself with seccomp", result.profile["warnings"][0])

    @needs_events
    def test_seccomp_filter_that_only_counters_would_offend(self):
        self.assertEqual(len(regions(self.measure(UNRULY, "forbids_fcntl").profile)), 5)
        counted = self.measure(UNRULY, "forbids_fcntl", flags=("-e", "alignment-faults"))
        self.assertIn("confined itself with seccomp", counted.profile["warnings"][0])
        counted = self.measure(UNRULY, "forbids_perf", flags=("-e", "alignment-faults"))
        self.assertEqual(len(regions(counted.profile)), 5)
        self.assertIn("might punish perf_event_open", " ".join(counted.profile["warnings"]))

    @unittest.skipUnless(os.geteuid() == 0, "changing the user needs root")
    def test_setuid_program_and_change_of_user(self):
        self.folder.chmod(0o755)
        shutil.copy("/usr/bin/id", self.folder)
        os.chown(self.folder / "id", NOBODY, NOBODY)
        (self.folder / "id").chmod(0o4755)
        self.assert_same("./id", "-u")
        private = self.temporary_folder(None)
        shutil.copytree(BUILD / "lib", private / "lib", symlinks=True)
        self.assert_same("setpriv", f"--reuid={NOBODY}", "id", "-u",
                         env={"SOJOURN_AGENTS": private / "lib" / "sojourn"})


unittest.main()
