#!/bin/sh
# The default table on two clusters of four CPUs, and CPUs that come and go.
# cpus: 8
# targets: sojourn_meter_daemon
# files: meter.sh
# shellcheck source=tests/guest/checks.sh
. ./checks.sh
# shellcheck source=tests/guest/meter.sh
. ./meter.sh
insmod l2cache_counters.ko || exit
online=/sys/devices/system/cpu/cpu2/online

serve ticks:6 all
for _ in $(seq 60); do
    taskset -c 2 sleep 0.05
done
check "cluster traffic is on one CPU of each cluster" \
    [ "$(sojourn meter show --format csv | grep memory-reads | cut -d , -f 1 | xargs)" = "0 4" ]
near "rotated reads of cluster 0" "$(rate 0 memory-reads)" 300 5
near "rotated writes of cluster 1" "$(rate 4 memory-writes)" 400 5
check "IPIs are timed" [ "$(figure 2 irq-ipi 4)" -gt 0 ]

perf stat -o /dev/null -C 5 -e l2cache_counters/cycles/ &
perf=$!
within "the cluster that perf counts is yielded" 1 status_has "CPU4: on, yielded"
check "and the other is not" status_has "CPU0-3: on, TICKS"
kill -KILL $perf

echo 0 >$online
within "a CPU is seen to go" 2 status_has "CPU2: offline"
sojourn meter ticks:6 all 2>remark
says "ALL goes past it" remark "offline CPU 2"
watched=$(figure 2 page-faults 5)
echo 1 >$online
sleep 3
check "it is watched again" [ "$(figure 2 page-faults 5)" -gt "$watched" ]
stop
