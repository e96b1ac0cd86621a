#!/bin/sh
# For the guest's scripts to source. A script that does so fails if any check did.
failures=0
trap '[ "$failures" = 0 ] || exit 1' EXIT

# check WHAT COMMAND...
check() {
    what=$1
    shift
    if "$@"; then
        echo "ok     $what"
    else
        echo "FAILED $what: $*"
        failures=$((failures + 1))
    fi
}

# near WHAT FIGURE TRUTH PERCENT
near() {
    check "$1: $2 against $3" awk -v a="$2" -v b="$3" -v p="$4" \
        'BEGIN { exit !(b + 0 > 0 && a + 0 >= b * (1 - p / 100) && a + 0 <= b * (1 + p / 100)) }'
}

# says WHAT FILE TEXT
says() {
    check "$1" grep -qF -e "$3" "$2"
    grep -qF -e "$3" "$2" || cat "$2"
}

# field FILE PATTERN COLUMN: of the first line of `stat -x,` output that matches.
field() {
    grep -e "$2" "$1" | head -n 1 | cut -d , -f "$3"
}
