#include "store/runs.h"

#include "model/ops/bottlenecks.h"
#include "model/ops/merge.h"
#include "store/recording.h"
#include "store/repeats.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

struct rank_file {
    const char *path;
    int64_t rank;
    int64_t started_unix_ns;
};

struct folder_reader {
    run_visitor *visit;
    void *context;
    ARRAY(struct rank_file) ranks;
    struct map seen;
    size_t files;
    struct profile names; /* Only holds the paths. */
};

/* Hidden files include the ._NAME that macOS leaves beside each file that it copies. */
static int is_recording(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && recording_is_named(entry->d_name);
}

/* UNKNOWN unless the recording is of one rank alone. */
static int64_t only_rank(const struct profile *profile)
{
    int64_t rank = profile->processes.count ? profile->processes.items[0].rank : UNKNOWN;
    FOR_EACH(process, &profile->processes) {
        if (process->rank != rank)
            return UNKNOWN;
    }
    return rank;
}

static int read_file(struct folder_reader *reader, const char *path, bool alone,
                     struct error *error)
{
    struct profile profile = {0};
    int result = recording_load(&profile, path, error);
    if (result < 0)
        return result;

    /* A copy would pass for a repeat without any noise. */
    int64_t original =
        alone ? 0 : repeats_find(&reader->seen, path, reader->files, &profile, error);
    if (original != (int64_t)reader->files++) {
        profile_free(&profile);
        return (int)min64(original, 0);
    }

    int64_t rank = alone ? UNKNOWN : only_rank(&profile);
    struct rank_file *file = known(rank) ? ARRAY_PUSH(&reader->ranks) : NULL;
    if (file)
        *file = (struct rank_file){path, rank, profile_started_unix_ns(&profile)};
    else if (known(rank))
        result = FAIL(error, ENOMEM, "out of memory");
    else
        reader->visit(reader->context, &profile, path);
    profile_free(&profile);
    return result;
}

static int compare_files(const void *left, const void *right)
{
    const struct rank_file *a = left;
    const struct rank_file *b = right;
    return a->rank != b->rank ? compare64(a->rank, b->rank)
                              : compare64(a->started_unix_ns, b->started_unix_ns);
}

static int read_jobs(struct folder_reader *reader, const char *folder, struct error *error)
{
    ARRAY_SORT(&reader->ranks, compare_files);
    const struct rank_file *files = reader->ranks.items;
    size_t count = reader->ranks.count;
    size_t jobs = 0;
    while (jobs < count && files[jobs].rank == files[0].rank)
        jobs++;

    for (size_t i = 0; i < count; i += jobs) {
        if (i + jobs > count || files[i + jobs - 1].rank != files[i].rank ||
            (i && files[i - 1].rank == files[i].rank))
            return FAIL(
                error, EINVAL,
                "the ranks in %s have different numbers of recordings; remove the incomplete run",
                folder);
    }

    int result = 0;
    for (size_t job = 0; result == 0 && job < jobs; job++) {
        struct profile whole = {0};
        for (size_t i = job; result == 0 && i < count; i += jobs) {
            struct profile part = {0};
            result = recording_load(&part, files[i].path, error);
            profile_merge(&whole, &part);
            profile_free(&part);
        }

        profile_combine_bottlenecks(&whole);
        if (result == 0 && whole.out_of_memory)
            result = FAIL(error, ENOMEM, "out of memory while reading %s", folder);
        if (result == 0)
            reader->visit(reader->context, &whole, files[job].path);
        profile_free(&whole);
    }
    return result;
}

int runs_visit(const char *path, run_visitor *visit, void *context, struct error *error)
{
    struct folder_reader reader = {visit, context};
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return read_file(&reader, path, true, error);
    struct dirent **entries;
    int count = scandir(path, &entries, is_recording, versionsort);
    if (count < 0)
        return FAIL(error, errno, "cannot read %s: %s", path, strerror(errno));
    int result = count ? 0 : FAIL(error, ENOENT, "%s holds no recordings (*.sjr)", path);
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        if (result == 0)
            result = read_file(
                &reader, profile_format(&reader.names, "%s%s%s", path, slash, entries[i]->d_name),
                false, error);
        free(entries[i]);
    }
    free((void *)entries);
    if (result == 0)
        result = read_jobs(&reader, path, error);
    ARRAY_FREE(&reader.ranks);
    map_free(&reader.seen);
    profile_free(&reader.names);
    return result;
}
