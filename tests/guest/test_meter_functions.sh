#!/bin/sh
# A function's exits are found among Arm's instructions too.
# targets: sojourn_meter_daemon
# files: meter.sh ../programs/meter/load.c
# shellcheck source=tests/guest/checks.sh
. ./checks.sh
# shellcheck source=tests/guest/meter.sh
. ./meter.sh

echo "it duration function $PWD/load watched_function" >table
serve --table table ticks:3600 all
./load calls 20 >bounds
sojourn meter noall
read -r least most <bounds
timed=$(figure 0 it 4)
check "the calls took at least $least ns" [ "$timed" -ge "$least" ]
check "and at most $most ns" [ "$timed" -le "$most" ]
stop
