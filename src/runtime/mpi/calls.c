/* Each thread's MPI calls, by call site. Only a site's first call of a size enters the runtime. */
#include "runtime/locks/state.h"
#include "runtime/mpi/mpi.h"
#include "runtime/threads.h"
#include "runtime/ticks.h"

enum {
    SITE_BUCKETS = 512,
    LAYER_LIMIT = 32,
    LAYER_FRAMES = 8,
};

struct mpi_site {
    uintptr_t pc;
    enum mpi_function function;
    struct mpi_thread *thread;
    struct mpi_site *next;
    struct mpi_record *records[SIZE_CLASSES];
};

struct mpi_thread {
    uintptr_t outer_sp; /* Of the call that is under way. */
    int64_t start_ticks;
    int64_t posted_bytes; /* In the requests that a wait is likely to be for. */
    bool has_waited;
    struct mpi_site *sites[SITE_BUCKETS];
};

static struct layer {
    uintptr_t start;
    uintptr_t size;
} layers[LAYER_LIMIT] LARGE_TABLE;
static size_t layer_count;

static bool is_in_layer(uintptr_t pc)
{
    size_t count = ACQUIRE(layer_count);
    for (size_t i = 0; i < count; i++) {
        if (pc - layers[i].start < layers[i].size)
            return true;
    }
    return false;
}

/* Callers hold the loader's lock. */
void sjp_mpi_add_layer(uintptr_t start, uintptr_t end)
{
    if (layer_count == LAYER_LIMIT || is_in_layer(start))
        return;
    layers[layer_count] = (struct layer){start, end - start};
    RELEASE(layer_count, layer_count + 1);
}

static struct mpi_site **chain_of(struct mpi_thread *thread, uintptr_t pc)
{
    return &thread->sites[(pc ^ pc >> 9) % SITE_BUCKETS];
}

static NEVER_INLINE struct mpi_site *add_site(enum mpi_function function, uintptr_t pc)
{
    if (runtime_enter() < 0)
        return NULL;
    struct thread_state *self = thread_self();
    if (self && !self->mpi) {
        ticks_prepare();
        self->mpi = runtime_obtain(sizeof(*self->mpi));
    }

    struct mpi_site *site = self && self->mpi ? runtime_obtain(sizeof(*site)) : NULL;
    if (site) {
        struct mpi_site **bucket = chain_of(self->mpi, pc);
        *site = (struct mpi_site){pc, function, self->mpi, *bucket};
        *bucket = site;
        lock_modules_note(&(uint64_t){pc}, 1);
    }
    runtime_leave();
    return site;
}

struct mpi_site *sjp_mpi_begin(enum mpi_function function, struct call_frame *caller)
{
    struct mpi_thread *thread = local.self && !runtime_was_forked() ? local.self->mpi : NULL;
    uintptr_t sp = caller->sp;
    /* By the stack pointer, since an error handler may leave a call by longjmp or an exception. */
    if (thread && local.self->record->activity.mpi_function && sp < thread->outer_sp)
        return NULL;

    for (int i = 0; i < LAYER_FRAMES && is_in_layer(caller->pc) && unwind_step(caller); i++)
        continue;
    struct mpi_site *site = thread ? *chain_of(thread, caller->pc) : NULL;
    while (site && (site->pc != caller->pc || site->function != function))
        site = site->next;
    if (UNLIKELY(!site) && !(site = add_site(function, caller->pc)))
        return NULL;

    struct thread_activity *activity = &local.self->record->activity;
    site->thread->outer_sp = sp;
    site->thread->start_ticks = ticks_now();
    STORE(activity->mpi_ticks, site->thread->start_ticks);
    STORE(activity->mpi_site, site->pc);
    STORE(activity->mpi_function, function);
    return site;
}

static NEVER_INLINE struct mpi_record *add_record(struct mpi_site *site, enum mpi_size_class size,
                                                  bool has_bytes)
{
    if (runtime_enter() < 0)
        return NULL;
    struct mpi_record *record = runtime_append(sizeof(*record));
    if (record) {
        *record = (struct mpi_record){
            record->head, site->pc,  local.self->record->head.offset, site->function,
            size,         has_bytes, .min_ticks = INT64_MAX};
        record_commit(&record->head, RECORD_MPI);
    }
    runtime_leave();
    return site->records[size] = record;
}

/* A wait has no size of its own, and gets that of the requests that were started before it. */
static int64_t message_bytes(struct mpi_thread *thread, enum mpi_kind kind, int64_t bytes)
{
    if (kind == MPI_KIND_POST) {
        int64_t earlier = thread->has_waited ? 0 : thread->posted_bytes;
        thread->posted_bytes = known(earlier) && known(bytes) ? earlier + bytes : UNKNOWN;
        thread->has_waited = false;
    }
    thread->has_waited |= kind == MPI_KIND_WAIT || kind == MPI_KIND_POLL;
    return kind == MPI_KIND_WAIT ? thread->posted_bytes : bytes;
}

void sjp_mpi_end(struct mpi_site *site, int64_t bytes, bool in_vain)
{
    struct mpi_thread *thread = site->thread;
    if (UNLIKELY(!local.self || runtime_was_forked() || local.self->mpi != thread))
        return;
    int64_t ticks = max64(ticks_now() - thread->start_ticks, 0);
    STORE(local.self->record->activity.mpi_function, FUNCTION_NONE);

    enum mpi_kind kind = mpi_functions[site->function].kind;
    enum mpi_size_class size =
        in_vain ? SIZE_IN_VAIN : mpi_size_class(message_bytes(thread, kind, bytes));
    struct mpi_record *record = site->records[size];
    if (UNLIKELY(!record) && !(record = add_record(site, size, known(bytes))))
        return;

    STORE(record->min_ticks, min64(record->min_ticks, ticks));
    STORE(record->max_ticks, max64(record->max_ticks, ticks));
    BUMP(record->ticks, ticks);
    BUMP(record->bytes, known_or(bytes, 0));
    BUMP(record->calls, 1);
}
