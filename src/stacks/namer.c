#include "stacks/namer.h"

#include "linux/kernel_symbols.h"
#include "stacks/records.h"
#include "stacks/stacks.h"
#include "stacks/symbols.h"

#include <inttypes.h>

struct stack_namer {
    const struct segment_image *journal;
    struct profile *profile;
    struct map stacks;       /* By id, and whether with offsets. */
    struct map expansions;   /* The same for frame records: where theirs begin in `expanded`. */
    ARRAY(int64_t) expanded; /* The profile's frames, outermost first; UNKNOWN ends each run. */
    struct kernel_symbols kernel;
    bool kernel_sought;
};

struct stack_namer *stack_namer_open(const struct segment_image *journal, struct profile *profile)
{
    struct stack_namer *namer = calloc(1, sizeof(*namer));
    profile->out_of_memory |= !namer;
    if (namer)
        *namer = (struct stack_namer){journal, profile};

    SEGMENT_FOR_EACH(notice_record, notice, journal, RECORD_STACKS_NOTICE) {
        const char *text = segment_text(journal, notice->text, NULL);
        if (text)
            profile_warn(profile, "%s", text);
    }
    return namer;
}

static struct frame kernel_frame(struct stack_namer *namer, const struct frame_record *record)
{
    struct error error;
    if (!namer->kernel_sought &&
        kernel_symbols_load(&namer->kernel, KERNEL_SYMBOLS_PATH, &error) < 0)
        profile_warn(namer->profile, "kernel functions have no names: %s.", error.message);
    namer->kernel_sought = true;

    const struct kernel_symbol *symbol =
        kernel_symbol_at(&namer->kernel, record->address - !!record->is_return);
    return (struct frame){
        symbol ? symbol->name : profile_format(namer->profile, "0x%" PRIx64, record->address),
        .offset = symbol ? (int64_t)(record->address - symbol->start) : UNKNOWN,
        .kind = FRAME_KERNEL,
    };
}

/* Innermost first. */
static size_t find_frames(struct stack_namer *namer, const struct frame_record *record,
                          struct frame frames[INLINE_LIMIT])
{
    const struct segment_image *journal = namer->journal;
    *frames = (struct frame){
        .function = segment_text(journal, record->function, NULL),
        .module = segment_text(journal, record->module, NULL),
        .file = segment_text(journal, record->source, NULL),
        .line = record->line,
        .offset = record->offset,
        .kind = segment_text(journal, record->kind, NULL),
    };
    if (!record->function)
        *frames = kernel_frame(namer, record);

    const struct file_record *file =
        segment_record_at(journal, record->file, RECORD_CODE_FILE, sizeof(*file));
    const char *path = file ? segment_text(journal, file->path, NULL) : NULL;
    if (!path || file->build_id.size > BUILD_ID_LIMIT_BYTES)
        return 1;
    frames->module = path;
    frames->kind = FRAME_NATIVE;
    struct frame function = *frames;
    struct module *module = module_find(path, &file->build_id, &file->identity);
    unsigned flags = record->is_return ? SYMBOL_RETURN : 0;
    return module ? symbols_frames(module, record->address, flags, &function, frames) : 1;
}

/* Puts a frame record's frames on top of a stack. */
static int64_t push(struct stack_namer *namer, const struct frame_record *record, bool exact,
                    int64_t stack)
{
    int64_t *first = map_at(&namer->expansions, record->head.offset, exact);
    if (first && !known(*first)) {
        *first = (int64_t)namer->expanded.count;
        struct frame frames[INLINE_LIMIT];
        for (int64_t i = (int64_t)find_frames(namer, record, frames) - 1; i >= -1; i--) {
            if (i >= 0 && !exact)
                frames[i].offset = UNKNOWN;
            int64_t frame = i >= 0 ? profile_frame(namer->profile, &frames[i]) : UNKNOWN;
            namer->profile->out_of_memory |= !ARRAY_APPEND(&namer->expanded, frame);
        }
    }

    namer->profile->out_of_memory |= !first;
    for (size_t at = first ? (size_t)*first : SIZE_MAX;
         at < namer->expanded.count && known(namer->expanded.items[at]); at++)
        stack = profile_stack(namer->profile, namer->expanded.items[at], stack);
    return stack;
}

static const struct stack_entry *entry_at(const struct segment_image *journal, uint32_t id)
{
    size_t inside = id % SEGMENT_LINE_BYTES;
    const struct stacks_record *record =
        segment_record_at(journal, id - inside, RECORD_STACKS, sizeof(*record));
    bool is_entry = record && inside && inside % sizeof(struct stack_entry) == 0;
    return is_entry ? (const void *)((const char *)record + inside) : NULL;
}

static int64_t get(struct stack_namer *namer, uint32_t id, bool exact)
{
    /* Outward to the first that is known already, and then back. */
    uint32_t ids[WALK_DEPTH_LIMIT];
    size_t count = 0;
    int64_t stack = UNKNOWN;
    while (namer && id && !known(stack = map_get(&namer->stacks, id, exact))) {
        const struct stack_entry *entry = entry_at(namer->journal, id);
        if (!entry || count == COUNT_OF(ids))
            return UNKNOWN;
        ids[count++] = id;
        id = entry->caller;
    }

    while (count-- > 0) {
        const struct frame_record *record =
            segment_record_at(namer->journal, entry_at(namer->journal, ids[count])->frame,
                              RECORD_FRAME, sizeof(*record));
        int64_t *slot = record ? map_at(&namer->stacks, ids[count], exact) : NULL;
        if (!slot)
            return UNKNOWN;
        stack = *slot = push(namer, record, exact, stack);
    }
    return stack;
}

int64_t stack_namer_get(struct stack_namer *namer, uint32_t id)
{
    return get(namer, id, false);
}

int64_t stack_namer_get_sites(struct stack_namer *namer, uint32_t id)
{
    return get(namer, id, true);
}

void stack_namer_close(struct stack_namer *namer)
{
    if (!namer)
        return;
    map_free(&namer->stacks);
    map_free(&namer->expansions);
    ARRAY_FREE(&namer->expanded);
    kernel_symbols_free(&namer->kernel);
    free(namer);
}
