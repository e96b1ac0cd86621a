#!/usr/bin/env bash
# Uses each command, agent and binding of the sojourn on PATH, with no checkout or build at hand.
set -euo pipefail
cd "$(mktemp -d)"
prefix=$(dirname "$(dirname "$(command -v sojourn)")")
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig SOJOURN_METER_DIR=$PWD/meter

says() {
    local pattern=$1 output
    shift
    if ! output=$("$@" 2>&1) || ! grep -qE "$pattern" <<<"$output"; then
        printf 'FAILED: %s\nwanted: %s\n%s\n' "$*" "$pattern" "$output" >&2
        exit 1
    fi
    echo "ok: ${*:1:6}"
}

cat >main.c <<'END'
#include <pthread.h>
#include <sojourn.h>
#include <unistd.h>
static pthread_mutex_t busy_lock = PTHREAD_MUTEX_INITIALIZER;
static void *work(void *unused)
{
    SJ_SCOPE("outside");
    pthread_mutex_lock(&busy_lock);
    usleep(300000);
    pthread_mutex_unlock(&busy_lock);
    return unused;
}
int main(void)
{
    pthread_t other;
    pthread_create(&other, NULL, work, NULL);
    work(NULL);
    return pthread_join(other, NULL);
}
END
printf '#include <sojourn.hpp>\nint main() { SJ_SCOPE("outside"); }\n' >main.cpp
printf "use mfm_timer\ncall MFM_TimerStart('outside')\ncall MFM_TimerStop('outside')\nend\n" >main.f90
cat >ranks.c <<'END'
#include <sojourn.h>
#include <sojourn_mpi.h>
int main(void)
{
    MPI_Init(NULL, NULL);
    sj_start("outside");
    sj_stop("outside");
    int result = sj_mpi_print(MPI_COMM_WORLD, stdout);
    MPI_Finalize();
    return result != 0;
}
END
cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.18)
project(Outside C CXX Fortran)
find_package(Sojourn REQUIRED)
foreach(language c cpp f90)
    add_executable(${language} main.${language})
endforeach()
target_link_libraries(c Sojourn::sojourn)
target_link_libraries(cpp Sojourn::sojourn)
target_link_libraries(f90 Sojourn::fortran)
END
build() {
    local flags
    read -ra flags < <(pkg-config --cflags --libs "$3")
    "$1" -g "$2" -o "$4" "${flags[@]}"
}
build gcc main.c sojourn c
build g++ main.cpp sojourn cpp
build gfortran main.f90 sojourn-fortran f90
build mpicc ranks.c sojourn-mpi ranks
cmake -B built -DCMAKE_BUILD_TYPE=Debug "-DCMAKE_PREFIX_PATH=$prefix" >/dev/null
cmake --build built >/dev/null
for program in {.,built}/{cpp,f90,c}; do
    says '^outside ' sojourn run -- "$program"
done
says '^outside ' env SOJOURN_REPORT=stderr ./c
says '^outside +2 ' mpirun -n 2 ./ranks
says '^outside ' sojourn run --no-save -- python3 -c $'import sojourn\nwith sojourn.region("outside"): pass'

says 'busy_lock .*main\.c:' sojourn report
says '<html' sojourn report --format html
says 'outside' sojourn diff sojourn.sjr.old sojourn.sjr
says '^outside ' sojourn run --no-save --no-gc --timeline --sample -e page-faults -- ./c
says '^outside ' sojourn run --no-save --no-locks -- ./c
says 'Adaptive mutex block: 1 event' sojourn lockstat -- ./c
says 'task-clock' sojourn stat -- ./c
says 'page-faults' sojourn list
says 'Nothing to recover' env "SOJOURN_TMPDIR=$PWD" sojourn recover
says '^ok +preloaded library' sojourn doctor
says 'SYNOPSIS' cat "$prefix/share/man/man1/sojourn-run.1"

echo 'class Main { public static void main(String[] words) { System.gc(); } }' >Main.java
printf 'package main\nimport ("runtime"; "time")\nfunc main() { runtime.GC(); time.Sleep(time.Second) }\n' \
    >collects.go
go build collects.go
says '^;;; GC-' sojourn gc -- python3 -c 'import gc; gc.collect()'
says '^;;; GC-user' sojourn gc -- node --expose-gc -e 'gc()'
says '^;;; GC-user' sojourn gc -- ruby -e 'GC.start'
says '^;;; GC-' sojourn gc -- guile -c '(gc)'
says '^;;; GC-' sojourn gc -- swipl -g garbage_collect -t halt
says '^;;; GC-user' sojourn gc -- java Main.java
says '^;;; GC-user' sojourn gc -- ./collects

# Wall-clock stacks, in each language and by attaching.
says 'waiting for a timer in work' sojourn run --no-save -- ./c
sleep 60 &
says 'waiting for a timer' sojourn run --no-save --pid $! --duration 0.5
kill $!
cat >Naps.java <<'END'
class Naps {
    static void nap() throws Exception { Thread.sleep(1000); }
    public static void main(String[] words) throws Exception { nap(); }
}
END
cat >naps.rs <<'END'
#[inline(never)]
fn nap() { std::thread::sleep(std::time::Duration::from_secs(1)); }
fn main() { nap(); }
END
rustc naps.rs
stacks() {
    sojourn run --no-save --format folded -- "$@"
}
says ';nap' stacks python3 -c $'import time\ndef nap(): time.sleep(1)\nnap()'
says ';nap' stacks ruby -e 'def nap; sleep 1; end; nap'
says ';nap' stacks node -e 'function nap() { child_process.execSync("sleep 1") }; nap()'
says ';Naps\.nap' stacks java Naps.java
says ';naps::nap' stacks ./naps
says ';runtime\.' stacks ./collects
sojourn doctor >findings
for check in 'waiting stacks' 'running stacks' Python Ruby Node Java; do
    says "^ok +$check" cat findings
done

# MPI, OpenMP and other libraries' timers.
cat >team.c <<'END'
#include <omp.h>
#include <unistd.h>
int main(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num())
        usleep(500000);
}
END
cat >gptl.c <<'END'
#include <gptl.h>
int main(void) { return GPTLinitialize() || GPTLstart("outside") || GPTLstop("outside"); }
END
cat >kokkos.cpp <<'END'
#include <Kokkos_Core.hpp>
int main(int count, char **words)
{
    Kokkos::ScopeGuard guard(count, words);
    Kokkos::parallel_for("outside", 10, [](int) {});
}
END
gcc -fopenmp team.c -o team
build gcc gptl.c sojourn-gptl gptl
g++ -I/usr/include/trilinos kokkos.cpp -ltrilinos_kokkoscore -o kokkos
says '"function": ?"MPI_Init"' sojourn run --no-save --format json -- mpirun -n 2 ./ranks
says 'omp end parallel' stacks ./team
says '^outside ' sojourn run --no-save -- ./gptl
says '^outside ' sojourn run --no-save -- ./kokkos

sojourn meter serve all 2>meter.log &
trap 'kill $!' EXIT
for _ in {1..100}; do
    sojourn meter status >/dev/null 2>&1 || sleep 0.1
done
says 'CPU 0' sojourn meter show --cpu 0
says 'page-faults' sojourn top --batch -n 1
