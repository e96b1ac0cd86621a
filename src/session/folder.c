#include "session/folder.h"

#include "base/number.h"
#include "session/upkeep.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    PARENT_LIMIT = 4,
    LEAST_ROOM_BYTES = 1 << 20,
    REMOVE_TRIES = 100
};

static size_t list_parents(const char *parents[PARENT_LIMIT])
{
    const char *chosen = secure_getenv("SOJOURN_TMPDIR");
    if (chosen && *chosen) {
        parents[0] = chosen;
        return 1;
    }

    const char *defaults[PARENT_LIMIT] = {"/dev/shm", secure_getenv("XDG_RUNTIME_DIR"),
                                          secure_getenv("TMPDIR"), "/tmp"};
    size_t count = 0;
    for (size_t i = 0; i < PARENT_LIMIT; i++) {
        bool skip = !defaults[i] || *defaults[i] != '/';
        for (size_t earlier = 0; !skip && earlier < count; earlier++)
            skip = strcmp(parents[earlier], defaults[i]) == 0;
        if (!skip)
            parents[count++] = defaults[i];
    }
    return count;
}

/* Returns an errno. The name is random and the mode 0700, so nobody else can plant or read a file.
 */
static int create_in(struct folder *folder, const char *parent, bool needs_room)
{
    char absolute[PATH_MAX];
    struct statvfs space;
    if (!realpath(parent, absolute) || statvfs(absolute, &space) != 0)
        return errno;
    if (needs_room && space.f_blocks && space.f_bavail * space.f_frsize < LEAST_ROOM_BYTES)
        return ENOSPC;
    if (snprintf(folder->path, sizeof(folder->path), "%s/sojourn-%u-XXXXXX", absolute, geteuid()) >=
        (int)sizeof(folder->path))
        return ENAMETOOLONG;
    return mkdtemp(folder->path) ? 0 : errno;
}

int folder_create(struct folder *folder, struct error *error)
{
    const char *parents[PARENT_LIMIT] = {0};
    size_t count = list_parents(parents);
    int first_code = 0;
    folder->upkeep = NULL;
    for (size_t i = 0; i < count; i++) {
        int code = create_in(folder, parents[i], count > 1);
        if (code == 0)
            return 0;
        first_code = first_code ? first_code : code;
    }

    *folder->path = '\0';
    return FAIL(error, first_code,
                "cannot make a folder in %s: %s; set SOJOURN_TMPDIR to a writable tmpfs",
                parents[0], strerror(first_code));
}

bool folder_is_private(const struct folder *folder)
{
    struct stat status;
    return lstat(folder->path, &status) == 0 && S_ISDIR(status.st_mode) &&
           status.st_uid == geteuid() && !(status.st_mode & (S_IRWXG | S_IRWXO));
}

static void visit_parent(const char *parent, void (*visit)(const struct folder *, void *),
                         void *context)
{
    DIR *entries = opendir(parent);
    if (!entries)
        return;

    char prefix[32];
    int length = snprintf(prefix, sizeof(prefix), "sojourn-%u-", geteuid());
    for (const struct dirent *entry; (entry = readdir(entries));) {
        struct folder folder = {0};
        if (strncmp(entry->d_name, prefix, length) == 0 &&
            snprintf(folder.path, sizeof(folder.path), "%s/%s", parent, entry->d_name) <
                (int)sizeof(folder.path) &&
            folder_is_private(&folder))
            visit(&folder, context);
    }
    closedir(entries);
}

void folders_visit(void (*visit)(const struct folder *folder, void *context), void *context)
{
    const char *parents[PARENT_LIMIT];
    size_t count = list_parents(parents);
    for (size_t i = 0; i < count; i++)
        visit_parent(parents[i], visit, context);
}

struct folder_file folder_file(const struct folder *folder, const char *name)
{
    struct folder_file file;
    snprintf(file.path, sizeof(file.path), "%s/%s", folder->path, name);
    return file;
}

int folder_open_file(const struct folder *folder, const char *name)
{
    return open(folder_file(folder, name).path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

void folder_visit_segments(const struct folder *folder, segment_visitor *visit, void *context)
{
    DIR *entries = opendir(folder->path);
    if (!entries)
        return;

    for (const struct dirent *entry; (entry = readdir(entries));) {
        const char *cursor = entry->d_name;
        int64_t pid = number_scan(&cursor);
        int descriptor = pid > 0 && *cursor == '-' ? folder_open_file(folder, entry->d_name) : -1;
        if (descriptor < 0)
            continue;
        visit(entry->d_name, descriptor, pid, context);
        close(descriptor);
    }
    closedir(entries);
}

int64_t folder_visit_slots(const struct folder *folder, slot_visitor *visit, void *context)
{
    struct commons commons = {0};
    int descriptor = folder_open_file(folder, COMMONS_NAME);
    if (descriptor < 0)
        return 0;

    bool read = pread(descriptor, &commons, sizeof(commons), 0) == sizeof(commons);
    for (int64_t slot = 0; read && slot < min64(commons.slots_taken, COMMONS_SLOTS); slot++) {
        struct segment_image image = {0};
        int result = segment_image_read(&image, descriptor, commons_slot_offset(slot));
        visit(result, image, context);
    }
    close(descriptor);
    return sane(commons.lost_processes);
}

bool segment_is_live(int descriptor)
{
    /* A writer takes its lock before it sizes the file, and we must not get in its way. */
    struct stat status;
    if (fstat(descriptor, &status) != 0 || status.st_size == 0 ||
        flock(descriptor, LOCK_EX | LOCK_NB) != 0)
        return true;
    flock(descriptor, LOCK_UN);
    return false;
}

void folder_remove_file(const struct folder *folder, const char *name)
{
    unlink(folder_file(folder, name).path);
    upkeep_release(folder->upkeep, name);
}

void folder_remove(const struct folder *folder)
{
    /* Processes that outlive the run may be adding segments as we go. */
    for (int try = 0; try < REMOVE_TRIES; try++) {
        DIR *entries = opendir(folder->path);
        if (!entries)
            return;
        for (const struct dirent *entry; (entry = readdir(entries));)
            unlinkat(dirfd(entries), entry->d_name, 0);
        closedir(entries);
        if (rmdir(folder->path) == 0)
            return;
    }
}
