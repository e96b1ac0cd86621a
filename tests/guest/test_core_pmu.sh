#!/bin/sh
# Counts under the kernel's real driver for Arm's PMU.
# files: exact.c
# shellcheck source=/dev/null
. ./checks.sh

fails() {
    ! "$@" >/dev/null
}

check "a region is exact by read" ./exact read
check "a direct read needs the sysctl" fails ./exact direct
sojourn doctor >findings
says "doctor names the sysctl" findings perf_user_access
echo 1 >/proc/sys/kernel/perf_user_access
# Alone, the library could not read that filter, and would stop at the sight of it.
check "a region is exact by direct read, with read and ioctl forbidden" \
    sojourn run --no-save -o /dev/null ./exact direct
sojourn doctor >findings
says "doctor sees direct reads" findings "without a system call"
check "a region's scaled counts are within 1%" sojourn run --no-save -o shared.txt ./exact shared
says "they are marked" shared.txt "~"

events=instructions:u,cycles:u,inst_retired,r08:u
sojourn stat -x, -o ours -e $events ./exact 50000000
perf stat -x, -o theirs -e $events ./exact 50000000
for event in instructions:u cycles:u r08:u; do
    near "$event agrees with perf" "$(field ours ,$event 1)" "$(field theirs ,$event 1)" 0.01
done
near "inst_retired agrees with perf" "$(field ours ,inst_retired 1)" "$(field theirs ,inst_retired 1)" 1
near "the total is the loop's" "$(field ours ,instructions:u 1)" 50000000 1
near "IPC" "$(field ours ,instructions:u 6)" 1 1

six=instructions:u,instructions:u,instructions:u,instructions:u,instructions:u,instructions:u
sojourn stat -x, -o shared -e $six,$six ./exact 400000000
for line in 3 8 9 14; do
    near "a scaled count" "$(sed -n ${line}p shared | cut -d , -f 1)" 400000000 1
    near "its coverage" "$(sed -n ${line}p shared | cut -d , -f 5)" 50 20
done

sojourn stat -o group -e "{$six,$six}" true
says "a group that cannot fit is explained" group "together with the rest of its group"
sojourn stat -x, -o weak -e "{$six,$six}:W" ./exact 100000000
check "a weak group is broken up" fails grep "not supported" weak

sojourn stat -o lacking -e l2-misses,cycles true
says "an event that the core lacks is not a 0" lacking "<not supported>      l2-misses"
sojourn list --encode instructions --format json >encoded
says "the PMU is found" encoded '"armv8_'
