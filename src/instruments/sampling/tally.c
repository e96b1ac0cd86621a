#include "instruments/sampling/tally.h"

#include "base/hash.h"
#include "linux/kernel_symbols.h"
#include "model/records/call_site.h"

#include <stdio.h>

#define FEWER_RECORDS "`sojourn lockstat -I` keeps more with -n"

enum {
    CUT_SHARE = 4 /* One in so many records is kept for samples without their stack. */
};

struct namer {
    struct profile *profile;
    int64_t depth;
    struct kernel_symbols kernel;
    bool kernel_sought;
};

static struct tally_entry *find(struct tally *tally, const struct tally_entry *sample, size_t limit)
{
    uint64_t where = 0;
    for (size_t i = 0; i < sample->depth; i++) {
        const struct raw_frame *frame = &sample->frames[i];
        where = hash_pair(hash_pair(where, frame->address),
                          (uintptr_t)frame->file ^ (uintptr_t)frame->label);
    }
    uint64_t who = hash_pair(hash_pair(sample->tid, sample->cpu), sample->image);
    int64_t index = map_get(&tally->index_of_hash, where, who);
    if (known(index))
        return &tally->entries.items[index];
    if (tally->entries.count >= limit)
        return NULL;
    size_t size = sample->depth * sizeof(*sample->frames);
    struct raw_frame *frames = pool_allocate(&tally->frames, size);
    int64_t *place = frames ? map_at(&tally->index_of_hash, where, who) : NULL;
    struct tally_entry *entry = place ? ARRAY_PUSH(&tally->entries) : NULL;
    if (!entry)
        return NULL;
    *place = entry - tally->entries.items;
    *entry = *sample;
    entry->frames = memcpy(frames, sample->frames, size);
    return entry;
}

void tally_add(struct tally *tally, struct tally_entry sample)
{
    size_t limit = tally->options->records;
    struct tally_entry *entry = find(tally, &sample, limit - limit / CUT_SHARE);
    if (!entry) {
        bool has_stack = sample.depth > 1;
        sample.depth = 1;
        entry = find(tally, &sample, limit);
        tally->cut += entry && has_stack;
    }
    if (entry)
        entry->count++;
    else
        tally->dropped++;
}

static bool is_kernel(const struct raw_frame *frame)
{
    return !frame->file && !frame->label;
}

static struct kernel_place name_kernel_frame(struct namer *namer, const struct raw_frame *frame)
{
    struct error error;
    if (!namer->kernel_sought &&
        kernel_symbols_load(&namer->kernel, KERNEL_SYMBOLS_PATH, &error) < 0)
        profile_warn(namer->profile, "kernel functions have no names: %s.", error.message);
    namer->kernel_sought = true;
    return kernel_place_of(&namer->kernel, frame->address, frame->is_return);
}

/* Writes a line for the frame, or for each function inlined there, and returns how many. */
static int64_t write_frame(struct namer *namer, const struct raw_frame *frame, int64_t room,
                           FILE *stream)
{
    if (!frame->file) {
        fprintf(stream, "%s\n", frame->label ? frame->label : name_kernel_frame(namer, frame).text);
        return 1;
    }
    unsigned flags = frame->is_return ? SYMBOL_RETURN : 0;
    const char *name = symbols_function(frame->file, frame->address, flags);
    struct extent extent = {0};
    if (name)
        symbols_extent(frame->file, frame->address - frame->is_return, &extent);
    else
        name = profile_format(namer->profile, "[%s]", basename(frame->file->path));
    struct frame function = {name, .offset = (int64_t)(frame->address - extent.start)};
    struct frame frames[INLINE_LIMIT];
    int64_t count =
        min64((int64_t)symbols_frames(frame->file, frame->address, flags, &function, frames), room);
    for (int64_t i = 0; i < count; i++)
        fprintf(stream, "%s\n", call_site_text(&namer->profile->pool, &frames[i]));
    return count;
}

static void name_sample(struct namer *namer, const struct tally_entry *entry, struct sample *sample)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    int64_t room = max64(namer->depth, 1);
    for (size_t i = 0; stream && i < entry->depth && room > 0; i++)
        room -= write_frame(namer, &entry->frames[i], room, stream);
    if (stream && fclose(stream) == 0 && size) {
        sample->caller = profile_text_cut(namer->profile, text, strcspn(text, "\n"));
        for (text[--size] = '\0'; namer->depth && size;) {
            char *newline = memrchr(text, '\n', size);
            struct frame frame =
                call_site_parse(&namer->profile->pool, newline ? newline + 1 : text);
            sample->stack =
                profile_stack(namer->profile, profile_frame(namer->profile, &frame), sample->stack);
            size = newline ? newline - text : 0;
            text[size] = '\0';
        }
    } else {
        namer->profile->out_of_memory = true;
    }
    free(text);
}

void tally_collect(const struct tally *tally, const struct process_finder *finder)
{
    struct profile *profile = finder->profile;
    struct namer namer = {profile, tally->options->depth};
    FOR_EACH(entry, &tally->entries) {
        struct sample *sample = PROFILE_ADD(profile, samples);
        if (!sample)
            break;
        sample->process = process_finder_at(finder, entry->pid, entry->first_ns);
        sample->tid = entry->tid ? entry->tid : UNKNOWN;
        sample->cpu = entry->cpu;
        sample->space = profile_text(profile, is_kernel(entry->frames) ? SPACE_KERNEL : SPACE_USER);
        sample->count = entry->count;
        sample->cpu_ns = entry->count * (NS_PER_S / tally->options->rate_hz);
        sample->estimated = profile_text(profile, "cpu_ns");
        name_sample(&namer, entry, sample);
    }
    kernel_symbols_free(&namer.kernel);
    profile_drop(profile, "the stacks of CPU samples", tally->cut, FEWER_RECORDS);
    profile_drop(profile, "CPU samples in new places", tally->dropped, FEWER_RECORDS);
}

void tally_free(struct tally *tally)
{
    ARRAY_FREE(&tally->entries);
    map_free(&tally->index_of_hash);
    pool_free(&tally->frames);
}
