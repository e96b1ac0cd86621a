/* This runs in a signal's handler too, so it calls nothing but its copier. */
#include "segment/frame_chain.h"

#include "base/hash.h"

enum {
    WINDOW_BYTES = 4096,
    FRAME_LIMIT_BYTES = 256,
    STAMP_BATCH = 32,
    TAG_MASK = 7, /* Of a reference to code. */
    STEP_LIMIT = 4 * CHAIN_DEPTH_LIMIT,
};

struct reader {
    int64_t tid;
    chain_copier *copy;
    size_t reads;
    uint64_t start; /* Frames tend to lie side by side, so a page of them is kept. */
    uint64_t end;
    uint8_t window[WINDOW_BYTES + FRAME_LIMIT_BYTES];
};

static bool read_bytes(struct reader *reader, uint64_t address, void *to, size_t size)
{
    reader->reads++;
    return reader->copy(reader->tid, &(struct iovec){to, size},
                        &(struct iovec){(void *)address, size}, 1) == (long)size;
}

static bool follow(struct reader *reader, uint64_t *pointer, int64_t offset)
{
    return !*pointer || read_bytes(reader, *pointer + offset, pointer, sizeof(*pointer));
}

static const uint8_t *frame_at(struct reader *reader, uint64_t address, size_t size)
{
    if (address + size < address)
        return NULL;
    if (address < reader->start || address + size > reader->end) {
        reader->start = address - address % WINDOW_BYTES;
        size_t wanted = max64(WINDOW_BYTES, (int64_t)(address + size - reader->start));
        if (!read_bytes(reader, reader->start, reader->window, wanted))
            return NULL;
        reader->end = reader->start + wanted;
    }
    return reader->window + (address - reader->start);
}

static uint64_t word_at(const uint8_t *bytes)
{
    uint64_t word;
    __builtin_memcpy(&word, bytes, sizeof(word));
    return word;
}

/* The program can write to the segment too. */
static bool is_sound(const struct frame_chain *chain)
{
    int64_t last = max64(max64(chain->caller, chain->code), max64(chain->position, chain->mark));
    return chain->frame_bytes <= FRAME_LIMIT_BYTES &&
           last + sizeof(uint64_t) <= chain->frame_bytes && chain->stamp_words &&
           chain->stamp_words <= CHAIN_STAMP_WORDS;
}

/* The top frame, and the address that comes after the last one. */
static bool find_ends(struct reader *reader, const struct frame_chain *chain, uint64_t descriptor,
                      uint64_t *top, uint64_t *end)
{
    *top = descriptor;
    *end = 0;
    if (!follow(reader, top, chain->state))
        return false;
    if (chain->shape != CHAIN_ARRAY)
        return follow(reader, top, chain->top) &&
               (chain->shape == CHAIN_LIST || follow(reader, top, chain->inner_top));

    uint64_t words[3] = {0};
    if (*top && !read_bytes(reader, *top, words, sizeof(words)))
        return false;
    *top = words[2];
    *end = words[0] + words[1] * sizeof(uint64_t);
    return *top >= words[0] && *top <= *end && (*end - *top) % chain->frame_bytes == 0;
}

static bool read_frames(struct reader *reader, const struct frame_chain *chain, uint64_t at,
                        uint64_t end, struct chain_frames *found)
{
    bool is_array = chain->shape == CHAIN_ARRAY;
    for (size_t steps = 0; at != end; steps++) {
        const uint8_t *bytes = frame_at(reader, at, chain->frame_bytes);
        if (!bytes || found->count == CHAIN_DEPTH_LIMIT || steps == STEP_LIMIT)
            return false;

        struct chain_frame *frame = &found->frames[found->count];
        frame->code = word_at(bytes + chain->code) & ~(uint64_t)TAG_MASK;
        frame->position = word_at(bytes + chain->position);
        frame->mark = bytes[chain->mark];
        frame->stamp = 0;
        found->count += !is_array || (frame->code && frame->position);
        at = is_array ? at + chain->frame_bytes : word_at(bytes + chain->caller);
    }
    return true;
}

uint32_t frame_chain_stamp(const uint64_t *words, size_t count)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = hash_pair(hash, words[i]);
    return (uint32_t)hash | 1;
}

/* Code that cannot be read keeps the stamp 0, which matches none. */
static void read_stamps(struct reader *reader, const struct frame_chain *chain,
                        struct chain_frames *found)
{
    const size_t size = chain->stamp_words * sizeof(uint64_t);
    for (size_t first = 0; first < found->count;) {
        uint64_t words[STAMP_BATCH * CHAIN_STAMP_WORDS];
        struct iovec from[STAMP_BATCH];
        size_t count = min64(STAMP_BATCH, (int64_t)(found->count - first));
        for (size_t i = 0; i < count; i++)
            from[i] = (struct iovec){(void *)(found->frames[first + i].code + chain->stamp), size};

        long copied = reader->copy(reader->tid, &(struct iovec){words, count * size}, from, count);
        size_t done = (size_t)max64(copied, 0) / size;
        for (size_t i = 0; i < done; i++)
            found->frames[first + i].stamp =
                frame_chain_stamp(words + i * chain->stamp_words, chain->stamp_words);
        reader->reads += done + 1;
        first += done + (done < count);
    }
}

size_t frame_chain_read(const struct frame_chain *chain, int64_t tid, uint64_t descriptor,
                        chain_copier *copy, struct chain_frames *found)
{
    struct reader reader;
    reader.tid = tid;
    reader.copy = copy;
    reader.reads = reader.start = reader.end = 0;

    uint64_t top;
    uint64_t end;
    found->count = 0;
    found->whole = is_sound(chain) && find_ends(&reader, chain, descriptor, &top, &end) &&
                   read_frames(&reader, chain, top, end, found);
    read_stamps(&reader, chain, found);
    return reader.reads;
}
