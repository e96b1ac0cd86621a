#include "instruments/wall/tallies.h"

#include "base/hash.h"

#include <string.h>

enum {
    SPAN_LIMIT = 1 << 18,
    OBJECT_LIMIT = 20000,
};

_Static_assert(sizeof(struct doing) == 3 * sizeof(uint64_t), "doings are hashed as words");

uint32_t tallies_add_actor(struct tallies *tallies, int64_t pid, int64_t tid)
{
    uint32_t number = (uint32_t)tallies->actors.count;
    struct actor_record *record = segment_append(tallies->journal, sizeof(*record));
    if (!record || (tallies->latest_spans.count == number && !ARRAY_PUSH(&tallies->latest_spans)) ||
        !ARRAY_PUSH(&tallies->actors))
        return NOBODY;

    tallies->actors.items[number] = record;
    tallies->latest_spans.items[number] = NOBODY;
    *record = (struct actor_record){record->head, (int32_t)pid, (int32_t)tid, number, NOBODY};
    record_commit(&record->head, RECORD_WALL_ACTOR);
    return number;
}

uint32_t tallies_find(struct tallies *tallies, const struct doing *doing, int64_t at_ns)
{
    uint64_t words[3];
    memcpy(words, doing, sizeof(words));
    int64_t *index = map_at(&tallies->index, words[1], hash_pair(words[0], words[2]));
    if (index && known(*index))
        return (uint32_t)*index;

    struct tally_record *record = index ? segment_append(tallies->journal, sizeof(*record)) : NULL;
    if (!record || !ARRAY_PUSH(&tallies->records))
        return NOBODY;
    *index = (int64_t)tallies->records.count - 1;
    tallies->records.items[*index] = record;
    record->doing = *doing;
    record->last_ns = at_ns;
    record_commit(&record->head, RECORD_WALL_TALLY);
    return (uint32_t)*index;
}

void tallies_add(struct tallies *tallies, uint32_t tally, int64_t count, int64_t ns, int64_t at_ns)
{
    if (tally == NOBODY) {
        tallies->sampling->lost_ns += ns;
        return;
    }
    struct tally_record *record = tallies->records.items[tally];
    record->count += count;
    record->ns += ns;
    record->last_ns = at_ns;
}

void tallies_name(struct tallies *tallies, struct doing *doing, const char *text)
{
    size_t size = strlen(text);
    uint64_t hash = hash_bytes(text, size);
    if (tallies->texts.count >= OBJECT_LIMIT && !known(map_get(&tallies->texts, hash, size))) {
        text = VARIOUS_OBJECTS;
        hash = 0;
        size = strlen(text);
    }
    int64_t *offset = map_at(&tallies->texts, hash, size);
    if (offset && !known(*offset))
        *offset = segment_append_text(tallies->journal, text, size);
    doing->object = offset ? *offset : 0;
    doing->object_kind = doing->object ? OBJECT_TEXT : OBJECT_NONE;
}

static void copy_to_journal(struct tallies *tallies, size_t index)
{
    struct span_block_record *block = tallies->blocks.items[index / SPANS_PER_BLOCK];
    block->spans[index % SPANS_PER_BLOCK] = tallies->spans.items[index];
    block->count = max64(block->count, (int64_t)(index % SPANS_PER_BLOCK) + 1);
}

static bool add_block(struct tallies *tallies)
{
    /* Every live thread needs a span, however coarse they are. */
    if (tallies->spans.count >= SPAN_LIMIT + tallies->actors.count)
        return false;
    struct span_block_record *block = segment_append(tallies->journal, sizeof(*block));
    struct span_block_record **place = block ? ARRAY_PUSH(&tallies->blocks) : NULL;
    if (!place)
        return false;
    *place = block;
    record_commit(&block->head, RECORD_WALL_SPANS);
    return true;
}

static void coarsen(struct tallies *tallies)
{
    struct span *spans = tallies->spans.items;
    size_t wanted = tallies->spans.count / 2;
    int64_t length_ns = spans[tallies->spans.count - 1].start_ns - spans->start_ns;
    tallies->grid_ns = max64(tallies->grid_ns, NS_PER_MS);
    for (;; tallies->grid_ns *= 2) {
        tallies->spans.count = spans_coarsen(spans, tallies->spans.count, tallies->grid_ns,
                                             tallies->latest_spans.items, tallies->actors.count);
        if (tallies->spans.count <= wanted || tallies->grid_ns > length_ns)
            break;
    }

    FOR_EACH(block, &tallies->blocks)
        (*block)->count = 0;
    for (size_t i = 0; i < tallies->spans.count; i++)
        copy_to_journal(tallies, i);
}

static bool is_full(const struct tallies *tallies)
{
    return tallies->spans.count == tallies->blocks.count * SPANS_PER_BLOCK;
}

void tallies_note(struct tallies *tallies, struct span span)
{
    uint32_t *latest = &tallies->latest_spans.items[span.actor];
    if (*latest == NOBODY ? span.activity == NOBODY
                          : spans_agree(&tallies->spans.items[*latest], &span))
        return;
    if (is_full(tallies) && !add_block(tallies) && tallies->spans.count)
        coarsen(tallies);
    if (is_full(tallies) || !ARRAY_PUSH(&tallies->spans))
        return;

    /* Coarsening moves starts later, and the order must hold. */
    *latest = (uint32_t)tallies->spans.count - 1;
    if (*latest > 0)
        span.start_ns = max64(span.start_ns, tallies->spans.items[*latest - 1].start_ns);
    tallies->spans.items[*latest] = span;
    copy_to_journal(tallies, *latest);
}

void tallies_amend(struct tallies *tallies, struct span span)
{
    uint32_t latest = tallies->latest_spans.items[span.actor];
    if (latest == NOBODY)
        return;
    span.start_ns = tallies->spans.items[latest].start_ns;
    tallies->spans.items[latest] = span;
    copy_to_journal(tallies, latest);
}

void tallies_free(struct tallies *tallies)
{
    ARRAY_FREE(&tallies->actors);
    ARRAY_FREE(&tallies->latest_spans);
    ARRAY_FREE(&tallies->records);
    ARRAY_FREE(&tallies->spans);
    ARRAY_FREE(&tallies->blocks);
    map_free(&tallies->index);
    map_free(&tallies->texts);
}
