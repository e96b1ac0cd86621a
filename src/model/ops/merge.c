#include "model/ops/merge.h"

#include <string.h>

static void shift_instants(struct profile *profile, int64_t shift_ns)
{
    for (int list = 0; shift_ns && list < LIST_COUNT; list++) {
        for (const struct field *field = list_types[list].fields; *field->name; field++) {
            if (field->type != FIELD_INSTANT)
                continue;
            for (size_t i = 0; i < profile_count(profile, list); i++) {
                int64_t *instant = &FIELD_IN(profile_record(profile, list, i), field, int64_t);
                *instant = known(*instant) ? add_known(*instant, shift_ns) : UNKNOWN;
            }
        }
    }
}

/* Makes a field that was copied from another profile this one's own. */
static void adopt_field(struct profile *profile, void *record, const struct field *field,
                        int64_t *const *moves, int64_t shift_ns)
{
    if (field->type == FIELD_TEXT || field->type == FIELD_LINES) {
        const char **text = &FIELD_IN(record, field, const char *);
        *text = profile_text(profile, *text);
    } else if (field->type == FIELD_HISTOGRAM) {
        struct histogram *histogram = &FIELD_IN(record, field, struct histogram);
        struct histogram theirs = *histogram;
        *histogram = (struct histogram){0};
        profile->out_of_memory |= !histogram_merge(histogram, &profile->pool, &theirs);
    } else if (field->type == FIELD_INSTANT || field->type == FIELD_REFERENCE) {
        int64_t *value = &FIELD_IN(record, field, int64_t);
        if (known(*value))
            *value = field->type == FIELD_INSTANT ? add_known(*value, shift_ns)
                                                  : moves[field->target][*value];
    }
}

int64_t profile_adopt(struct profile *profile, enum list list, const void *theirs,
                      int64_t *const *moves, int64_t shift_ns)
{
    if (list == LIST_frames)
        return profile_frame(profile, theirs);
    if (list == LIST_stacks) {
        const struct stack *stack = theirs;
        return profile_stack(profile, moves[LIST_frames][stack->frame],
                             known(stack->caller) ? moves[LIST_stacks][stack->caller] : UNKNOWN);
    }

    void *record = profile_add(profile, list);
    if (!record)
        return UNKNOWN;
    memcpy(record, theirs, list_types[list].record_size);
    for (const struct field *field = list_types[list].fields; *field->name; field++)
        adopt_field(profile, record, field, moves, shift_ns);
    return (int64_t)profile_count(profile, list) - 1;
}

int64_t profile_align(struct profile *profile, const struct profile *other)
{
    int64_t our_start_ns = profile_started_unix_ns(profile);
    int64_t their_start_ns = profile_started_unix_ns(other);
    if (!known(our_start_ns) || !known(their_start_ns))
        return 0;
    int64_t later_by_ns = add_known(their_start_ns, -our_start_ns);
    shift_instants(profile, max64(-later_by_ns, 0));
    return max64(later_by_ns, 0);
}

void profile_merge_notices(struct profile *profile, const struct profile *other)
{
    FOR_EACH(drop, &other->drops)
        profile_drop(profile, drop->what, drop->count, drop->remedy);
    FOR_EACH(warning, &other->warnings)
        profile_warn(profile, "%s", warning->text);
}

void profile_merge(struct profile *profile, const struct profile *other)
{
    int64_t shift_ns = profile_align(profile, other);
    int64_t *moves[LIST_COUNT];
    for (int list = 0; list < LIST_COUNT; list++) {
        moves[list] = profile_calloc(profile, profile_count(other, list), sizeof(int64_t));
        for (size_t i = 0; moves[list] && i < profile_count(other, list); i++)
            moves[list][i] = (int64_t)(profile_count(profile, list) + i);
    }
    for (int list = 0; list < LIST_COUNT; list++) {
        if (list == LIST_drops || list == LIST_warnings)
            continue;
        for (size_t i = 0; i < profile_count(other, list) && !profile->out_of_memory; i++)
            moves[list][i] =
                profile_adopt(profile, list, profile_record(other, list, i), moves, shift_ns);
    }
    for (int list = 0; list < LIST_COUNT; list++)
        free(moves[list]);
    profile_merge_notices(profile, other);
}
