#!/bin/sh
# For the meter's scripts to source.
export SOJOURN_METER_DIR=/tmp/meter

now() {
    cut -d ' ' -f 1 /proc/uptime
}

# within WHAT SECONDS COMMAND...: the command, tried again and again, succeeds in that time.
within() {
    title=$1 limit=$2 began=$(now)
    shift 2
    tries=0
    until "$@" || [ $((tries += 1)) -gt $((limit * 20)) ]; do
        sleep 0.05
    done
    took=$(awk -v a="$began" -v b="$(now)" 'BEGIN { print b - a }')
    check "$title: $took s" awk -v took="$took" -v limit="$limit" 'BEGIN { exit took >= limit }'
}

status_has() {
    sojourn meter status 2>/dev/null | grep -q -e "$1"
}

serve() {
    sojourn meter serve "$@" &
    daemon=$!
    until [ -S $SOJOURN_METER_DIR/meter.sock ]; do
        kill -0 "$daemon" || exit
        sleep 0.1
    done
}

stop() {
    kill "$daemon"
    wait "$daemon"
    rm -r $SOJOURN_METER_DIR
}

# figure CPU ENTRY COLUMN: 4 is the value, and 5 the elapsed time.
figure() {
    sojourn meter show --format csv | grep "^$1,\"$2\"," | cut -d , -f "$3"
}

# rate CPU ENTRY: for each microsecond.
rate() {
    figure "$1" "$2" 4,5 | awk -F , '{ print $1 / $2 * 1000 }'
}
