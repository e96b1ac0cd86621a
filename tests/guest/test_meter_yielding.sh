#!/bin/sh
# The meter and a group that needs all seven counters of the core.
# targets: sojourn_meter_daemon
# files: meter.sh in_region.c
# shellcheck source=tests/guest/checks.sh
. ./checks.sh
# shellcheck source=tests/guest/meter.sh
. ./meter.sh
i=instructions
group="{cycles,$i,$i,$i,$i,$i,$i}"
printf '%s\n' 'cycles event counter cycles' "+ $i event counter $i" >counters
{ cat counters && echo 'timer event interrupt timer'; } >mixed

# For a minute at a time the meter is on two counters.
serve --table counters ticks:3600 all
check "STATUS says how it notices" status_has "to any program, noticed when it opens"
kill -STOP "$daemon"
perf stat -x, -o starved -e "$group" true
says "a meter that cannot step aside starves perf" starved "<not counted>"
kill -CONT "$daemon"

sojourn stat -x, -o ours -e "$group" true
check "sojourn stat counts from the first instruction" [ "$(field ours cycles 5)" = 100.00 ]
within "resumes after sojourn stat" 2 status_has "CPU0: on, TICKS"

SOJOURN_EVENTS=cycles ./in_region sojourn meter status >inside
says "the meter is off when the library counts" inside "CPU0: on, yielded"
within "resumes after the library" 2 status_has "CPU0: on, TICKS"

# perf counts from one second after it has opened its events.
perf stat -x, -o theirs -D 1000 -e "$group" sh -c 'sleep 1.2; ls / >/dev/null' 2>/dev/null
check "perf counts all the time within a second" [ "$(field theirs cycles 5)" = 100.00 ]
within "resumes after perf" 2 status_has "CPU0: on, TICKS"
stop

serve --table mixed all
perf stat -o /dev/null -a -e "$group" &
perf=$!
within "yields to perf -a" 1 status_has "Yielded to: perf (pid $perf)"
counted=$(figure 0 cycles 4,5)
timed=$(figure 0 timer 5)
sleep 2
check "yielded time adds nothing" [ "$(figure 0 cycles 4,5)" = "$counted" ]
near "an entry without a counter goes on" $(($(figure 0 timer 5) - timed)) 2000000000 5
kill -KILL $perf
within "resumes after perf is killed" 2 status_has "CPU0: on, TICKS"
sleep 0.1
check "and counts again" [ "$(figure 0 cycles 4,5)" != "$counted" ]
check "the timer's interrupts are told from the devices'" [ "$(figure 0 timer 4)" -gt 60 ]
perf stat -o /dev/null -e page-faults sh -c 'sleep 1; sojourn meter status' >inside
says "software events are no reason to yield" inside "CPU0: on, TICKS"
stop
