/* All of `use mfm_timer` but the start and the stop, which are in libsojourn. */
#include "calls.h"

#include <limits.h>
#include <stdarg.h>

enum {
    INTERFACE_WORDS = 24,    /* The optional arguments of MFM_TimerInit in mfm_timer.inc. */
    LOWEST_ADDRESS = 1 << 16 /* Linux maps nothing below. */
};

/* The Fortran type has this one member. */
struct log_handle {
    MFM_LogHandle handle;
};

typedef void line_procedure(const char *line, size_t length);

static bool is_length(const int *argument)
{
    return argument && (uintptr_t)argument < LOWEST_ADDRESS;
}

/*
 * With the interface the name's length follows 24 addresses, which are NULL where absent. Without
 * one it follows as many as the caller gave, and is known by being too small for an address.
 */
EXPORTED void mfm_timerinit_(const char *name, ...)
{
    const int *given[MFM_WORD_LIMIT + 1];
    size_t count = 0;
    size_t first_null = SIZE_MAX;
    va_list arguments;
    va_start(arguments, name);
    for (;; count++) {
        given[count] = va_arg(arguments, const int *);
        if (!given[count] && first_null > count)
            first_null = count;
        if (is_length(given[count]) || count == MFM_WORD_LIMIT ||
            (first_null <= count && count >= INTERFACE_WORDS))
            break;
    }
    va_end(arguments);

    /* Any other NULL was the length of an empty name, and what followed it is no argument. */
    size_t length = is_length(given[count]) ? (uintptr_t)given[count] : 0;
    if (!length || (first_null < count && count != INTERFACE_WORDS))
        length = count = 0;

    int words[MFM_WORD_LIMIT];
    size_t word_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (given[i])
            words[word_count++] = *given[i];
    }
    struct mfm_name copy;
    sjp_mfm_init(terminate_name(&copy, name, length), words, word_count);
}

EXPORTED void mfm_timerreset_(const char *name, size_t length)
{
    struct mfm_name copy;
    MFM_TimerReset(terminate_name(&copy, name, length));
}

EXPORTED void mfm_timerstamp_(double *stamp)
{
    MFM_TimerStamp(stamp);
}

/* Models often open their standard units on files of their own, so those are what is meant. */
EXPORTED void mfm_timerprint_(const char *name, const struct log_handle *log, size_t length)
{
    MFM_LogHandle handle = log->handle;
    if (handle == MFM_LOG_STDOUT || handle == MFM_LOG_STDERR)
        handle = sjp_mfm_log_unit(handle == MFM_LOG_STDOUT ? OUTPUT_UNIT : ERROR_UNIT,
                                  sjp_fortran_write);
    struct mfm_name copy;
    MFM_TimerPrint(terminate_name(&copy, name, length), handle);
}

EXPORTED struct log_handle mfm_logfile_(const char *path, size_t length)
{
    char copy[PATH_MAX + 1] = "";
    length = trimmed_length(path, length);
    memcpy(copy, path, length < PATH_MAX ? length : PATH_MAX);
    return (struct log_handle){MFM_LogFile(copy)};
}

EXPORTED struct log_handle mfm_logunit_(const int *unit)
{
    return (struct log_handle){sjp_mfm_log_unit(*unit, sjp_fortran_write)};
}

static void call_procedure(const char *line, void *procedure)
{
    ((line_procedure *)procedure)(line, strlen(line));
}

EXPORTED struct log_handle mfm_logcallback_(line_procedure *procedure)
{
    return (struct log_handle){MFM_LogCallback(call_procedure, (void *)procedure)};
}
