#include "session/upkeep.h"

#include "base/text.h"
#include "session/journal.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    HELD_NAME_BYTES = 48,
    HELD_FILE_LIMIT = 1024,
    JOURNAL_OVERDRAFT_SHARE = 4, /* Of the first room: a greedy program must not starve it. */
    LONGEST_FORK_MS = 2000,      /* From a child's birth to its first instruction. */
    STAT_BLOCK_BYTES = 512,
};

struct held_file {
    char name[HELD_NAME_BYTES];
    int descriptor;
};

struct upkeep {
    struct commons *commons;
    ARRAY(struct held_file) held;
    int64_t descriptor_limit;
    int64_t overdraft_bytes; /* The part of our half that only the journal may take. */
    uint64_t forks_taken;
    bool deleted;
};

static struct held_file *find_held(const struct upkeep *upkeep, const char *name)
{
    FOR_EACH(file, &upkeep->held) {
        if (strcmp(file->name, name) == 0)
            return file;
    }
    return NULL;
}

/* The other files are logs, which their writers may remove themselves. */
static bool is_worth_holding(const char *name)
{
    return (isdigit((unsigned char)*name) && strlen(name) < HELD_NAME_BYTES) ||
           strcmp(name, JOURNAL_NAME) == 0 || strcmp(name, COMMONS_NAME) == 0;
}

static void hold(const struct folder *folder, const char *name)
{
    struct upkeep *upkeep = folder->upkeep;
    if (upkeep->held.count == HELD_FILE_LIMIT || !is_worth_holding(name) || find_held(upkeep, name))
        return;

    int descriptor = folder_open_file(folder, name);
    if (descriptor < 0)
        return;
    struct held_file *file =
        descriptor < upkeep->descriptor_limit ? ARRAY_PUSH(&upkeep->held) : NULL;
    if (!file) {
        close(descriptor);
        return;
    }
    text_copy(file->name, sizeof(file->name), name);
    file->descriptor = descriptor;
}

static void restore(const struct folder *folder, const struct held_file *file)
{
    folder->upkeep->deleted = true;
    mkdir(folder->path, 0700);
    if (!folder_is_private(folder))
        return;

    char target[64];
    snprintf(target, sizeof(target), "/proc/%d/fd/%d", getpid(), file->descriptor);
    if (symlink(target, folder_file(folder, file->name).path) != 0)
        return; /* It is there from the last time. */
}

static void revise_room(const struct folder *folder, int64_t used_bytes)
{
    struct statvfs space;
    if (statvfs(folder->path, &space) != 0)
        return;
    int64_t free_bytes = space.f_blocks ? (int64_t)(space.f_bavail * space.f_frsize) : INT64_MAX;
    STORE(folder->upkeep->commons->room_bytes,
          (free_bytes - used_bytes) / 2 - folder->upkeep->overdraft_bytes);
}

void upkeep_poll(const struct folder *folder)
{
    if (!folder->upkeep)
        return;
    struct stat status;
    FOR_EACH(file, &folder->upkeep->held) {
        if (fstat(file->descriptor, &status) == 0 && status.st_nlink == 0)
            restore(folder, file);
    }

    DIR *entries = opendir(folder->path);
    if (!entries)
        return;
    int64_t used_bytes = 0;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (*entry->d_name == '.' || fstatat(dirfd(entries), entry->d_name, &status, 0) != 0)
            continue;
        used_bytes += status.st_blocks * STAT_BLOCK_BYTES / max64((int64_t)status.st_nlink, 1);
        hold(folder, entry->d_name);
    }
    closedir(entries);

    revise_room(folder, used_bytes);
}

int upkeep_open(struct folder *folder, struct segment_writer *journal)
{
    struct upkeep *upkeep = folder->upkeep = calloc(1, sizeof(*upkeep));
    if (!upkeep)
        return -ENOMEM;
    upkeep->descriptor_limit = sysconf(_SC_OPEN_MAX) / 2;

    upkeep->commons = commons_create(folder_file(folder, COMMONS_NAME).path);
    int result =
        upkeep->commons ? segment_create(journal, folder_file(folder, JOURNAL_NAME).path) : -errno;
    if (result < 0 || !upkeep->commons) {
        upkeep_close(folder);
        return result;
    }

    revise_room(folder, 0);
    upkeep->overdraft_bytes = max64(upkeep->commons->room_bytes, 0) / JOURNAL_OVERDRAFT_SHARE;
    upkeep_poll(folder);
    journal->commons = upkeep->commons;
    journal->overdraft_bytes = upkeep->overdraft_bytes;
    return 0;
}

/* In another pid namespace the number means some other process, born at some other time. */
static bool was_born_then(int64_t pid, uint32_t at_ms)
{
    struct task_status status;
    if (pid <= 0 || !task_status(pid, &status))
        return false;
    int64_t born_ns = task_birth_ns(status.born_tick, &(struct task_sample){clock_now_ns()});
    return labs((int32_t)(at_ms - (uint32_t)(born_ns / NS_PER_MS))) <= LONGEST_FORK_MS;
}

int64_t upkeep_next_fork(struct upkeep *upkeep)
{
    uint64_t count = upkeep ? LOAD(upkeep->commons->fork_count) : 0;
    if (upkeep && count - upkeep->forks_taken > COMMONS_FORKS)
        upkeep->forks_taken = count - COMMONS_FORKS;

    while (upkeep && upkeep->forks_taken != count) {
        struct fork_notice *notice = &upkeep->commons->forks[upkeep->forks_taken++ % COMMONS_FORKS];
        int64_t pid = __atomic_exchange_n(&notice->pid, 0, __ATOMIC_ACQUIRE);
        if (was_born_then(pid, LOAD(notice->at_ms)))
            return pid;
    }
    return 0;
}

void upkeep_release(struct upkeep *upkeep, const char *name)
{
    struct held_file *file = upkeep ? find_held(upkeep, name) : NULL;
    if (!file)
        return;
    close(file->descriptor);
    *file = upkeep->held.items[--upkeep->held.count];
}

bool upkeep_saw_deletion(const struct upkeep *upkeep)
{
    return upkeep && upkeep->deleted;
}

void upkeep_close(struct folder *folder)
{
    struct upkeep *upkeep = folder->upkeep;
    if (!upkeep)
        return;
    FOR_EACH(file, &upkeep->held)
        close(file->descriptor);
    ARRAY_FREE(&upkeep->held);
    if (upkeep->commons)
        commons_unmap(upkeep->commons);
    free(upkeep);
    folder->upkeep = NULL;
}
