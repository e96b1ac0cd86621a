/* Where a thread of another process is blocked, read without waking it. It takes ptrace rights. */
#pragma once

#include "base/macros.h"

enum {
    CALL_ARGUMENTS = 6
};

struct blocked_call {
    int64_t number; /* Negative outside any system call, as in a page fault. */
    uint64_t arguments[CALL_ARGUMENTS];
    uint64_t sp; /* 0 if the thread has exited. */
    uint64_t pc;
};

/* Parses /proc/PID/task/TID/syscall. False if the thread is runnable. */
bool blocked_call_parse(const char *text, struct blocked_call *call);

/* NULL for one that is newer than this build. */
const char *system_call_name(int64_t number);

/* Copies from a process up to where its memory ends, and returns how much that was. */
size_t process_read(int64_t pid, uint64_t address, void *to, size_t size);
