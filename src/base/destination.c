#include "base/destination.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/number.h"
#include "base/text.h"

#include <assert.h>
#include <elf.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACCESS_LIST "system.posix_acl_access"

enum {
    ACCESS_LIST_BYTES = 8192,
    LINK_LIMIT = 40,
};

bool recording_is_named(const char *path)
{
    const char *extension = strrchr(path, '.');
    return extension && strcasecmp(extension, ".sjr") == 0;
}

int destination_inherited(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        int64_t number;
        if (strncmp(path, folders[i], strlen(folders[i])) == 0 &&
            number_parse(path + strlen(folders[i]), 0, INT32_MAX, &number))
            return (int)number;
    }
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;

    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return -1;
    return is_open_as(STDOUT_FILENO, &file)   ? STDOUT_FILENO
           : is_open_as(STDERR_FILENO, &file) ? STDERR_FILENO
                                              : -1;
}

static int refuse(const struct destination *destination, int code, const char *why,
                  struct error *error)
{
    const char *usual = destination->recording ? "the recording" : "the report to";
    return FAIL(error, code, "cannot write %s %s: %s",
                destination->label ? destination->label : usual, destination->path, why);
}

int destination_fail(const struct destination *destination, int code, struct error *error)
{
    return refuse(destination, code, strerror(code), error);
}

bool destination_is_stream(const char *path)
{
    struct stat file;
    return destination_inherited(path) >= 0 || (stat(path, &file) == 0 && !S_ISREG(file.st_mode));
}

int destination_open_stream(const struct destination *destination, struct error *error)
{
    int inherited = destination_inherited(destination->path);
    int descriptor = inherited >= 0 ? fcntl(inherited, F_DUPFD_CLOEXEC, 0)
                                    : open(destination->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    return descriptor < 0 ? destination_fail(destination, errno, error) : descriptor;
}

/* Why the file is too valuable to lose to a slip on the command line, or NULL. */
static const char *why_protected(const struct destination *destination)
{
    struct {
        char magic[RECORDING_APPLICATION_ID_AT];
        uint32_t application;
    } header = {0};
    int descriptor = open(destination->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return NULL;
    ssize_t size = read(descriptor, &header, sizeof(header));
    close(descriptor);

    bool database = memcmp(header.magic, RECORDING_MAGIC, sizeof(RECORDING_MAGIC)) == 0;
    if (database && be32toh(header.application) == RECORDING_APPLICATION_ID)
        return destination->recording ? NULL : "that would overwrite the recording there";
    if ((database && size == sizeof(header)) || memcmp(header.magic, "\x37\x7f\x06", 3) == 0)
        return "that would overwrite a meter's history or another database";
    if (memcmp(header.magic, ELFMAG, SELFMAG) == 0)
        return "that would overwrite a program";
    if (destination->recording && size > 0 && !recording_is_named(destination->path))
        return "that would overwrite a file that is no recording; remove it, or give another name";
    return NULL;
}

/* Reads the state of the file, which is zero if there is none. */
static int inspect(const struct destination *destination, struct stat *status, struct error *error)
{
    if (stat(destination->path, status) != 0) {
        *status = (struct stat){0};
        return errno == ENOENT && *destination->path ? 0
                                                     : destination_fail(destination, errno, error);
    }
    if (destination->if_taken == TAKEN_NUMBER)
        return 0;
    if (S_ISDIR(status->st_mode))
        return refuse(destination, EISDIR, "it is a directory", error);
    if (!S_ISREG(status->st_mode))
        return refuse(destination, EINVAL, "it is not a regular file", error);
    if (destination->if_taken == TAKEN_KEEP_OLD)
        return 0;

    if (access(destination->path, W_OK) != 0)
        return destination_fail(destination, errno, error);
    const char *why = why_protected(destination);
    return why ? refuse(destination, EEXIST, why, error) : 0;
}

static size_t folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path + 1) : 0;
}

/* Follows links, even to a file that is yet to be. stat has shown that they end, and are allowed.
 */
static bool find_target(struct destination *destination)
{
    char *target = destination->target;
    char link[PATH_MAX];
    text_copy(target, PATH_MAX, destination->path);
    for (int hops = 0; hops < LINK_LIMIT; hops++) {
        ssize_t length = readlink(target, link, sizeof(link) - 1);
        if (length < 0)
            return true;
        link[length] = '\0';
        size_t kept = *link == '/' ? 0 : folder_length(target);
        if (kept + length >= PATH_MAX)
            break;
        text_copy(target + kept, PATH_MAX - kept, link);
    }
    return false;
}

static mode_t new_mode(const struct destination *destination)
{
    return destination->shareable ? 0666 : 0600;
}

/* So that the same people can read the new file as the old. */
static bool copy_access(const char *path, const struct stat *old, int descriptor)
{
    struct stat ours;
    if (fstat(descriptor, &ours) != 0)
        return false;
    if ((ours.st_uid != old->st_uid || ours.st_gid != old->st_gid) &&
        fchown(descriptor, old->st_uid, old->st_gid) != 0)
        return false;

    char list[ACCESS_LIST_BYTES];
    ssize_t size = getxattr(path, ACCESS_LIST, list, sizeof(list));
    if (size < 0)
        fremovexattr(descriptor, ACCESS_LIST); /* One that came from the folder. */
    else if (fsetxattr(descriptor, ACCESS_LIST, list, size, 0) != 0)
        return false;
    return fchmod(descriptor, old->st_mode & ACCESSPERMS) == 0;
}

static bool is_mounted(const char *path)
{
    struct statx status;
    return statx(AT_FDCWD, path, 0, 0, &status) == 0 &&
           (status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

/* Gives a descriptor, or a negative errno. A leading ./ keeps SQLite from taking it for a URI. */
static int create_draft(struct destination *destination, const struct stat *old)
{
    /* Whoever left sojourn.sjr in a shared folder has no claim to the next one. */
    bool succeeds = old->st_mode && destination->if_taken != TAKEN_NUMBER &&
                    (destination->if_taken != TAKEN_KEEP_OLD ||
                     (old->st_uid == geteuid() && old->st_mode & S_IWUSR));
    const char *target = destination->target;
    snprintf(destination->draft, sizeof(destination->draft), "%s%.*s.sojourn-%016" PRIx64,
             *target == '/' ? "" : "./", (int)folder_length(target), target,
             hash_pair(getpid(), clock_now_ns()));
    int descriptor = open(destination->draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                          succeeds ? 0600 : new_mode(destination));
    if (descriptor < 0)
        return -errno;

    if (succeeds && !copy_access(target, old, descriptor) &&
        destination->if_taken != TAKEN_KEEP_OLD) {
        close(descriptor);
        unlink(destination->draft);
        return -EPERM;
    }
    return descriptor;
}

/* A file that we may write can lie in a folder that we may not, or be another's, or be mounted. */
static bool must_overwrite(const struct destination *destination, const struct stat *old, int draft)
{
    return old->st_mode && destination->if_taken == TAKEN_REPLACE &&
           (draft == -EACCES || draft == -EPERM || draft == -EROFS ||
            is_mounted(destination->target));
}

void destination_begin(struct destination *destination)
{
    if (stat(destination->path, &destination->found) != 0)
        destination->found = (struct stat){0};
    destination->begun = true;
}

/* Makes a draft, unless the file itself has to be written: then `draft` is negative. */
static int prepare(struct destination *destination, struct stat *old, int *draft,
                   struct error *error)
{
    int result = inspect(destination, old, error);
    if (result < 0)
        return result;
    if (!destination->begun)
        destination_begin(destination);
    if (!find_target(destination))
        return destination_fail(destination, ENAMETOOLONG, error);

    if (destination->if_taken == TAKEN_APPEND && old->st_mode)
        return 0;

    *draft = create_draft(destination, old);
    bool in_place = must_overwrite(destination, old, *draft);
    if (*draft < 0)
        return in_place ? 0 : destination_fail(destination, -*draft, error);
    if (in_place || destination->if_taken == TAKEN_APPEND) {
        close(*draft);
        unlink(destination->draft);
        *draft = -1;
    }
    return 0;
}

int destination_check(struct destination *destination, struct error *error)
{
    struct stat old;
    int draft = -1;
    int result = prepare(destination, &old, &draft, error);
    if (draft >= 0) {
        close(draft);
        unlink(destination->draft);
    }
    return result;
}

int destination_open(struct destination *destination, struct error *error)
{
    struct stat old;
    int descriptor = -1;
    int result = prepare(destination, &old, &descriptor, error);
    if (result < 0)
        return result;

    if (descriptor < 0) {
        snprintf(destination->draft, sizeof(destination->draft), "%s%s",
                 *destination->target == '/' ? "" : "./", destination->target);
        int how = destination->if_taken == TAKEN_APPEND ? O_APPEND : O_TRUNC;
        descriptor =
            open(destination->draft, O_RDWR | O_CREAT | O_CLOEXEC | how, new_mode(destination));
    }
    if (descriptor < 0)
        return destination_fail(destination, errno, error);
    if (destination->if_taken != TAKEN_APPEND)
        flock(descriptor, LOCK_EX | LOCK_NB);
    return descriptor;
}

bool destination_is_in_place(const struct destination *destination)
{
    return strcmp(destination->draft + folder_length(destination->draft),
                  destination->target + folder_length(destination->target)) == 0;
}

/* These give an errno, and EEXIST if the name is another's. */
static int rename_to_new(const char *from, const char *to)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return 0;
    if (errno == EEXIST)
        return errno;

    /* NFS and Lustre lack that flag. */
    int descriptor = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return errno;
    close(descriptor);
    return rename(from, to) == 0 ? 0 : errno;
}

static int replace_locked(const struct destination *destination)
{
    const struct stat *found = &destination->found;
    struct stat now;
    if (stat(destination->target, &now) != 0)
        return rename_to_new(destination->draft, destination->target);
    /* A new file often gets the number of a deleted one. */
    if (!is_same_file(&now, found) || now.st_mtim.tv_sec != found->st_mtim.tv_sec ||
        now.st_mtim.tv_nsec != found->st_mtim.tv_nsec)
        return EEXIST;
    if (destination->if_taken == TAKEN_REPLACE)
        return rename(destination->draft, destination->target) == 0 ? 0 : errno;

    char old[PATH_MAX + sizeof(".old")];
    snprintf(old, sizeof(old), "%s.old", destination->target);
    if (rename(destination->target, old) != 0)
        return EEXIST;
    return rename_to_new(destination->draft, destination->target);
}

static int replace(const struct destination *destination)
{
    if (destination->if_taken == TAKEN_NUMBER || !destination->found.st_mode)
        return rename_to_new(destination->draft, destination->target);

    int old = open(destination->target, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    bool busy = old >= 0 && flock(old, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    int code = busy ? EEXIST : replace_locked(destination);
    if (old >= 0)
        close(old);
    return code;
}

/* The number goes before all extensions, so that sojourn.*.sjr stays the ranks of one job. */
static int take_number(struct destination *destination)
{
    const char *target = destination->target;
    size_t stem = folder_length(target) + 1;
    stem += strcspn(target + stem, ".");

    char path[PATH_MAX];
    int code = EEXIST;
    for (int number = 2; code == EEXIST; number++) {
        if (snprintf(path, sizeof(path), "%.*s-%d%s", (int)stem, target, number, target + stem) >=
            PATH_MAX)
            return ENAMETOOLONG;
        code = rename_to_new(destination->draft, path);
    }
    if (code == 0) {
        text_copy(destination->path, PATH_MAX, path);
        destination->numbered = true;
    }
    return code;
}

int destination_commit(struct destination *destination, struct error *error)
{
    assert(*destination->draft);
    int code = destination_is_in_place(destination) ? 0 : replace(destination);
    if (code == EEXIST)
        code = take_number(destination);
    if (code == 0)
        return 0;

    destination_discard(destination);
    return destination_fail(destination, code, error);
}

void destination_discard(struct destination *destination)
{
    if (!destination_is_in_place(destination))
        unlink(destination->draft);
}
