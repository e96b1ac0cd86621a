#include "model/ops/arrange.h"

#include <string.h>

/* Points a record's references at the new indices. False if one has lost its target. */
static bool follow_moves(enum list list, void *record, int64_t *const *moves)
{
    bool whole = true;
    for (const struct field *field = list_types[list].fields; *field->name; field++) {
        if (field->type != FIELD_REFERENCE || !moves[field->target])
            continue;
        int64_t *index = &FIELD_IN(record, field, int64_t);
        if (!known(*index))
            continue;
        *index = moves[field->target][*index];
        whole &= known(*index) || (list == LIST_processes && field->target == LIST_processes);
    }
    return whole;
}

static int64_t *new_indices(size_t count)
{
    int64_t *indices = calloc(count + 1, sizeof(*indices));
    for (size_t i = 0; indices && i < count; i++)
        indices[i] = UNKNOWN;
    return indices;
}

void profile_keep(struct profile *profile, enum list list, const bool *keep)
{
    int64_t *moves[LIST_COUNT] = {0};
    for (int later = list; later < LIST_COUNT; later++) {
        moves[later] = new_indices(profile_count(profile, later));
        profile->out_of_memory |= !moves[later];
    }
    for (int later = list; later < LIST_COUNT && !profile->out_of_memory; later++) {
        struct any_array *records = (void *)((char *)profile + list_types[later].offset);
        size_t kept = 0;
        for (size_t i = 0; i < records->count; i++) {
            void *record = profile_record(profile, later, i);
            if ((later == (int)list && !keep[i]) || !follow_moves(later, record, moves))
                continue;
            memmove(profile_record(profile, later, kept), record, list_types[later].record_size);
            moves[later][i] = (int64_t)kept++;
        }
        records->count = kept;
    }
    for (int later = list; later < LIST_COUNT; later++)
        free(moves[later]);
}

static void keep_used(struct profile *profile, enum list target)
{
    bool *used = profile_calloc(profile, profile_count(profile, target), sizeof(*used));

    /* Backwards, since a stack is used if a later one that it calls is. */
    for (int list = LIST_COUNT; used && list-- > 0;) {
        for (const struct field *field = list_types[list].fields; *field->name; field++) {
            if (field->type != FIELD_REFERENCE || field->target != target)
                continue;
            for (size_t i = profile_count(profile, list); i-- > 0;) {
                int64_t index = FIELD_IN(profile_record(profile, list, i), field, int64_t);
                if (known(index) && (list != (int)target || used[i]))
                    used[index] = true;
            }
        }
    }

    if (used)
        profile_keep(profile, target, used);
    free(used);
}

void profile_drop_unused_stacks(struct profile *profile)
{
    keep_used(profile, LIST_stacks);
    keep_used(profile, LIST_frames);
    map_free(&profile->stack_index);
    map_free(&profile->frame_index);
}

void profile_reorder(struct profile *profile, enum list list, const size_t *order)
{
    struct any_array *records = (void *)((char *)profile + list_types[list].offset);
    size_t size = list_types[list].record_size;
    int64_t *moves[LIST_COUNT] = {0};
    moves[list] = new_indices(records->count);
    char *items = calloc(records->count + 1, size);
    if (!items || !moves[list]) {
        profile->out_of_memory = true;
        free(items);
        free(moves[list]);
        return;
    }
    for (size_t i = 0; i < records->count; i++) {
        memcpy(items + i * size, records->items + order[i] * size, size);
        moves[list][order[i]] = (int64_t)i;
    }
    free(records->items);
    records->items = items;
    records->capacity = records->count + 1;
    for (int later = list; later < LIST_COUNT; later++) {
        for (size_t i = 0; i < profile_count(profile, later); i++)
            follow_moves(later, profile_record(profile, later, i), moves);
    }
    free(moves[list]);
}

bool children_index(struct children *children, const struct profile *profile, enum list list,
                    const struct field *reference)
{
    children->first = new_indices(profile_count(profile, reference->target));
    children->next = new_indices(profile_count(profile, list));
    if (!children->first || !children->next) {
        children_free(children);
        return false;
    }
    for (size_t i = profile_count(profile, list); i-- > 0;) {
        int64_t owner = FIELD_IN(profile_record(profile, list, i), reference, int64_t);
        if (!known(owner))
            continue;
        children->next[i] = children->first[owner];
        children->first[owner] = (int64_t)i;
    }
    return true;
}

void children_free(struct children *children)
{
    free(children->first);
    free(children->next);
    *children = (struct children){0};
}
