/*
 * GPTL's timers are regions: the runtime keeps their figures, and the tables here are made from
 * those on request. Only the times that a caller hands over are kept in this library.
 *
 * It serves two dialects, upstream's and that of the fork in CESM and E3SM ("CIME"). Their symbols
 * are the same, so a call that only the fork has tells them apart.
 */
#pragma once

#include "gptl.h"
#include "runtime/regions/gptl.h"

enum print_mode {
    PRINT_OVERWRITE = 1,
    PRINT_APPEND = 2
};

struct gptl_settings {
    bool initialized;
    bool disabled;
    bool is_cime;
    bool quotes;
    bool abort_on_error;
    int depth_limit;
    int print_mode;
};

extern struct gptl_settings gptl_settings __attribute__((visibility("hidden")));

/* Terminated and cut to size. */
struct gptl_name {
    char text[GPTL_NAME_BYTES + 1];
};

/* Says it on stderr, and gives -1. */
int gptl_fail(const char *function, const char *format, ...) PRINTF_LIKE(2, 3);

/* Call after a change of the settings that starts and stops obey. */
void gptl_settings_changed(void);

/* At GPTLinitialize, whose caller is thread 0. */
void gptl_threads_begin(void);

/* GPTL's number for the thread with that id, or with 0 for the caller. -1 if it has none. */
int gptl_thread_number(int64_t tid);

/* Appends the times that were handed over, as sjp_gptl_paths does. */
int gptl_given_paths(const char *name, gptl_paths *paths);
void gptl_given_forget(const char *name);
int gptl_give(const char *name, double seconds, int calls);

/* With the prefixes of the moment. Empty if timers are off, or if `name` is. */
struct gptl_name gptl_full_name(const char *name, size_t length);

int gptl_set_prefix(const char *prefix, size_t length);

/* A communicator of any MPI: an int or a pointer. */
typedef uintptr_t communicator;

communicator gptl_communicator_from_fortran(int handle);
EXPORTED int GPTLpr_summary(communicator world);
EXPORTED int GPTLpr_summary_file(communicator world, const char *path);
EXPORTED int GPTLbarrier(communicator world, const char *name);

/* The first five figures of /proc/self/statm, in pages: size, resident, shared, text and data. */
int gptl_memory_pages(int pages[5]);
