/* A line is "START SIZE NAME", in hexadecimal. A later one takes the place of an earlier one. */
#include "stacks/runtimes.h"

#include "base/clock.h"
#include "linux/task.h"
#include "model/records/stack.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define RETRY_NS (20 * NS_PER_MS)

enum {
    BLOCK_SHIFT = 12,
    FUNCTION_LIMIT_BYTES = 16 << 20,
    ENTRY_LIMIT = 4 << 20,
    READ_BYTES = 64 << 10,
};

/* A function has one for each block of addresses that it touches. */
struct entry {
    struct extent extent;
    const char *name;
    int64_t earlier; /* In the same block, or UNKNOWN. */
};

struct perf_map {
    int descriptor;
    off_t consumed;
    int64_t next_try_ns;
    ARRAY(struct entry) entries;
    struct map latest_in_block;
    struct pool names;
};

/* Anyone can write in /tmp, and an earlier process with the same number may have left its own. */
static int open_map(int64_t pid)
{
    char path[sizeof(struct task_path) + 32];
    snprintf(path, sizeof(path), "%s/perf-%" PRId64 ".map", task_path(pid, 0, "root/tmp").text,
             task_own_id(pid, pid));
    struct stat file;
    if (lstat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return -1;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

    struct stat process;
    struct task_status status;
    if (descriptor >= 0 && fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode) &&
        stat(task_path(pid, 0, "").text, &process) == 0 && file.st_uid == process.st_uid &&
        task_status(pid, &status)) {
        int64_t age_s =
            clock_read_ns(CLOCK_BOOTTIME) / NS_PER_S - status.born_tick / sysconf(_SC_CLK_TCK);
        if (file.st_mtime + 2 >= time(NULL) - age_s)
            return descriptor;
    }
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

static void add_line(struct perf_map *map, char *line)
{
    uint64_t start = strtoull(line, &line, 16);
    uint64_t size = strtoull(line, &line, 16);
    if (!size || size > FUNCTION_LIMIT_BYTES || start + size < start || *line != ' ' || !line[1])
        return;

    const char *name = pool_intern(&map->names, line + 1, NAME_LIMIT_BYTES);
    for (uint64_t block = start >> BLOCK_SHIFT;
         name && block <= (start + size - 1) >> BLOCK_SHIFT && map->entries.count < ENTRY_LIMIT;
         block++) {
        int64_t *latest = map_at(&map->latest_in_block, block, 0);
        if (!latest || !ARRAY_APPEND(&map->entries, {{start, start + size}, name, *latest}))
            return;
        *latest = (int64_t)map->entries.count - 1;
    }
}

/* Up to the last whole line. */
static void read_more(struct perf_map *map)
{
    char text[READ_BYTES];
    ssize_t length;
    while ((length = pread(map->descriptor, text, sizeof(text), map->consumed)) > 0) {
        char *line = text;
        for (char *end; (end = memchr(line, '\n', text + length - line)); line = end + 1) {
            *end = '\0';
            add_line(map, line);
        }
        map->consumed += line == text && length == sizeof(text) ? length : line - text;
        if (length < (ssize_t)sizeof(text))
            break;
    }
}

static const char *name_at(const struct perf_map *map, uint64_t address)
{
    for (int64_t at = map_get(&map->latest_in_block, address >> BLOCK_SHIFT, 0); known(at);
         at = map->entries.items[at].earlier) {
        if (extent_has(&map->entries.items[at].extent, address))
            return map->entries.items[at].name;
    }
    return NULL;
}

static struct perf_map *update(void **state, int64_t pid)
{
    struct perf_map *map = *state;
    if (!map && (map = *state = calloc(1, sizeof(*map))))
        map->descriptor = -1;
    if (map && map->descriptor < 0 && clock_now_ns() >= map->next_try_ns) {
        map->descriptor = open_map(pid);
        map->next_try_ns = clock_now_ns() + RETRY_NS;
    }
    if (map && map->descriptor >= 0)
        read_more(map);
    return map;
}

static void revise(void **state, struct stacks *stacks, struct space *space,
                   const struct thread_snapshot *snapshot, struct walk *walk)
{
    (void)snapshot;
    const struct perf_map *map = NULL;
    for (struct raw_frame *frame = walk->frames; frame < walk->frames + walk->count; frame++) {
        if (frame->text != &generated_code_frame || (!map && !(map = update(state, space->pid))))
            continue;
        const char *name = name_at(map, frame->address - frame->is_return);
        const struct frame *named =
            name ? stacks_text_frame(stacks, &(struct frame){name, .kind = FRAME_JIT}) : NULL;
        if (named)
            frame->text = named;
    }
}

static void forget(void *state)
{
    struct perf_map *map = state;
    if (map->descriptor >= 0)
        close(map->descriptor);
    ARRAY_FREE(&map->entries);
    map_free(&map->latest_in_block);
    pool_free(&map->names);
    free(map);
}

const struct language_runtime perf_map_runtime = {revise, forget};
