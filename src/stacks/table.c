#include "stacks/table.h"

#include "stacks/symbols.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    /* Some 60 MB. Past it, a new stack keeps its innermost frame alone while there is room. */
    STACK_LIMIT = 1 << 20,
    CUT_STACK_LIMIT = STACK_LIMIT + STACK_LIMIT / 4,
};

/* `text` must be one that lasts. */
static uint32_t add_text(struct stack_table *table, const char *text)
{
    int64_t *slot = text ? map_at(&table->texts, (uintptr_t)text, 0) : NULL;
    if (slot && known_or(*slot, 0) == 0)
        *slot = segment_append_text(table->journal, text, strlen(text));
    return slot ? (uint32_t)*slot : 0;
}

static uint32_t add_file(struct stack_table *table, const struct module *module)
{
    int64_t earlier = map_get(&table->texts, (uintptr_t)module, 1);
    if (known(earlier))
        return (uint32_t)earlier;

    uint32_t path = add_text(table, module->path);
    int64_t *slot = path ? map_at(&table->texts, (uintptr_t)module, 1) : NULL;
    struct file_record *record = slot ? segment_append(table->journal, sizeof(*record)) : NULL;
    if (!record)
        return 0;
    *record = (struct file_record){record->head, path, module->identity, module->build_id};
    record_commit(&record->head, RECORD_CODE_FILE);
    return (uint32_t)(*slot = record->head.offset);
}

/* Code without a symbol is named by its file and by where its function starts. */
static bool describe_code(struct stack_table *table, const struct raw_frame *frame,
                          struct frame_record *record)
{
    struct module *module = frame->module;
    struct extent function = {frame->address};
    symbols_extent(module, frame->address - frame->is_return, &function);
    const char *name =
        symbols_function(module, frame->address, frame->is_return ? SYMBOL_RETURN : 0);
    if (!name) {
        char text[NAME_MAX + 32];
        const char *file = basename(module->path);
        snprintf(text, sizeof(text), "[%.*s+0x%" PRIx64 "]", NAME_MAX,
                 strcmp(file, "[vdso]") == 0 ? "vdso" : file, function.start);
        name = module_text(text);
    }

    record->file = add_file(table, module);
    record->function = add_text(table, name);
    record->offset = (int64_t)(frame->address - function.start);
    return record->file && record->function;
}

static uint32_t add_frame(struct stack_table *table, const struct raw_frame *frame)
{
    const struct frame *text = frame->text;
    uint64_t where = text ? (uintptr_t)text : (uintptr_t)frame->module | frame->is_return;
    uint64_t address = text ? 0 : frame->address;
    int64_t earlier = map_get(&table->frames, where, address);
    if (known(earlier))
        return (uint32_t)earlier;

    struct frame_record found = {
        .address = address, .offset = UNKNOWN, .is_return = frame->is_return};
    if (text) {
        found.function = add_text(table, text->function);
        found.module = add_text(table, text->module);
        found.source = add_text(table, text->file);
        found.kind = add_text(table, text->kind);
        found.line = text->line;
    }
    if (text ? !found.function : frame->module && !describe_code(table, frame, &found))
        return 0;

    int64_t *slot = map_at(&table->frames, where, address);
    struct frame_record *record = slot ? segment_append(table->journal, sizeof(*record)) : NULL;
    if (!record)
        return 0;
    found.head = record->head;
    *record = found;
    record_commit(&record->head, RECORD_FRAME);
    return (uint32_t)(*slot = record->head.offset);
}

static uint32_t add_entry(struct stack_table *table, uint32_t frame, uint32_t caller, size_t limit)
{
    int64_t earlier = map_get(&table->stacks, frame, caller);
    if (known(earlier))
        return (uint32_t)earlier;
    int64_t *slot =
        frame && table->stacks.count < limit ? map_at(&table->stacks, frame, caller) : NULL;
    if (!slot)
        return 0;

    if (!table->last || table->last_count == COUNT_OF(table->last->entries)) {
        table->last = segment_append(table->journal, sizeof(*table->last));
        table->last_count = 0;
        if (!table->last)
            return 0;
        record_commit(&table->last->head, RECORD_STACKS);
    }
    struct stack_entry *entry = &table->last->entries[table->last_count++];
    *entry = (struct stack_entry){frame, caller};
    return (uint32_t)(*slot = table->last->head.offset + ((char *)entry - (char *)table->last));
}

uint32_t stack_table_add(struct stack_table *table, const struct walk *walk)
{
    uint32_t stack = 0;
    for (size_t i = walk->count; i-- > 0;) {
        stack = add_entry(table, add_frame(table, &walk->frames[i]), stack, STACK_LIMIT);
        if (!stack)
            break;
    }
    if (stack || !walk->count)
        return stack;

    uint32_t cut = add_frame(table, &(struct raw_frame){.text = &stack_cut_frame});
    stack = add_entry(table, cut, 0, CUT_STACK_LIMIT);
    return stack ? add_entry(table, add_frame(table, walk->frames), stack, CUT_STACK_LIMIT) : 0;
}

void stack_table_notice(struct stack_table *table, const char *text)
{
    if (known(map_get(&table->texts, (uintptr_t)text, 0)))
        return;
    uint32_t offset = add_text(table, text);
    struct notice_record *record = offset ? segment_append(table->journal, sizeof(*record)) : NULL;
    if (record) {
        record->text = offset;
        record_commit(&record->head, RECORD_STACKS_NOTICE);
    }
}

void stack_table_free(struct stack_table *table)
{
    map_free(&table->texts);
    map_free(&table->frames);
    map_free(&table->stacks);
}
