#!/bin/sh
# The GC agent's wrapper for dlsym has its own assembly for aarch64.
# files: looks_up.c
# shellcheck source=/dev/null
. ./checks.sh

sojourn gc -o /dev/null ./looks_up >found
says "the wrapper is in use" found "dlsym: sojourn"
says "the caller is kept" found "next execve: sojourn"
says "the handle is kept" found "execve in libc: libc"
check "no JVM is made up" grep -qx "JVM: nobody" found
