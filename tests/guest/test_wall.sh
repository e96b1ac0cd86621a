#!/bin/sh
# Wall-clock stacks on aarch64, which has other registers, system calls and signal frames.
# files: ../programs/wall/verdicts.c ../programs/wall/shares.c ../programs/without_perf.c
# shellcheck source=/dev/null
. ./checks.sh

# Of the time of the folded stacks that match a pattern, the percentage that match another too.
share() {
    awk -v some="$1" -v right="$2" '$0 ~ some { all += $NF; if ($0 ~ right) good += $NF }
        END { print int(100 * good / (all + 1)) }' found.folded
}

without_timers() {
    sh -c 'ulimit -i 3 && exec "$@"' sh "$@"
}

for before in without_timers ./without_perf; do
    $before sojourn run --save found.sjr -o found.json ./shares turns 0.5 20000 10000 20000 >truth.txt
    sojourn report --format folded --table wall_samples -o found.folded found.sjr
    check "$before: waits reach main" [ "$(share timer '_start;.*main;.*_wait;')" -ge 95 ]
    sojourn report --format folded --table wall_samples --state run -o found.folded found.sjr
    check "$before: work reaches main, also from the vDSO" \
        [ "$(share . '_start;.*main;.*compute')" -ge 95 ]
    near "$before: its time" "$(awk '/;compute/ { all += $NF } END { print all }' found.folded)" \
        "$(sed -n 's/.*"compute".*"run":\([0-9]*\).*/\1/p' truth.txt)" 20
done

./without_perf sojourn run --no-save -o found.json ./verdicts semaphore
grep -A 1 '"bottlenecks"' found.json >first.json
says "the verdict follows a semaphore" first.json '"fetch_item"'
