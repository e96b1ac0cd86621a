#include "analysis/flame.h"

#include "base/hash.h"
#include "base/number.h"
#include "base/text.h"

#include <limits.h>
#include <string.h>

const char *const flame_source_names[FLAME_SOURCE_COUNT] = {"regions", "samples", "locks",
                                                            "wall_samples"};

static const char *printable_name(struct flame *flame, const char *name)
{
    size_t plain = 0;
    while (name[plain] >= ' ' && name[plain] <= '~')
        plain++;
    if (!name[plain])
        return pool_intern(&flame->pool, plain ? name : "(unnamed)", SIZE_MAX);

    char *escaped = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&escaped, &size);
    if (!stream)
        return NULL;
    text_print(stream, name, INT_MAX);
    const char *printable = fclose(stream) == 0 ? pool_intern(&flame->pool, escaped, size) : NULL;
    free(escaped);
    return printable;
}

/* Without memory it gives the parent. */
static int64_t frame_at(struct flame *flame, int64_t parent, const char *name, const char *file,
                        int64_t line)
{
    name = printable_name(flame, name);
    file = file && known(line) ? printable_name(flame, file) : NULL;
    uint64_t key =
        file ? hash_pair((uintptr_t)name, hash_pair((uintptr_t)file, line)) : (uintptr_t)name;
    int64_t frame = !name ? UNKNOWN
                          : ARRAY_INTERN(&flame->frames, &flame->children, parent, key,
                                         {parent, name, breakdown_unknown(), .file = file,
                                          .line = file ? line : 0});
    flame->out_of_memory |= !known(frame);
    return known_or(frame, parent);
}

static int64_t frame_of(struct flame *flame, int64_t parent, const char *name)
{
    return frame_at(flame, parent, name, NULL, UNKNOWN);
}

static void charge(struct flame *flame, int64_t frame, const struct breakdown *time, int64_t count)
{
    if (!known(frame))
        return;
    breakdown_add(&flame->frames.items[frame].own, time);
    flame->frames.items[frame].count = add_known(flame->frames.items[frame].count, count);
}

static int64_t frame_of_process(struct flame *flame, const struct profile *profile, int64_t process)
{
    return frame_of(flame, UNKNOWN,
                    known(process) ? profile->processes.items[process].name : "(system)");
}

/* Threads get a frame where it tells them apart. */
static int64_t frame_of_threads(struct flame *flame, const struct groups *groups, int64_t index)
{
    const struct thread_group *group = &groups->threads.items[index];
    const struct program_group *program = &groups->programs.items[group->program];
    int64_t frame = frame_of(flame, UNKNOWN, program->name);
    const char *name = thread_group_label(groups, group);
    char label[2 * NAME_MAX];
    if (groups->each_thread)
        snprintf(label, sizeof(label), FLAME_THREAD "%s %s", name,
                 format_integer(groups->profile->threads.items[group->first].tid).text);
    else if (program->thread_groups > 1)
        snprintf(label, sizeof(label), FLAME_THREAD "%s", name);
    else
        return frame;
    return frame_of(flame, frame, label);
}

/* A child that outlived its parent took away more than its share, which the self time shows. */
static struct breakdown own_time(const struct region *region, const struct breakdown *children)
{
    struct breakdown own = region->time;
    breakdown_subtract(&own, children);
    if (region->self_ns > add_known(own.wall_ns, NS_PER_US)) {
        own.wall_ns = region->self_ns;
        breakdown_balance(&own, STATE_RUN);
    }
    return own;
}

/* Under the region that its leader has open, a worker's time would add to that one's wall time. */
static int64_t frame_of_team(struct flame *flame, const struct groups *groups,
                             const struct region *region)
{
    char *path = profile_region_label(groups->profile, region->parent);
    char label[2 * NAME_MAX];
    snprintf(label, sizeof(label), "team of %s", path ? path : "");
    free(path);
    return frame_of(flame, frame_of_threads(flame, groups, groups->thread_group_of[region->thread]),
                    label);
}

static void add_regions(struct flame *flame, const struct groups *groups)
{
    const struct profile *profile = groups->profile;
    struct place {
        int64_t frame;
        struct breakdown children;
    } *places = calloc(profile->regions.count + 1, sizeof(*places));
    if (!places) {
        flame->out_of_memory = true;
        return;
    }

    for (size_t i = 0; i < profile->regions.count; i++) {
        const struct region *region = &profile->regions.items[i];
        int64_t threads = groups->thread_group_of[region->thread];
        int64_t parent;
        places[i].frame = UNKNOWN;
        if (region_is_unused(region))
            continue;
        if (known(region->parent) && !known(places[region->parent].frame)) {
            parent = frame_of_team(flame, groups, region);
        } else if (known(region->parent)) {
            parent = places[region->parent].frame;
            breakdown_add(&places[region->parent].children, &region->time);
        } else if (groups->each_thread) {
            parent = frame_of_threads(flame, groups, threads);
        } else {
            parent =
                frame_of_process(flame, profile, profile->threads.items[region->thread].process);
        }
        places[i].frame = frame_of(flame, parent, region->name);
    }

    for (size_t i = 0; i < profile->regions.count; i++) {
        struct breakdown own = own_time(&profile->regions.items[i], &places[i].children);
        charge(flame, places[i].frame, &own, profile->regions.items[i].calls);
    }
    free(places);

    for (size_t i = 0; i < groups->threads.count; i++)
        charge(flame, frame_of_threads(flame, groups, (int64_t)i),
               &groups->threads.items[i].outside, 0);
}

/* Calls within "[file]" or "[generated code]" tell nothing, and so are one frame. */
static int64_t frame_of_function(struct flame *flame, int64_t caller, const struct frame *code)
{
    const char *name = code->function ? code->function : "";
    if (*name == '[' && !strstr(name, "+0x") && known(caller) &&
        flame->frames.items[caller].is_function &&
        flame->frames.items[caller].name == printable_name(flame, name))
        return caller;

    int64_t frame = frame_at(flame, caller, name, flame->by_line ? code->file : NULL, code->line);
    if (!flame->out_of_memory)
        flame->frames.items[frame].is_function = true;
    return frame;
}

/* A record without a stack may still have a call site. */
static int64_t frame_of_stack(struct flame *flame, const struct profile *profile, int64_t root,
                              int64_t stack, const char *call_site)
{
    if (!known(stack) && call_site) {
        struct frame code = call_site_parse(&flame->pool, call_site);
        return frame_of_function(flame, root, &code);
    }

    /* Outward as far as a stack that has its frame already, then inward again. */
    for (; known(stack) && !known(map_get(&flame->of_stack, root, stack));
         stack = stack_caller(profile, stack))
        flame->out_of_memory |= !ARRAY_APPEND(&flame->pending, stack);
    int64_t frame = known_or(map_get(&flame->of_stack, root, stack), root);
    while (flame->pending.count) {
        stack = flame->pending.items[--flame->pending.count];
        frame = frame_of_function(flame, frame, stack_frame(profile, stack));
        map_put(&flame->of_stack, root, stack, frame);
    }
    return frame;
}

static void add_samples(struct flame *flame, const struct groups *groups)
{
    const struct profile *profile = groups->profile;
    struct map groups_by_tid = {0};
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        flame->out_of_memory |=
            !map_put(&groups_by_tid, thread->process, thread->tid, groups->thread_group_of[i]);
    }
    FOR_EACH(sample, &profile->samples) {
        int64_t group = map_get(&groups_by_tid, sample->process, sample->tid);
        int64_t frame = known(group) ? frame_of_threads(flame, groups, group)
                                     : frame_of_process(flame, profile, sample->process);
        struct breakdown time = breakdown_unknown();
        time.wall_ns = time.state_ns[STATE_RUN] = max64(sample->cpu_ns, 0);
        frame = frame_of_stack(flame, profile, frame, sample->stack, sample->caller);
        charge(flame, frame, &time, sample->count);
    }
    map_free(&groups_by_tid);
}

static void add_lock(struct flame *flame, const struct profile *profile, const struct lock *lock)
{
    const char *names[REGION_DEPTH_LIMIT];
    size_t depth = profile_region_path(profile, lock->region, names);
    int64_t frame = frame_of_process(flame, profile, lock->process);
    for (size_t i = 0; i < depth; i++)
        frame = frame_of(flame, frame, names[i]);
    frame = frame_of_stack(flame, profile, frame, lock->stack, lock->caller);
    frame = frame_of(flame, frame, lock->lock ? lock->lock : "(unnamed lock)");
    struct breakdown time = breakdown_unknown();
    time.wall_ns = lock->total_ns;
    time.state_ns[STATE_SPIN] = lock->spin_ns;
    breakdown_balance(&time, STATE_LOCK);
    charge(flame, frame, &time, lock->count);
}

/* "[disk] data/orders.wal", or a lock's name alone. */
static int64_t frame_of_wait(struct flame *flame, int64_t caller, const struct wall_sample *sample)
{
    if (!sample->cause && !sample->object)
        return caller;

    char name[PATH_MAX];
    if (sample->cause)
        snprintf(name, sizeof(name), "[%s]%s%s", sample->cause, sample->object ? " " : "",
                 sample->object ? sample->object : "");
    /* The line keeps it apart from a function of the same name. */
    int64_t frame = frame_at(flame, caller, sample->cause ? name : sample->object, "wait", 0);
    if (!flame->out_of_memory) {
        flame->frames.items[frame].cause =
            sample->cause ? printable_name(flame, sample->cause) : NULL;
        flame->frames.items[frame].object =
            sample->object ? printable_name(flame, sample->object) : NULL;
    }
    return frame;
}

static void add_wall_samples(struct flame *flame, const struct groups *groups)
{
    FOR_EACH(sample, &groups->profile->wall_samples) {
        enum state state = state_named(sample->state);
        if (state == STATE_COUNT || (sample->idle > 0 && !flame->with_idle))
            continue;

        struct breakdown time = breakdown_unknown();
        time.wall_ns = time.state_ns[state] = max64(sample->wall_ns, 0);
        int64_t frame = frame_of_threads(flame, groups, groups->thread_group_of[sample->thread]);
        frame = frame_of_stack(flame, groups->profile, frame, sample->stack, NOT_SAMPLED);
        charge(flame, frame_of_wait(flame, frame, sample), &time, sample->count);
    }
}

bool flame_build(struct flame *flame, const struct groups *groups, enum flame_source source)
{
    if (source == FLAME_REGIONS)
        add_regions(flame, groups);
    else if (source == FLAME_SAMPLES)
        add_samples(flame, groups);
    else if (source == FLAME_WALL)
        add_wall_samples(flame, groups);
    FOR_EACH(lock, &groups->profile->locks) {
        if (source == FLAME_LOCKS && lock_is_contention(lock))
            add_lock(flame, groups->profile, lock);
    }
    return !flame->out_of_memory;
}

void flame_free(struct flame *flame)
{
    ARRAY_FREE(&flame->frames);
    ARRAY_FREE(&flame->pending);
    map_free(&flame->children);
    map_free(&flame->of_stack);
    pool_free(&flame->pool);
}

enum flame_source flame_usual_source(const struct profile *profile, bool selected)
{
    bool wall = profile_has_wall_samples(profile);
    if (wall && (selected || (!profile->samples.count && !profile->regions.count)))
        return FLAME_WALL;
    if (profile->samples.count || selected)
        return FLAME_SAMPLES;
    FOR_EACH(lock, &profile->locks) {
        if (!profile->regions.count && lock_is_contention(lock))
            return FLAME_LOCKS;
    }
    return FLAME_REGIONS;
}

enum flame_source flame_source_named(const char *name)
{
    int source = 0;
    while (source < FLAME_SOURCE_COUNT && strcmp(flame_source_names[source], name) != 0)
        source++;
    return source;
}
