/* The places that tables go to. A file is open only while it is written. */
#include "mfm.h"

#include "base/destination.h"
#include "base/job.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/* Only one of the places is set. */
struct log {
    MFM_LogHandle handle;
    FILE *stream;
    sj_line_callback *callback;
    void *context;
    unit_writer *writer;
    int unit;
    unsigned notes;
    struct log *next;
    char *path;
};

static struct log standard_error = {MFM_LOG_STDERR};
static struct log standard_output = {MFM_LOG_STDOUT, .next = &standard_error};
static struct log *logs = &standard_output; /* Newest first. None is ever removed. */
static MFM_LogHandle last_handle = MFM_LOG_STDERR;

/* There if the program has Fortran in it. */
extern void _gfortran_flush_i4(const int *unit) __attribute__((weak));

static bool is_same_place(const struct log *a, const struct log *b)
{
    if (a->path || b->path)
        return a->path && b->path && strcmp(a->path, b->path) == 0;
    return a->stream == b->stream && a->callback == b->callback && a->context == b->context &&
           a->writer == b->writer && a->unit == b->unit;
}

static MFM_LogHandle add_log(const char *function, struct log wanted)
{
    for (const struct log *log = ACQUIRE(logs); log; log = log->next) {
        if (is_same_place(log, &wanted))
            return log->handle;
    }
    int saved_errno = errno;
    size_t path_size = wanted.path ? strlen(wanted.path) + 1 : 0;
    struct log *log = malloc(sizeof(*log) + path_size);
    errno = saved_errno;
    if (!log) {
        mfm_mistake(ENOMEM, function, NULL, "out of memory; the log is stderr");
        return MFM_LOG_STDERR;
    }
    *log = wanted;
    log->path = wanted.path ? memcpy(log + 1, wanted.path, path_size) : NULL;
    log->handle = __atomic_add_fetch(&last_handle, 1, __ATOMIC_RELAXED);
    log->next = LOAD(logs);
    while (!__atomic_compare_exchange_n(&logs, &log->next, log, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
    return log->handle;
}

static MFM_LogHandle refuse(const char *function, const char *why)
{
    mfm_mistake(EINVAL, function, NULL, "%s; the log is stderr", why);
    return MFM_LOG_STDERR;
}

MFM_LogHandle MFM_LogFile(const char *path)
{
    static const char function[] = "MFM_LogFile";
    if (!path || !*path)
        return refuse(function, "the path is empty");
    /* The program may change its folder before it prints. */
    char absolute[PATH_MAX] = "";
    int saved_errno = errno;
    size_t length = *path != '/' && getcwd(absolute, sizeof(absolute) - 2) ? strlen(absolute) : 0;
    errno = saved_errno;
    if (length)
        absolute[length++] = '/';
    if (!job_expand_path(path, getpid(), absolute + length, sizeof(absolute) - length))
        return refuse(function, "the path is too long");
    return add_log(function, (struct log){.path = absolute});
}

MFM_LogHandle MFM_LogStream(FILE *stream)
{
    if (!stream)
        return refuse("MFM_LogStream", "the stream is null");
    return add_log("MFM_LogStream", (struct log){.stream = stream});
}

MFM_LogHandle MFM_LogCallback(sj_line_callback *callback, void *context)
{
    if (!callback)
        return refuse("MFM_LogCallback", "the callback is null");
    return add_log("MFM_LogCallback", (struct log){.callback = callback, .context = context});
}

MFM_LogHandle sjp_mfm_log_unit(int unit, unit_writer *writer)
{
    return add_log("MFM_LogUnit", (struct log){.writer = writer, .unit = unit});
}

static struct log *find_log(MFM_LogHandle handle)
{
    struct log *log = ACQUIRE(logs);
    while (log && log->handle != handle)
        log = log->next;
    return log;
}

unsigned mfm_log_first_time(MFM_LogHandle handle, unsigned notes)
{
    struct log *log = find_log(handle);
    return log ? notes & ~__atomic_fetch_or(&log->notes, notes, __ATOMIC_RELAXED) : notes;
}

/* Each returns 0 or an errno. */
static int write_stream(FILE *stream, const char *text)
{
    if (_gfortran_flush_i4 && (stream == stdout || stream == stderr))
        _gfortran_flush_i4(&(int){stream == stdout ? OUTPUT_UNIT : ERROR_UNIT});
    return fputs(text, stream) < 0 || fflush(stream) != 0 ? errno : 0;
}

/* One append, so that the tables of ranks that share a file do not mix. */
static int append_and_close(int descriptor, const char *text)
{
    int code = 0;
    for (size_t left = strlen(text); left && !code;) {
        ssize_t written = write(descriptor, text, left);
        code = written < 0 && errno != EINTR ? errno : 0;
        text += max64(written, 0);
        left -= max64(written, 0);
    }
    return close(descriptor) != 0 && !code ? errno : code;
}

static int write_file(char *path, const char *text, struct error *error)
{
    struct destination file = {path, "the log", TAKEN_APPEND, .shareable = true};
    int descriptor = destination_is_stream(path) ? destination_open_stream(&file, error)
                                                 : destination_open(&file, error);
    int code = descriptor < 0 ? -descriptor : append_and_close(descriptor, text);
    return code && descriptor >= 0 ? -destination_fail(&file, code, error) : code;
}

/* Returns what is left unwritten. */
static const char *write_unit(const struct log *log, const char *text)
{
    if (log->unit == OUTPUT_UNIT || log->unit == ERROR_UNIT)
        fflush(log->unit == OUTPUT_UNIT ? stdout : stderr);
    while (*text) {
        size_t length = strcspn(text, "\n");
        if (log->writer(log->unit, text, length) != 0)
            break;
        text += length + (text[length] != '\0');
    }
    return text;
}

int mfm_log_write(MFM_LogHandle handle, char *text)
{
    static const char function[] = "MFM_TimerPrint";
    const struct log *log = find_log(handle);
    const char *left = text;
    int code = 0;
    if (!log) {
        code = -mfm_mistake(EBADF, function, NULL, "%d is not a log handle; using stderr", handle);
    } else if (log->callback) {
        while (text && *text)
            log->callback(strsep(&text, "\n"), log->context);
    } else if (log->writer) {
        left = write_unit(log, text);
        if (*left)
            code = -mfm_mistake(EBADF, function, NULL,
                                "unit %d is not open for formatted writing, or its records are too "
                                "short; using stderr",
                                log->unit);
    } else if (log->path) {
        struct error error;
        code = write_file(log->path, text, &error);
        if (code)
            mfm_mistake(code, function, NULL, "%s; using stderr", error.message);
    } else {
        FILE *standard = log == &standard_output ? stdout : stderr;
        code = write_stream(log->stream ? log->stream : standard, text);
        if (code)
            mfm_mistake(code, function, NULL, "cannot write the log: %s; using stderr",
                        strerror(code));
    }

    if (code)
        write_stream(stderr, left);
    return -code;
}
