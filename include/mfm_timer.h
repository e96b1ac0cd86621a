/*
 * Named timers for scientific models: timing and counters as one unit. They are Sojourn's regions,
 * so `sojourn run` reports them too. Link with `pkg-config --libs sojourn`.
 *
 * Blanks at the end of a name do not count. A mistake gets one line on stderr and a negative errno,
 * and the call is ignored. No call changes errno or stops the program.
 */
#ifndef MFM_TIMER_H
#define MFM_TIMER_H

#include <sojourn.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MFM_ALL_TIMERS "MFM_ALL_TIMERS"

/* The options. None is 0 or 1, so a value in an option's place is noticed. */
enum {
    MFM_STUB_TIMERS = 101, /* Calls return at once. */
    MFM_USRSYS = 102,      /* This thread's user and system time. */
    MFM_WALL = 103,
    MFM_LD1CACHE_MISS = 104,
    MFM_LD2CACHE_MISS = 105,
    MFM_CYCLES = 106,  /* This thread's. */
    MFM_ELAPSED = 107, /* Clock cycles, whoever ran. */
    MFM_FP_INSTR = 108,
    MFM_LOADSTORE_INSTR = 109,
    MFM_INSTR = 110,
    MFM_STALL = 111
};

/*
 * MFM_TimerInit(name, option, value, ...), outside threaded code; values are 1 or 0. MFM_ALL_TIMERS
 * sets the defaults for timers that are first started later. A timer's own options win over those.
 * Only a caller that bypasses the macro must end the list, with 0.
 */
SJ_API int MFM_TimerInit(const char *name, ...);
#define MFM_END_OF_OPTIONS_ (-0x7fffffff)
#define MFM_TimerInit(...) MFM_TimerInit(__VA_ARGS__, MFM_END_OF_OPTIONS_)

/* Each thread has its own timer of that name. */
SJ_API int MFM_TimerStart(const char *name);
SJ_API int MFM_TimerStop(const char *name);

/* Zeroes one timer, or MFM_ALL_TIMERS, in every thread. */
SJ_API int MFM_TimerReset(const char *name);

/* Sets `stamp` to CLOCK_MONOTONIC in seconds. */
SJ_API int MFM_TimerStamp(double *stamp);

/* Handles need no closing, and asking for the same place again gives the same handle. */
typedef int MFM_LogHandle;
#define MFM_LOG_STDOUT 1
#define MFM_LOG_STDERR 2

/* Appends to a file. In `path`, %r is the MPI rank and %p the pid. */
SJ_API MFM_LogHandle MFM_LogFile(const char *path);
SJ_API MFM_LogHandle MFM_LogStream(FILE *stream);

/* `callback` gets a line at a time, without its newline. */
SJ_API MFM_LogHandle MFM_LogCallback(sj_line_callback *callback, void *context);

/* Prints one timer, or MFM_ALL_TIMERS. If `log` cannot be written, the table goes to stderr. */
SJ_API int MFM_TimerPrint(const char *name, MFM_LogHandle log);

#ifdef __cplusplus
}
#endif

#endif
