#include "instruments/sampling/tally.h"

#include "base/hash.h"
#include "model/records/call_site.h"
#include "stacks/namer.h"

#define FEWER_RECORDS "`sojourn lockstat -I` keeps more with -n"
#define SMALLER_STREAM "lower the rate, or raise `ulimit -l` for larger buffers"

enum {
    CUT_SHARE = 4 /* One in so many records is kept for samples without their stack. */
};

static struct samples_record *find(struct tally *tally, struct samples_record sample,
                                   int64_t born_ns, const struct walk *walk, size_t limit)
{
    sample.stack = stacks_intern(tally->stacks, walk);
    uint64_t who = hash_pair(hash_pair(sample.tid, sample.cpu), born_ns);
    int64_t index = map_get(&tally->index_of_key, sample.stack, who);
    if (known(index))
        return tally->records.items[index];
    if (!sample.stack || tally->records.count >= limit)
        return NULL;

    int64_t *place = map_at(&tally->index_of_key, sample.stack, who);
    struct samples_record *record = place ? segment_append(tally->journal, sizeof(*record)) : NULL;
    struct samples_record **kept = record ? ARRAY_PUSH(&tally->records) : NULL;
    if (!kept)
        return NULL;
    *place = kept - tally->records.items;
    sample.head = record->head;
    *record = sample;
    record_commit(&record->head, RECORD_CPU_SAMPLES);
    return *kept = record;
}

void tally_add(struct tally *tally, struct samples_record sample, int64_t born_ns,
               struct walk *walk)
{
    struct samples_record *record =
        find(tally, sample, born_ns, walk, tally->limit - tally->limit / CUT_SHARE);
    if (!record) {
        bool has_stack = walk->count > 1;
        stacks_cut(walk, 1);
        record = find(tally, sample, born_ns, walk, tally->limit);
        tally->sampler->cut += record && has_stack;
    }
    if (record)
        record->count++;
    else
        tally->sampler->dropped++;
}

void tally_free(struct tally *tally)
{
    ARRAY_FREE(&tally->records);
    map_free(&tally->index_of_key);
}

/* Inlined functions may have made it deeper than was asked for. */
static int64_t innermost_frames(struct profile *profile, int64_t stack, int64_t depth)
{
    if (!known(stack) || !depth)
        return UNKNOWN;
    int64_t frame = profile->stacks.items[stack].frame;
    return profile_stack(profile, frame,
                         innermost_frames(profile, stack_caller(profile, stack), depth - 1));
}

static void add_sample(const struct assembly *assembly, const struct sampler_record *sampler,
                       const struct samples_record *record, int64_t stack)
{
    struct profile *profile = assembly->profile;
    struct sample *sample = PROFILE_ADD(profile, samples);
    if (!sample)
        return;

    sample->process =
        assembly_locate(assembly, record->pid, record->tid, record->first_ns, 0).process;
    sample->tid = record->tid ? record->tid : UNKNOWN;
    sample->cpu = record->cpu;
    sample->space = profile_text(profile, record->in_kernel ? SPACE_KERNEL : SPACE_USER);
    sample->count = sane(record->count);
    sample->cpu_ns = (int64_t)((uint64_t)sample->count * (uint64_t)sampler->period_ns);
    sample->estimated = profile_text(profile, "cpu_ns");

    sample->caller = call_site_text(&profile->pool, stack_frame(profile, stack));
    profile->out_of_memory |= !sample->caller;
    sample->stack = sampler->depth < WALK_DEPTH_LIMIT
                        ? innermost_frames(profile, stack, max64(sampler->depth, 0))
                        : stack;
}

static void add_notices(struct profile *profile, const struct sampler_record *sampler)
{
    profile_drop(profile, "the stacks of CPU samples", sane(sampler->cut), FEWER_RECORDS);
    profile_drop(profile, "CPU samples in new places", sane(sampler->dropped), FEWER_RECORDS);
    profile_drop(profile, "records of the CPU sampler", sane(sampler->lost), SMALLER_STREAM);
    profile_drop(profile, "child processes whose CPU time could not be sampled",
                 sane(sampler->missed_processes), "sample as root, and raise `ulimit -Hn`");
    if (sampler->rings_were_full)
        profile_warn(profile, "the last CPU samples may be lost: " SMALLER_STREAM ".");
    if (sampler->throttles)
        profile_warn(profile, "the kernel held back CPU samples; lower the rate, or raise "
                              "kernel.perf_event_max_sample_rate.");
    if (sampler->lacks_kernel)
        profile_warn(profile, "CPU samples leave out kernel mode, which needs root, CAP_PERFMON or "
                              "kernel.perf_event_paranoid=1.");
}

void read_cpu_samples(const struct assembly *assembly)
{
    const struct sampler_record *sampler =
        segment_next(assembly->journal, NULL, RECORD_CPU_SAMPLER, sizeof(*sampler));
    if (!sampler)
        return;

    struct stack_namer *namer = stack_namer_open(assembly->journal, assembly->profile);
    SEGMENT_FOR_EACH(samples_record, record, assembly->journal, RECORD_CPU_SAMPLES) {
        int64_t stack = stack_namer_get_sites(namer, record->stack);
        if (known(stack) && record->count > 0)
            add_sample(assembly, sampler, record, stack);
    }
    stack_namer_close(namer);

    add_notices(assembly->profile, sampler);
    if (assembly->abandoned)
        profile_warn(assembly->profile, "CPU samples end where `sojourn` did.");
}
