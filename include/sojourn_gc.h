/*
 * For authors of language runtimes: report your collector's work. Included by <sojourn.h>.
 *
 *     sj_gc_begin(gc, "auto", SJ_GC_COPYING);
 *     ... collect ...
 *     sj_gc_end(gc, &figures);
 *
 * The time is charged to the open regions as `gc`, and `sojourn gc` and `sojourn run` list the
 * collection. These calls never use malloc or a stdio stream, and leave errno alone.
 */
#ifndef SOJOURN_GC_H
#define SOJOURN_GC_H

#include "sojourn.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One collector, or one heap of several. Only one thread at a time may report through it. */
typedef struct sj_gc sj_gc;

/* Reports call it `runtime`, of which 31 bytes are kept. NULL if it is empty, or without memory. */
SJ_API sj_gc *sj_gc_create(const char *runtime);
SJ_API void sj_gc_destroy(sj_gc *gc);

enum sj_gc_flags {
    SJ_GC_COPYING = 1, /* It moves objects. */
    SJ_GC_PARTIAL = 2  /* It covers only a part of the heap, such as the young generation. */
};

/* In bytes. Start from SJ_GC_FIGURES_INIT and set what you know. Later versions may add fields. */
struct sj_gc_figures {
    size_t size;
    int64_t used_before_bytes;
    int64_t used_bytes;
    int64_t free_bytes;
    int64_t stack_bytes;
    /* For level 2 of the trace. */
    int64_t callstack_bytes;
    int64_t trail_bytes;
    int64_t trail_free_bytes;
    int64_t continuation_bytes;
};

#define SJ_GC_FIGURES_INIT                                                                      \
    {                                                                                           \
        sizeof(struct sj_gc_figures), SJ_NOT_MEASURED, SJ_NOT_MEASURED, SJ_NOT_MEASURED,        \
            SJ_NOT_MEASURED, SJ_NOT_MEASURED, SJ_NOT_MEASURED, SJ_NOT_MEASURED, SJ_NOT_MEASURED \
    }

/*
 * A collection and its first pause begin. A `cause` of four lower-case letters, such as "auto" or
 * "user", is shown as it is. Any other shows as "misc", and JSON keeps 95 bytes of it.
 * -EALREADY inside a collection.
 */
SJ_API int sj_gc_begin(sj_gc *gc, const char *cause, unsigned flags);

/* Its last pause ends, and its trace line is printed. `figures` may be NULL. */
SJ_API int sj_gc_end(sj_gc *gc, const struct sj_gc_figures *figures);

/*
 * For incremental and concurrent collectors: one pause ends, and the next begins. A pause ends in
 * the thread that began it. Any call out of turn gives -EINVAL.
 */
SJ_API int sj_gc_yield(sj_gc *gc);
SJ_API int sj_gc_resume(sj_gc *gc);

/*
 * Inside a pause: all other threads stand still from the first call to the second, and that time is
 * `gc` for them too. These two take no lock. Call nothing else of Sojourn's between them, as a
 * thread that was stopped by a signal may hold one.
 */
SJ_API int sj_gc_world_stopped(sj_gc *gc);
SJ_API int sj_gc_world_resuming(sj_gc *gc);

/* 0 prints nothing, and is the default; 1 a line for each collection; 2 its stack lines too. */
SJ_API int sj_gc_set_level(sj_gc *gc, int level);

/* Nonzero for Poplog's form of the line, in CPU seconds and words. */
SJ_API int sj_gc_set_classic(sj_gc *gc, int classic);

/* Gets each line, without its newline, inside sj_gc_end. NULL writes to descriptor 2 again. */
SJ_API int sj_gc_set_output(sj_gc *gc, sj_line_callback *callback, void *context);

/* The sum of all pauses so far. Any thread may call this, the next, and sj_gc_set_level. */
SJ_API int64_t sj_gc_time_ns(const sj_gc *gc);

/* The `used_bytes` of the last collection, or SJ_NOT_MEASURED. */
SJ_API int64_t sj_gc_used_bytes(const sj_gc *gc);

#ifdef __cplusplus
}
#endif

#endif
