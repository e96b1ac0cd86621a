#include "instruments/mpi/read.h"

#include "instruments/locks/call_sites.h"
#include "segment/mpi.h"

struct mpi_reader {
    struct segment_reader *segment;
    struct lock_namer namer;
    bool has_namer;
};

static struct mpi_call *add_call(struct mpi_reader *reader, uint32_t thread_offset,
                                 uint64_t function, uint64_t site, uint32_t as_of)
{
    struct profile *profile = reader->segment->profile;
    int64_t thread = reader_index(reader->segment, RECORD_THREAD, thread_offset);
    if (!known(thread) || function == FUNCTION_NONE || function >= FUNCTION_COUNT)
        return NULL;
    if (!reader->has_namer)
        lock_namer_prepare(&reader->namer);
    reader->has_namer = true;

    int64_t stack = lock_namer_stack(&reader->namer, &site, 1, 1, as_of);
    struct mpi_call *call = PROFILE_ADD(profile, mpi_calls);
    if (!call)
        return NULL;
    call->process = reader->segment->process;
    call->thread = thread;
    call->function = profile_text(profile, mpi_functions[function].name);
    call->stack = stack;
    return call;
}

static void read_record(struct mpi_reader *reader, const struct mpi_record *record)
{
    const struct timescale *scale = &reader->segment->scale;
    struct mpi_call *call =
        sane(record->calls) > 0 && record->size_class < SIZE_CLASSES
            ? add_call(reader, record->thread, record->function, record->site, record->head.offset)
            : NULL;
    if (!call)
        return;

    call->message_bytes = mpi_size_limit(record->size_class);
    call->in_vain = record->size_class == SIZE_IN_VAIN ? true : UNKNOWN;
    call->calls = sane(record->calls);
    call->bytes = record->has_bytes ? sane(record->bytes) : UNKNOWN;
    call->wall_ns = timescale_duration_ns(scale, sane(record->ticks));
    call->min_ns = timescale_duration_ns(scale, sane(record->min_ticks));
    call->max_ns = timescale_duration_ns(scale, sane(record->max_ticks));
    call->least_mean_ns = call->wall_ns / call->calls;
}

static void read_open_call(struct mpi_reader *reader, const struct thread_record *record)
{
    const struct thread_activity *activity = &record->activity;
    struct mpi_call *call = add_call(reader, record->head.offset, activity->mpi_function,
                                     activity->mpi_site, UINT32_MAX);
    if (!call)
        return;

    const struct thread *thread = &reader->segment->profile->threads.items[call->thread];
    int64_t life_ns = max64(thread->time.wall_ns, 0);
    int64_t end_ns = known_or(thread->start_ns, 0) + life_ns;
    call->open = true;
    call->calls = 1;
    call->wall_ns = call->max_ns = clamp64(
        add_known(end_ns, -reader_instant(reader->segment, activity->mpi_ticks)), 0, life_ns);
}

void read_mpi_calls(struct segment_reader *segment)
{
    struct mpi_reader reader = {segment, {segment->image, segment->profile}};
    SEGMENT_FOR_EACH(mpi_record, record, segment->image, RECORD_MPI)
        read_record(&reader, record);
    SEGMENT_FOR_EACH(thread_record, record, segment->image, RECORD_THREAD)
        read_open_call(&reader, record);
    lock_namer_free(&reader.namer);
}
