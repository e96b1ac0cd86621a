#include "instruments/gc/logs/read.h"

#include "base/number.h"
#include "instruments/gc/logs/order.h"
#include "instruments/gc/logs/scan.h"
#include "session/launch.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

/* JDK 8 marks the file of its ring that it is writing. */
#define CURRENT ".current"

struct log_file {
    const char *path;
    size_t stem_length; /* Without what rotation and compression add. */
    size_t family;      /* The position of the first file with the same stem. */
    size_t position;
    struct stat status;
    int64_t first_ns; /* Of its first collection, where files need ordering. */
    int64_t first_id;
};

struct reading {
    ARRAY(struct log_file) files;
    struct gc_log log;
};

static size_t stem_length(const char *path)
{
    size_t length = strlen(path);
    if (length > 3 && strcmp(path + length - 3, ".gz") == 0)
        length -= 3;
    if (length > strlen(CURRENT) && begins_with(path + length - strlen(CURRENT), CURRENT))
        length -= strlen(CURRENT);
    size_t number = length;
    while (number && is_digit(path[number - 1]))
        number--;
    return number && number < length && path[number - 1] == '.' ? number - 1 : length;
}

static bool is_listed(const struct reading *reading, const struct stat *status)
{
    FOR_EACH(file, &reading->files) {
        if (file->status.st_dev == status->st_dev && file->status.st_ino == status->st_ino)
            return true;
    }
    return false;
}

static int list_file(struct reading *reading, const char *path, struct error *error)
{
    struct stat status = {0};
    if (strcmp(path, "-") != 0 && stat(path, &status) != 0)
        return FAIL(error, errno, "cannot read %s: %s", path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return FAIL(error, EISDIR, "%s is a directory; name the logs in it", path);
    if (is_listed(reading, &status))
        return 0;

    size_t position = reading->files.count;
    struct log_file *file = ARRAY_PUSH(&reading->files);
    if (!file)
        return FAIL(error, ENOMEM, "out of memory");
    *file =
        (struct log_file){path, stem_length(path), position, position, status, UNKNOWN, UNKNOWN};
    FOR_EACH(other, &reading->files) {
        if (other->stem_length == file->stem_length &&
            memcmp(other->path, path, file->stem_length) == 0)
            file->family = other->family;
    }
    return 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is a line_visitor */
static bool seek_first_collection(void *context, char *line, size_t length)
{
    (void)length;
    struct log_file *file = context;
    struct gc_position position;
    if (!gc_line_position(line, &position))
        return true;
    file->first_ns = position.at_ns;
    file->first_id = position.number;
    return false;
}

static int compare_files(const void *left, const void *right)
{
    const struct log_file *a = left;
    const struct log_file *b = right;
    if (a->family != b->family)
        return a->family < b->family ? -1 : 1;
    if (a->first_ns != b->first_ns)
        return compare64(a->first_ns, b->first_ns);
    if (a->first_id != b->first_id)
        return compare64(a->first_id, b->first_id);
    return a->position < b->position ? -1 : 1;
}

/* The JVM reuses its files' numbers in a ring, so only their contents give the order. */
static void order_files(struct reading *reading)
{
    FOR_EACH(file, &reading->files) {
        struct lines_facts facts;
        struct error ignored;
        if (reading->files.count > 1 && S_ISREG(file->status.st_mode))
            lines_read(file->path, seek_first_collection, file, &facts, &ignored);
    }
    ARRAY_SORT(&reading->files, compare_files);
}

static int read_file(struct reading *reading, struct log_file *file, struct error *error)
{
    struct gc_log *log = &reading->log;
    struct lines_facts facts;
    size_t before = log->profile->collections.count;
    log->path = strcmp(file->path, "-") == 0 ? "standard input" : file->path;
    log->line_number = 0;
    log->unsupported = NULL;
    log->lines_taken = 0;
    int64_t unreadable = log->unreadable.count;

    struct sorter sorter = {.log = log};
    struct unwrapper unwrapper = {.visit = sorter_take, .context = &sorter};
    int result = lines_read(file->path, unwrap_line, &unwrapper, &facts, error);
    log->profile->out_of_memory |= !unwrap_finish(&unwrapper);
    sorter_finish(&sorter);
    log->line_number = unwrapper.line_number;
    if (result < 0)
        return result;

    bool barren = !log->lines_taken && log->profile->collections.count == before;
    const char *unsupported = facts.foreign ? facts.foreign : log->unsupported;
    if (barren && unsupported)
        return FAIL(error, EINVAL, "%s is %s", log->path, unsupported);
    if (barren && facts.cut_short && reading->files.count == 1)
        return FAIL(error, EINVAL, "the compressed data in %s is damaged or cut short", log->path);
    if (barren && facts.has_zeros && reading->files.count == 1)
        return FAIL(error, EINVAL,
                    "no collections in %s, which is not text; UTF-16 needs its byte-order mark, or "
                    "convert it with iconv",
                    log->path);
    if (facts.cut_short)
        profile_warn(log->profile,
                     "The compressed data in %s is damaged or cut short after line %s.", log->path,
                     format_integer(log->line_number).text);
    else if (barren && log->line_number && log->unreadable.count == unreadable)
        profile_warn(log->profile, "There are no GC lines in %s.", log->path);
    return 0;
}

static void mention_rotated(const struct reading *reading, const struct log_file *file)
{
    static const char *const endings[] = {".0", ".00", ".1", ".0.gz", ".1.gz"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char path[PATH_MAX];
        struct stat status;
        snprintf(path, sizeof(path), "%s%s", file->path, endings[i]);
        if (stat(path, &status) == 0 && !is_listed(reading, &status)) {
            profile_warn(reading->log.profile, "%s was not read. For all the parts, name %s*.",
                         path, file->path);
            return;
        }
    }
}

static int explain_emptiness(const struct reading *reading, struct error *error)
{
    const struct gc_log *log = &reading->log;
    const char *where = reading->files.count > 1 ? "these logs" : log->path;
    if (log->unreadable.count)
        return FAIL(error, ENODATA,
                    "no collections in %s: %s GC %s not be read; the first is line %s of %s: %s",
                    where, format_count(log->unreadable.count).text,
                    log->unreadable.count == 1 ? "line could" : "lines could",
                    format_integer(log->unreadable.line_number).text, log->unreadable.path,
                    log->unreadable.text);
    if (log->sources.count || log->stream.jvm8)
        return FAIL(error, ENODATA, "no collections in %s: the JVM finished none while it logged",
                    where);
    if (reading->files.count == 1 && !log->line_number)
        return FAIL(error, ENODATA, "no collections in %s: it is empty", where);
    return FAIL(error, ENODATA,
                "no collections in %s; the formats are the JVM's -Xlog:gc and -verbose:gc, Go's "
                "gctrace, V8's "
                "--trace-gc and Poplog's popgctrace",
                where);
}

static void complete_run(struct reading *reading)
{
    struct profile *profile = reading->log.profile;
    struct run *run = &profile->runs.items[0];
    run->started_unix_ns = gc_log_settle(&reading->log);
    run->host = NULL;
    run->cpus = UNKNOWN;
    FOR_EACH(process, &profile->processes) {
        if (known(process->elapsed_ns))
            run->elapsed_ns =
                max64(run->elapsed_ns, add_known(process->start_ns, process->elapsed_ns));
    }
    gc_log_add_notices(&reading->log, profile);
    FOR_EACH(file, &reading->files)
        mention_rotated(reading, file);
}

int gc_read_logs(char *const *paths, int64_t word_bytes, struct profile *profile,
                 struct error *error)
{
    struct reading reading = {.log = {.profile = profile, .word_bytes = word_bytes}};
    char *names = launch_command_line(paths);
    int result =
        profile_add_run(profile, names, UNKNOWN) ? 0 : FAIL(error, ENOMEM, "out of memory");
    free(names);

    for (; result == 0 && *paths; paths++)
        result = list_file(&reading, *paths, error);
    if (result == 0)
        order_files(&reading);
    for (size_t i = 0; result == 0 && i < reading.files.count; i++)
        result = read_file(&reading, &reading.files.items[i], error);
    gc_log_finish(&reading.log);

    if (result == 0 && profile->collections.count)
        complete_run(&reading);
    if (result == 0 && profile->out_of_memory)
        result = FAIL(error, ENOMEM, "out of memory after %s collections",
                      format_count((int64_t)profile->collections.count).text);
    if (result == 0 && !profile->collections.count)
        result = explain_emptiness(&reading, error);

    gc_log_free(&reading.log);
    ARRAY_FREE(&reading.files);
    return result;
}
