#include "session/output.h"

#include "base/job.h"
#include "session/pipes.h"
#include "store/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* Text under one of these names would be taken for what it is not. */
static const char *const foreign_extensions[] = {
    ".svg",    ".png",     ".jpg", ".pdf", ".xml", ".yaml",  ".yml",    ".tsv",     ".xlsx",
    ".xls",    ".ods",     ".gz",  ".xz",  ".zst", ".bz2",   ".zip",    ".parquet", ".db",
    ".sqlite", ".sqlite3", ".pb",  ".jfr", ".tgz", ".jsonl", ".ndjson", ".pftrace",
};

static const char *foreign_extension(const char *path)
{
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(foreign_extensions); i++) {
        if (strcasecmp(extension, foreign_extensions[i]) == 0)
            return extension;
    }
    return NULL;
}

static int check_name(const struct output *output, struct error *error)
{
    const char *path = output->path ? output->path : "";
    if (recording_is_named(path))
        return FAIL(error, EINVAL, "-o writes a report, not a recording; use --save %s", path);
    if (!output->format_name && output->format == formats && foreign_extension(path))
        return FAIL(error, EINVAL,
                    "cannot write a %s file; give another name, or --format " FORMAT_NAMES,
                    foreign_extension(path));
    if (output->view.style.terminal && output->format->render == render_pprof)
        return FAIL(error, EINVAL, "pprof is not for a terminal; add -o profile.pb.gz");
    return 0;
}

static bool is_named(const char *path, const struct stat *file)
{
    struct stat status;
    return stat(path, &status) == 0 && is_same_file(&status, file);
}

static int protect_inputs(const struct output *output, const char *path, const char *what,
                          struct error *error)
{
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return 0;
    if (is_open_as(STDIN_FILENO, &file))
        return FAIL(error, EINVAL, "the %s would overwrite %s, which is the standard input", what,
                    path);

    for (char *const *word = output->inputs; word && *word; word++) {
        const char *value = strchr(*word, '='); /* As in --input=FILE. */
        if (is_named(*word, &file) || (value && is_named(value + 1, &file)))
            return FAIL(error, EINVAL, "the %s would overwrite an input, %s", what, path);
    }
    return 0;
}

static int cannot_write(const struct output *output, int code, struct error *error)
{
    if (*output->file_path)
        return destination_fail(&output->report, code, error);
    return FAIL(error, code, "cannot write the report: %s", strerror(code));
}

/* A descriptor of our own, which stays when the launcher lets go of stdout; or a negative errno. */
static int open_descriptor(struct output *output, FILE *usual, int64_t pid, struct error *error)
{
    char *path = output->file_path;
    if (output->path && !job_expand_path(output->path, pid, path, PATH_MAX))
        return FAIL(error, ENAMETOOLONG, "the path given to -o is too long");
    output->report = (struct destination){
        .path = path,
        .if_taken = output->append ? TAKEN_APPEND : TAKEN_REPLACE,
        .shareable = output->shareable,
    };

    struct stat status;
    int descriptor = output->path ? destination_inherited(path) : fileno(usual);
    if (descriptor >= 0) {
        /* One that closes on exec was not handed to us, but is a file of our own. */
        if (descriptor > STDERR_FILENO && fcntl(descriptor, F_GETFD) != 0)
            return cannot_write(output, EBADF, error);
        *path = '\0';
        descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    } else if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        descriptor = pipe_open(path, S_ISFIFO(status.st_mode));
    } else {
        int result = protect_inputs(output, path, "report", error);
        if (result == 0)
            result = destination_check(&output->report, error);
        if (result < 0)
            return result;
        descriptor = open("/dev/null", O_WRONLY | O_CLOEXEC); /* Until there is a draft. */
        output->is_file = true;
    }
    return descriptor < 0 ? cannot_write(output, errno, error) : descriptor;
}

/* Neither need exist yet. */
static bool are_one_file(const char *one, const char *other)
{
    const char *paths[] = {one, other};
    const char *names[2];
    struct stat folders[2];
    for (int i = 0; i < 2; i++) {
        char folder[PATH_MAX + 1];
        names[i] = strrchr(paths[i], '/') ? strrchr(paths[i], '/') + 1 : paths[i];
        snprintf(folder, sizeof(folder), "%.*s.", (int)(names[i] - paths[i]), paths[i]);
        if (stat(folder, &folders[i]) != 0)
            return false;
    }
    return strcmp(names[0], names[1]) == 0 && is_same_file(&folders[0], &folders[1]);
}

static bool report_goes_to(const struct output *output, const char *path)
{
    if (output->is_file)
        return are_one_file(output->report.target, output->recording.target);
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
           is_open_as(fileno(output->stream), &file);
}

static int check_recording(struct output *output, int64_t pid, struct error *error)
{
    const char *pattern = output->save_pattern ? output->save_pattern : output->default_save;
    char *path = output->save_path;
    if (!pattern)
        return 0;
    if (!job_expand_path(pattern, pid, path, PATH_MAX))
        return FAIL(error, ENAMETOOLONG, "the path given to --save is too long");
    output->recording = (struct destination){
        .path = path,
        .if_taken = output->save_pattern ? TAKEN_REPLACE : TAKEN_KEEP_OLD,
        .recording = true,
        .shareable = output->shareable,
    };
    if (!output->save_pattern) {
        /* A program is worth running in a read-only folder too. output_save says what failed. */
        struct error ignored;
        destination_check(&output->recording, &ignored);
        return 0;
    }

    int result = protect_inputs(output, path, "recording", error);
    if (result == 0)
        result = destination_check(&output->recording, error);
    if (result < 0)
        return result;
    if (report_goes_to(output, path))
        return FAIL(error, EINVAL, "the report and the recording cannot both go to %s", path);
    if (format_for_path(path) != formats)
        return FAIL(error, EINVAL, "--save writes a recording, not %s; use -o %s",
                    format_for_path(path)->name, path);
    return 0;
}

const struct format *output_format(const struct output *output)
{
    return output->format_name ? format_named(output->format_name)
                               : format_for_path(output->path ? output->path : "");
}

int output_open(struct output *output, FILE *usual, int64_t pid, struct error *error)
{
    output->format = output_format(output);
    if (!output->format)
        return FAIL(error, EINVAL, "there is no format '%s'; use " FORMAT_NAMES,
                    output->format_name);

    int descriptor = open_descriptor(output, usual, pid, error);
    if (descriptor < 0)
        return descriptor;
    if (!getcwd(output->working_folder, sizeof(output->working_folder)))
        *output->working_folder = '\0';

    output->stream = fdopen(descriptor, "w");
    if (!output->stream) {
        close(descriptor);
        return cannot_write(output, ENOMEM, error);
    }
    __fsetlocking(output->stream, FSETLOCKING_BYCALLER);
    output->view.style = style_for_stream(output->stream);

    int result = check_name(output, error);
    return result < 0 ? result : check_recording(output, pid, error);
}

/* `make clean all` may have removed the folder that we stand in, and made another. */
static void reenter_folder(const struct output *output)
{
    char now[PATH_MAX];
    if (!getcwd(now, sizeof(now)) && errno == ENOENT && chdir(output->working_folder) != 0)
        errno = 0; /* Creating the file will fail, and say why. */
}

static int commit_report(struct output *output, struct error *error)
{
    int result = destination_commit(&output->report, error);
    if (result == 0 && output->report.numbered)
        complain("another run has written %s meanwhile, so this report is %s",
                 output->report.target, output->file_path);
    return result;
}

/* Points the stream at a new draft. */
static int open_report(struct output *output, struct error *error)
{
    reenter_folder(output);
    int descriptor = destination_open(&output->report, error);
    if (descriptor < 0)
        return descriptor;
    dup3(descriptor, fileno(output->stream), O_CLOEXEC);
    close(descriptor);
    return 0;
}

FILE *output_begin(struct output *output)
{
    if (output->is_file && !output->begun) {
        output->failure = open_report(output, &output->failure_error);
        if (output->failure == 0)
            output->failure = commit_report(output, &output->failure_error);
    }
    output->begun = true;
    return output->stream;
}

static int flush(struct output *output, struct error *error)
{
    if (output->failure < 0) {
        *error = output->failure_error;
        return output->failure;
    }

    /* A network file system tells of a full disk only when a descriptor is closed. */
    int earlier = ferror(output->stream) && errno ? errno : EIO;
    if (fflush(output->stream) == 0 &&
        (!output->is_file || close(dup(fileno(output->stream))) == 0)) {
        if (!ferror(output->stream))
            return 0;
        errno = earlier;
    }

    /* If nobody reads the usual stream any more, the program's status matters more than that. */
    int code = errno;
    struct pollfd end = {fileno(output->stream)};
    if (!output->path && poll(&end, 1, 0) > 0)
        return 0;
    return cannot_write(output, code, error);
}

int output_render(struct output *output, const struct profile *profile, render_function *text,
                  struct error *error)
{
    bool drafts = output->is_file && !output->begun;
    int result = drafts ? open_report(output, error) : 0;
    bool opened = result == 0;
    output->begun = true;

    render_function *render = text && output->format == formats ? text : output->format->render;
    pipe_watch_begin(fileno(output->stream));
    if (result == 0)
        result = render(profile, &output->view, output->stream, error);
    if (result == 0)
        result = flush(output, error);
    if (pipe_watch_end())
        result = cannot_write(output, EINTR, error);

    if (drafts && result == 0)
        result = commit_report(output, error);
    else if (drafts && opened)
        destination_discard(&output->report);
    output->has_failed = result < 0;
    return result;
}

int output_save(struct output *output, const struct profile *profile, struct error *error)
{
    if (!*output->save_path)
        return 0;
    reenter_folder(output);
    int result = recording_save(profile, &output->recording, error);
    if (result == 0 && output->recording.numbered)
        complain("%s belongs to another run, so this recording is %s", output->recording.target,
                 output->save_path);
    return result;
}

/* What was printed as the program ran is still ours, though the program deleted the file. */
static int restore_if_deleted(struct output *output, struct error *error)
{
    struct stat status;
    int deleted = fileno(output->stream);
    if (fstat(deleted, &status) != 0 || status.st_nlink > 0)
        return 0;

    reenter_folder(output);
    int descriptor = destination_open(&output->report, error);
    if (descriptor < 0)
        return descriptor;

    fcntl(descriptor, F_SETFL, 0); /* sendfile does not append. */
    off_t copied = 0;
    while (sendfile(descriptor, deleted, &copied, status.st_size - copied) > 0) {
    }
    int result = copied == status.st_size ? commit_report(output, error)
                                          : cannot_write(output, errno, error);
    if (copied != status.st_size)
        destination_discard(&output->report);
    close(descriptor);
    return result;
}

int output_close(struct output *output, struct error *error)
{
    if (!output->stream)
        return 0;
    int result = 0;
    if (!output->has_failed && (output->begun || !output->is_file))
        result = flush(output, error);
    if (result == 0 && !output->has_failed && output->begun && output->is_file)
        result = restore_if_deleted(output, error);

    fclose(output->stream);
    output->stream = NULL;
    return result;
}

int output_conclude(struct output *output, const struct profile *profile, render_function *text,
                    int result, struct error *error)
{
    struct error ignored;
    if (result == 0 && profile && profile->out_of_memory)
        result = FAIL(error, ENOMEM, "out of memory");

    /* One failure must not cost the other copy. */
    if (result == 0 && profile) {
        result = output_save(output, profile, error);
        int rendered = output_render(output, profile, text, result < 0 ? &ignored : error);
        result = result < 0 ? result : rendered;
    }

    int closed = output_close(output, result < 0 ? &ignored : error);
    return result < 0 ? result : closed;
}
