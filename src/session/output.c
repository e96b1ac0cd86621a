#include "session/output.h"

#include "base/job.h"
#include "store/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int cannot_write(const struct output *output, struct error *error)
{
    return FAIL(error, errno, "cannot write the report%s%s: %s", *output->file_path ? " to " : "",
                output->file_path, strerror(errno));
}

/* A copy of our own, which stays when the launcher lets go of stdout. */
static int open_descriptor(struct output *output, FILE *usual, int64_t pid)
{
    const char *path = output->path;
    if (!path || strcmp(path, "/dev/stderr") == 0)
        return fcntl(fileno(path ? stderr : usual), F_DUPFD_CLOEXEC, 0);
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (!job_expand_path(path, pid, output->file_path, sizeof(output->file_path))) {
        errno = ENAMETOOLONG;
        return -1;
    }
    int descriptor = open(output->file_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    output->created = descriptor >= 0;
    if (descriptor < 0 && errno == EEXIST)
        descriptor = open(output->file_path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    return descriptor;
}

bool output_is_file(const struct output *output, const char *path)
{
    struct stat ours;
    struct stat theirs;
    return fstat(fileno(output->stream), &ours) == 0 && S_ISREG(ours.st_mode) &&
           stat(path, &theirs) == 0 && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

static int check_save_path(struct output *output, int64_t pid, struct error *error)
{
    if (!job_expand_path(output->save_pattern, pid, output->save_path, sizeof(output->save_path)))
        return FAIL(error, ENAMETOOLONG, "the path given to --save is too long");
    if (output_is_file(output, output->save_path))
        return FAIL(error, EINVAL, "the report and the recording cannot both go to %s",
                    output->save_path);
    return recording_check_path(output->save_path, error);
}

int output_open(struct output *output, FILE *usual, int64_t pid, struct error *error)
{
    output->format = output->format_name ? format_named(output->format_name)
                                         : format_for_path(output->path ? output->path : "");
    if (!output->format)
        return FAIL(error, EINVAL, "there is no format '%s'; use " FORMAT_NAMES,
                    output->format_name);
    int descriptor = open_descriptor(output, usual, pid);
    output->stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!output->stream)
        return cannot_write(output, error);
    __fsetlocking(output->stream, FSETLOCKING_BYCALLER);
    output->view.style = style_for_stream(output->stream);
    if (output->view.style.terminal && output->format->render == render_pprof)
        return FAIL(error, EINVAL, "pprof is not for a terminal; add -o profile.pb.gz");
    return output->save_pattern ? check_save_path(output, pid, error) : 0;
}

FILE *output_begin(struct output *output)
{
    /* A pipe or a device cannot be emptied, and needs no emptying. */
    if (!output->begun && *output->file_path && ftruncate(fileno(output->stream), 0) != 0)
        errno = 0;
    output->begun = true;
    return output->stream;
}

int output_render(struct output *output, const struct profile *profile, render_function *text,
                  struct error *error)
{
    render_function *render = text && output->format == formats ? text : output->format->render;
    int result = render(profile, &output->view, output_begin(output), error);
    if (result == 0 && (fflush(output->stream) != 0 || ferror(output->stream)))
        result = cannot_write(output, error);
    return result;
}

int output_save(const struct output *output, const struct profile *profile, struct error *error)
{
    return *output->save_path ? recording_save(profile, output->save_path, output->keep_old, error)
                              : 0;
}

int output_close(struct output *output, struct error *error)
{
    if (!output->stream)
        return 0;
    if (output->created && !output->begun)
        unlink(output->file_path);
    bool failed = ferror(output->stream);
    failed |= fclose(output->stream) != 0;
    output->stream = NULL;
    return failed ? cannot_write(output, error) : 0;
}
