/*
 * What is decided just before a Go program starts, by `sojourn` for its command and by the exec
 * wrappers for any other. GODEBUG=gctrace=1 cannot be taken back: the runtime prints to whatever
 * descriptor 2 has become, and children inherit it. So only a program that has no code to start
 * another or to get a new descriptor 2 is given it, and only if its stderr is the relay's pipe.
 *
 * These functions use no heap, and may change errno.
 */
#pragma once

#include "base/macros.h"

#include <elf.h>

/* Set only while Go is traced: the inode of the relay's pipe. */
#define GO_RELAY_VARIABLE "SOJOURN_GO"

#define GO_TRACE_SETTING "gctrace=1"
#define GO_ANNOUNCEMENT_MARK "\0\377sojourn-go\377\0"

enum go_trace {
    GO_NOT_GO,
    GO_POLLED,      /* It prints no lines. */
    GO_OUR_TRACE,   /* Its lines are taken out of stderr. */
    GO_USERS_TRACE, /* Its lines stay. */
};

/* Goes down the relay's pipe ahead of the program's lines. One with the same instant amends it. */
struct go_announcement {
    char mark[16];
    int64_t started_ns;
    int64_t pid;   /* UNKNOWN until a spawn has returned. */
    int64_t trace; /* GO_NOT_GO if the start failed. */
};

/* Finds a section in a 64-bit ELF file. */
bool go_file_section(int descriptor, const char *name, Elf64_Shdr *section);

bool go_file_is_go(int descriptor);

/* Whether a value of GODEBUG, which may be NULL, has Go print its trace. */
bool go_settings_ask_for_trace(const char *settings);

/* `search` means through PATH. `settings` is the GODEBUG that the program would get. */
enum go_trace go_start_judge(const char *program, bool search, const char *settings);

/* Writes to stderr, which must be the relay's pipe. False if the relay will not hear of it. */
bool go_start_announce(int64_t started_ns, int64_t pid, enum go_trace trace);
