/* sj_gc_*: the hooks' interface with checks and a trace, for collectors that report themselves. */
#include "base/text.h"
#include "render/text/trace.h"
#include "runtime/gc/gc.h"
#include "runtime/runtime.h"

#include <errno.h>
#include <sojourn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    CAUSE_LETTERS = 4
};

enum gc_phase {
    PHASE_IDLE,
    PHASE_PAUSED,
    PHASE_WORLD_STOPPED,
    PHASE_YIELDED
};

struct sj_gc {
    struct gc_cycle cycle;
    enum gc_phase phase;
    const void *pausing_thread;
    int level;
    bool classic;
    sj_line_callback *output;
    void *output_context;
    int64_t time_ns;
    int64_t used_bytes;
    char runtime[GC_NAME_BYTES];
    char cause[GC_REASON_BYTES];
};

sj_gc *sj_gc_create(const char *name)
{
    if (!name || !*name)
        return NULL;
    int saved_errno = errno;
    /* The collector may be what malloc calls. */
    sj_gc *gc = mmap(NULL, sizeof(*gc), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = saved_errno;
    if (gc == MAP_FAILED)
        return NULL;
    text_copy(gc->runtime, sizeof(gc->runtime), name);
    gc->used_bytes = SJ_NOT_MEASURED;
    sjp_gc_attach();
    return gc;
}

void sj_gc_destroy(sj_gc *gc)
{
    if (!gc)
        return;
    sj_gc_world_resuming(gc);
    sj_gc_resume(gc);
    sj_gc_end(gc, NULL);
    munmap(gc, sizeof(*gc));
}

/* Takes one step, if that is the caller's to take. */
static bool advance(sj_gc *gc, enum gc_phase from, enum gc_phase to)
{
    bool in_pause = from == PHASE_PAUSED || from == PHASE_WORLD_STOPPED;
    if (!gc || gc->phase != from || (in_pause && gc->pausing_thread != &local))
        return false;
    gc->phase = to;
    gc->pausing_thread = &local;
    return true;
}

static void end_pause(sj_gc *gc, enum gc_outcome outcome)
{
    int64_t earlier_ns = gc->cycle.pause_ns;
    sjp_gc_pause_end(&gc->cycle, outcome);
    BUMP(gc->time_ns, gc->cycle.pause_ns - earlier_ns);
}

int sj_gc_begin(sj_gc *gc, const char *cause, unsigned flags)
{
    if (!gc || !cause || flags & ~(unsigned)(SJ_GC_COPYING | SJ_GC_PARTIAL))
        return -EINVAL;
    if (!advance(gc, PHASE_IDLE, PHASE_PAUSED))
        return -EALREADY;

    text_copy(gc->cause, sizeof(gc->cause), cause);
    bool is_short =
        strspn(cause, "abcdefghijklmnopqrstuvwxyz") == CAUSE_LETTERS && !cause[CAUSE_LETTERS];

    sjp_gc_pause_begin(&gc->cycle);
    gc->cycle.label = (struct gc_label){
        .runtime = gc->runtime,
        .cause = is_short ? gc->cause : CAUSE_MISC,
        .runtime_cause = gc->cause,
        .algorithm = flags & SJ_GC_COPYING ? ALGORITHM_COPYING : ALGORITHM_NON_COPYING,
        .full = !(flags & SJ_GC_PARTIAL),
    };
    gc->cycle.has_memory = gc->cycle.counted = true;
    return 0;
}

int sj_gc_yield(sj_gc *gc)
{
    if (!advance(gc, PHASE_PAUSED, PHASE_YIELDED))
        return -EINVAL;
    end_pause(gc, GC_GOES_ON);
    return 0;
}

int sj_gc_resume(sj_gc *gc)
{
    if (!advance(gc, PHASE_YIELDED, PHASE_PAUSED))
        return -EINVAL;
    /* In a forked child the collection starts again, under the same name. */
    struct gc_label label = gc->cycle.label;
    sjp_gc_pause_begin(&gc->cycle);
    gc->cycle.label = label;
    gc->cycle.has_memory = gc->cycle.counted = true;
    return 0;
}

int sj_gc_world_stopped(sj_gc *gc)
{
    if (!advance(gc, PHASE_PAUSED, PHASE_WORLD_STOPPED))
        return -EINVAL;
    sjp_gc_thread_stopped(0);
    sjp_gc_world_stopped();
    return 0;
}

int sj_gc_world_resuming(sj_gc *gc)
{
    if (!advance(gc, PHASE_WORLD_STOPPED, PHASE_PAUSED))
        return -EINVAL;
    sjp_gc_world_resuming();
    return 0;
}

static void write_all(const char *text, size_t size)
{
    while (size) {
        ssize_t written = write(STDERR_FILENO, text, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return;
        text += written;
        size -= (size_t)written;
    }
}

static void print_trace(const sj_gc *gc, int level)
{
    struct collection collection = collection_unknown();
    collection.cause = gc->cycle.label.cause;
    collection.algorithm = gc->cycle.label.algorithm;
    collection.pauses = gc->cycle.pauses;
    collection.pause_ns = gc->cycle.pause_ns;
    collection.cpu_ns = gc->cycle.cpu_ns;
    collection_decode_memory(&gc->cycle.memory, &collection);
    char text[TRACE_TEXT_BYTES];
    struct trace_form form = {.level = level, .classic = gc->classic};
    size_t size = trace_format(text, &collection, &form, UNKNOWN);
    int saved_errno = errno;
    if (!gc->output)
        write_all(text, size);
    for (char *rest = text; gc->output && rest && *rest;)
        gc->output(strsep(&rest, "\n"), gc->output_context);
    errno = saved_errno;
}

static int64_t figure(int64_t bytes)
{
    return bytes < 0 ? UNKNOWN : bytes;
}

int sj_gc_end(sj_gc *gc, const struct sj_gc_figures *given)
{
    struct sj_gc_figures figures = SJ_GC_FIGURES_INIT;
    if ((given && given->size < sizeof(figures)) || !advance(gc, PHASE_PAUSED, PHASE_IDLE))
        return -EINVAL;

    if (given)
        figures = *given;
    gc->cycle.memory = (struct gc_memory){
        .allocated = UNKNOWN,
        .used_before = figure(figures.used_before_bytes),
        .used = figure(figures.used_bytes),
        .free = figure(figures.free_bytes),
        .stack = figure(figures.stack_bytes),
        .total = UNKNOWN,
        .callstack = figure(figures.callstack_bytes),
        .trail = figure(figures.trail_bytes),
        .trail_free = figure(figures.trail_free_bytes),
        .continuation = figure(figures.continuation_bytes),
    };

    bool measured = gc->cycle.paused;
    end_pause(gc, GC_FINISHED);
    STORE(gc->used_bytes, known_or(gc->cycle.memory.used, SJ_NOT_MEASURED));
    int level = LOAD(gc->level);
    if (measured && level)
        print_trace(gc, level);
    return 0;
}

int sj_gc_set_level(sj_gc *gc, int level)
{
    if (!gc || level < 0 || level > TRACE_LEVEL_LIMIT)
        return -EINVAL;
    STORE(gc->level, level);
    return 0;
}

int sj_gc_set_classic(sj_gc *gc, int classic)
{
    if (!gc)
        return -EINVAL;
    gc->classic = classic;
    return 0;
}

int sj_gc_set_output(sj_gc *gc, sj_line_callback *callback, void *context)
{
    if (!gc)
        return -EINVAL;
    gc->output = callback;
    gc->output_context = context;
    return 0;
}

int64_t sj_gc_time_ns(const sj_gc *gc)
{
    return gc && !runtime_is_off() ? LOAD(gc->time_ns) : SJ_NOT_MEASURED;
}

int64_t sj_gc_used_bytes(const sj_gc *gc)
{
    return gc ? LOAD(gc->used_bytes) : SJ_NOT_MEASURED;
}
