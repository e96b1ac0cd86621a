/* All of `use mfm_timer` but the start and the stop, which are in libsojourn. */
#include "calls.h"

#include <limits.h>

#define PAIRS(X) X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12)
#define PAIR_PARAMETERS(number) const int *option##number, const int *value##number
#define PAIR_ARGUMENTS(number) option##number, value##number

/* The Fortran type has this one member. */
struct log_handle {
    MFM_LogHandle handle;
};

typedef void line_procedure(const char *line, size_t length);

EXPORTED void mfm_timerinit_(const char *name, PAIRS(PAIR_PARAMETERS), size_t length)
{
    const int *const given[] = {PAIRS(PAIR_ARGUMENTS)};
    int words[COUNT_OF(given)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        if (given[i])
            words[count++] = *given[i];
    }
    struct mfm_name copy;
    sjp_mfm_init(terminate_name(&copy, name, length), words, count);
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
