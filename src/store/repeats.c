#include "store/repeats.h"

#include "base/hash.h"

#include <errno.h>
#include <sys/stat.h>

static uint64_t hash_text(const char *text)
{
    return text ? hash_bytes(text, strlen(text)) : 0;
}

/* The first file that held the key, which is `index` if it is new. */
static int64_t first_with(struct map *seen, uint64_t key1, uint64_t key2, size_t index)
{
    int64_t *first = map_at(seen, key1, key2);
    if (first && !known(*first))
        *first = (int64_t)index;
    return first ? *first : (int64_t)index;
}

int64_t repeats_find(struct map *seen, const char *path, size_t index,
                     const struct profile *profile, struct error *error)
{
    struct stat file;
    int64_t original = (int64_t)index;
    if (stat(path, &file) == 0)
        original = first_with(seen, file.st_dev, file.st_ino, index);
    if (original != (int64_t)index)
        return original;

    bool any_new = false;
    FOR_EACH(run, &profile->runs) {
        /* Only a start that Sojourn stamped tells one run from all others. */
        bool stamped = run->version && known(run->started_unix_ns);
        uint64_t where =
            hash_pair(hash_pair(hash_text(run->host), hash_text(run->command)), run->rank);
        int64_t first =
            stamped ? first_with(seen, run->started_unix_ns, where, index) : (int64_t)index;
        any_new |= first == (int64_t)index;
        original = min64(original, first);
    }
    if (any_new && original != (int64_t)index)
        return FAIL(error, EINVAL,
                    "%s holds the run of an earlier recording among others; leave one of them out",
                    path);
    return original;
}
