#!/bin/sh
# A stand-in for Qualcomm's l2cache_counters; module/l2cache_counters.c says what it counts.
# cpus: 8
# shellcheck source=/dev/null
. ./checks.sh
insmod l2cache_counters.ko || exit
l2=l2cache_counters
pmu=/sys/bus/event_source/devices/$l2

# The count of a line of text output, for each microsecond that elapsed.
rate() {
    awk -v event="$2" 'index($0, event) && !n++ { count = $1 } /time elapsed/ { print count / $1 / 1e6 }' "$1"
}

settings() {
    selected=$(cat $pmu/which_cluster_tenure)
    for cluster in 0 1; do
        echo $cluster >$pmu/which_cluster_tenure
        cat $pmu/low_tenure_threshold $pmu/mid_tenure_threshold
    done
    echo "$selected" | tee $pmu/which_cluster_tenure
}

sojourn stat -e $l2/ddr_read/,$l2/ddr_write/ -a sleep 1 2>all
near "reads of both clusters" "$(rate all ddr_read)" 900 1
near "writes of both clusters" "$(rate all ddr_write)" 600 1
sojourn stat -e $l2/cycles/ -C 2 sleep 1 2>one
near "cycles of CPU 2's cluster" "$(rate one cycles)" 100 1
sojourn stat -e $l2/low_range_occur/ -e $l2/mid_range_occur/ -e $l2/high_range_occur/ -C 4 sleep 10 2>ranges
near "low tenures" "$(rate ranges low_range)" 60 1
near "middle tenures" "$(rate ranges mid_range)" 20 1
near "high tenures" "$(rate ranges high_range)" 1920 1

sojourn stat -e $l2/cycles/ -C 2,3 sleep 1 2>two
near "two CPUs of a cluster count it once" "$(rate two cycles)" 100 1
perf stat -e $l2/cycles/ -C 2,3 sleep 1 2>theirs
near "perf counts it twice" "$(rate theirs cycles)" 200 2
sojourn stat -x, -o apart --per-cluster -a -e "{$l2/cycles/,$l2/ddr_read/}" sleep 1
near "cluster 0 apart" "$(field apart CLS0.*cycles 3)" 100000000 2
near "cluster 1 apart" "$(field apart CLS1.*ddr_read 3)" 600000000 2

sojourn stat -e $l2/cycles/,task-clock sleep 1 2>bare
near "a bare command counts both clusters" "$(rate bare cycles)" 300 1
says "and says so" bare "counted system-wide"
sojourn stat -e $l2/cycles/ -p 1 true 2>refused
says "-p is explained" refused "cannot tell tasks apart"
sojourn run -e $l2/cycles/ true 2>refused
says "regions are explained" refused "cannot tell tasks apart"
sojourn stat -a -e $l2/cycles/u true 2>refused
says "a modifier is explained" refused "leave out the modifier"
sojourn list $l2 >listed
says "list decodes" listed "yes    tenure group, serial 7, enable bit 6"

before=$(settings)
sojourn stat --tenure 100,400 -C 4 sleep 1 2>tenure
cat tenure
near "tenures up to 100" "$(rate tenure low_range)" 200 1
says "the histogram's first bar" tenure "|####                                    |  10%"
says "its last" tenure "|########################                |  60%"
check "the settings are back" [ "$(settings)" = "$before" ]
sojourn stat --tenure 100,400 -C 1 sh -c "echo 1 >$pmu/which_cluster_tenure; cat $pmu/low_tenure_threshold" >other 2>/dev/null
says "the other cluster is left alone" other 0x1e
sojourn stat --tenure 100,400 -a ./absent 2>/dev/null
check "they are back after an error" [ $? = 127 -a "$(settings)" = "$before" ]
setsid sojourn stat --tenure 100,400 -a sh -c 'kill -INT 0; sleep 100' 2>interrupted
check "they are back after Ctrl-C" [ $? = 130 -a "$(settings)" = "$before" ]
says "which still reports" interrupted "100 to 400"

sojourn stat --tenure 100,400 -a 2>ended &
until [ "$(cat $pmu/mid_tenure_threshold)" = 0x190 ]; do sleep 0.1; done
sojourn stat --tenure 5,6 -a true 2>second
says "a second run is refused" second "another \`sojourn stat --tenure\`"
kill $!
wait
check "they are back after SIGTERM" [ "$(settings)" = "$before" ]

echo 0 >/sys/devices/system/cpu/cpu5/online
sojourn stat -e $l2/cycles/ -C 4-5 true 2>offline
says "an offline CPU is named" offline "CPU 5 is offline"
