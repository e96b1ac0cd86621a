#!/bin/sh
# The lock agent reads return addresses itself, and aarch64 keeps them in other places.
# files: ../programs/locks/holders.c
# shellcheck source=/dev/null
. ./checks.sh

for way in balanced tail_call monitor; do
    sojourn lockstat --user -s 3 -o found.json ./holders $way
    check "the holder's stack in $way" \
        grep -qE "\"holder_stack\":\[\"$way\+[^,]*,\"guilty\+[^,]*,\"main\+" found.json
done
