/* Time by stack, as one tree: what flame graphs, folded stacks and pprof are made from. */
#pragma once

#include "analysis/groups.h"
#include "base/map.h"

enum flame_source {
    FLAME_REGIONS, /* Wall time by region, and by thread outside them. */
    FLAME_SAMPLES, /* Sampled CPU time by function. */
    FLAME_LOCKS,   /* Waits by region, function and lock. */
    FLAME_WALL,    /* Sampled wall time by function, and by what it waited for. */
    FLAME_SOURCE_COUNT
};

/* As the lists that they come from are named. */
extern const char *const flame_source_names[FLAME_SOURCE_COUNT];

/* How the name of a frame for threads begins. */
#define FLAME_THREAD "thread "

struct flame_frame {
    int64_t parent;       /* An earlier frame, or UNKNOWN. */
    const char *name;     /* Valid UTF-8 without controls. Equal names are one pointer. */
    struct breakdown own; /* Without its children's. */
    int64_t count;        /* Of calls, samples or waits. */
    int64_t is_function;  /* Else a program, a thread, a region, a lock or a wait. */
    const char *file;     /* With `by_line`, where that is known. Else NULL. */
    int64_t line;
    const char *cause; /* These two are of a wait, which is always a last frame. */
    const char *object;
};

struct flame {
    ARRAY(struct flame_frame) frames;
    struct map children;
    struct map of_stack; /* By the frame that it stands on, and the profile's stack. */
    ARRAY(int64_t) pending;
    struct pool pool;
    bool by_line; /* Each source line of a function has a frame of its own. */
    bool with_idle;
    bool out_of_memory;
};

/* Into a zeroed one, which may have its two options. False without memory; free it either way. */
bool flame_build(struct flame *flame, const struct groups *groups, enum flame_source source);
void flame_free(struct flame *flame);

/* The source that tells the most about this profile, of which a reader may have selected samples.
 */
enum flame_source flame_usual_source(const struct profile *profile, bool selected);

/* FLAME_SOURCE_COUNT if there is none of that name. */
enum flame_source flame_source_named(const char *name);
