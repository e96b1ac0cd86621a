"""The preload reaches no program that cannot load it, and changes no checker's report."""
# labels: plain
import os
import pathlib
import platform
import re
import shutil
import unittest

from support import BUILD, SOURCE, Case, program

HELLO = '#include <stdio.h>\nint main(void) { puts("hello"); return 0; }\n'
GO_PARENT = """package main
import (%s "os"; "os/exec")
func main() { child := exec.Command(os.Args[1]); child.Stderr = os.Stderr
              child.Stdout = os.Stdout; child.Run() }"""
THREADS = """
#include <pthread.h>
#include <stdio.h>
pthread_mutex_t locks[2];
int count;
void *work(void *first) {
    for (int i = 0; i < 50; i++) {
        char name[16];
        sprintf(name, "step %d", i);
        TIME(name);
    }
    if (WRONG == 1)
        count++;
    pthread_mutex_lock(&locks[WRONG == 2 && first]);
    pthread_mutex_lock(&locks[!(WRONG == 2 && first)]);
    pthread_mutex_unlock(&locks[0]);
    pthread_mutex_unlock(&locks[1]);
    return 0;
}
int main(void) {
    pthread_t threads[2];
    for (long i = 0; i < 2; i++) {
        pthread_create(&threads[i], 0, work, (void *)i);
        if (WRONG == 2)
            pthread_join(threads[i], 0);
    }
    for (int i = 0; WRONG != 2 && i < 2; i++)
        pthread_join(threads[i], 0);
}"""
LINKED = ("-include", SOURCE / "include" / "sojourn.h", "-DTIME(n)=sj_start(n),sj_stop(n)",
          f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lsojourn")


class Preloading(Case):
    def compile(self, text, *flags, compiler="gcc"):
        self.execute(compiler, "-g", "-x", "c", "-", "-o", "child", *flags, input=text)

    def assert_same(self, *command):
        alone = self.execute(*command)
        measured = self.measure(*command)
        self.assertEqual((measured.stdout, measured.stderr), (alone.stdout, alone.stderr))
        return measured.profile


class Children(Preloading):
    def make_jail(self, *programs):
        for each in programs:
            for path in [each, *re.findall(r"/\S+", self.execute("ldd", each).stdout)]:
                copy = self.folder / path.lstrip("/")
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, copy)

    def test_musl_below_static_and_go_parents(self):
        self.compile(HELLO, compiler="musl-gcc")
        self.assert_same(program("launcher"), "plain", "./child")
        self.assert_same("sh", "-c", '"$0" plain ./child', program("launcher"))
        self.assert_same("/usr/bin/python3", "-c",
                         "import os; os.execve(os.open('child', 0), ['child'], os.environ)")
        for imports in ("", '_ "os/user";'):  # Static, and then linked with libc.
            (self.folder / "parent.go").write_text(GO_PARENT % imports)
            self.execute("go", "build", "parent.go")
            self.assert_same("./parent", "./child")

    @unittest.skipUnless(platform.machine() == "x86_64", "only x86-64 runs i386 programs")
    def test_32_bits_below_a_static_parent(self):
        self.assert_same(program("launcher"), "plain", "/lib32/libc.so.6")

    @unittest.skipUnless(os.geteuid() == 0, "chroot needs root")
    def test_in_a_root_without_our_libraries(self):
        self.make_jail("/bin/sh")
        self.assert_same(program("launcher"), ".", "/bin/sh", "-c", "echo hello")
        self.assert_same("chroot", ".", "/bin/sh", "-c", "echo hello")
        self.assert_same(program("confined"), "shells_out", "chroot")

    def test_a_program_with_a_loader_of_its_own_is_entered_unless_that_is_older(self):
        [loader] = re.findall(r"/\S*ld-linux\S+", self.execute("ldd", "/bin/sh").stdout)
        contents = pathlib.Path(loader).read_bytes()
        older = re.sub(rb"(release version 2\.)\d\d", rb"\g<1>17", contents)
        copy = self.folder / "loader"
        self.compile("#include <unistd.h>\nint main(void) { return usleep(100000); }",
                     f"-Wl,--dynamic-linker={copy}")
        for bytes_, entered in ((contents, True), (older, False)):
            copy.write_bytes(bytes_)
            copy.chmod(0o755)
            for command in (["./child"], ["env", "./child"], ["./loader", "./child"]):
                self.assertEqual(self.assert_same(*command)["processes"][-1]["entered"], entered)

    @unittest.skipUnless(platform.machine() == "x86_64", "only x86-64 has both versions")
    def test_each_version_of_posix_spawn_keeps_its_way_with_scripts(self):
        (self.folder / "script").write_text("exit 0\n")
        (self.folder / "script").chmod(0o755)
        for version, result in (("GLIBC_2.2.5", "0\n"), ("GLIBC_2.15", "8\n")):
            self.compile(f"""#include <spawn.h>
                #include <stdio.h>
                __asm__(".symver posix_spawn, posix_spawn@{version}");
                int main(int argc, char **argv, char **envp) {{
                    printf("%d\\n", posix_spawn(0, "script", 0, 0, argv, envp)); }}""")
            self.assertEqual(self.measure("./child").stdout, result)


class Checkers(Preloading):
    def findings(self, run, *command):
        report = run("setarch", "-R", *command, status=None).stderr
        return re.findall(r"WARNING: ThreadSanitizer: [a-z -]+|ERROR SUMMARY: \d+|libsojourn",
                          report)

    def test_thread_sanitizer(self):
        expected = [], ["data race "], ["lock-order-inversion "]
        for wrong, found in enumerate(expected):
            found = [f"WARNING: ThreadSanitizer: {each}" for each in found]
            for flags in (["-DTIME(n)"], LINKED):
                self.compile(THREADS, "-fsanitize=thread", f"-DWRONG={wrong}", *flags)
                for run in (self.execute, self.measure):
                    self.assertEqual(self.findings(run, "./child"), found)

    def test_helgrind_and_drd(self):
        for tool, flags in (("helgrind", LINKED), ("drd", ["-DTIME(n)"])):
            self.compile(THREADS, "-DWRONG=0", *flags)
            self.assertEqual(self.findings(self.measure, "valgrind", f"--tool={tool}", "./child"),
                             ["ERROR SUMMARY: 0"])


unittest.main()
