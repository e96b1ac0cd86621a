/* Ruby: its control frames, its instruction sequences and its global lock. */
#include "stacks/interpreters/language.h"

#include <pthread.h>
#include <string.h>

/* An offset on x86-64, with the number of mutexes before it. They are larger on aarch64. */
#define AFTER(mutexes, offset) ((offset) + (mutexes) * ((int)sizeof(pthread_mutex_t) - 40))

/*
 * Offsets. For 3.1 and 3.2 they are from the header that came with MJIT, for later versions from
 * the code of release builds, and for 3.0 from its structures' definitions.
 */
struct layout {
    int major, minor;
    int frame_bytes, line_bytes;
    int lines;    /* In a sequence's body. */
    int embedded; /* In a short string, of its text. */
    int thread;   /* In an execution context. */
    int context, native, thread_id, ready_node, status, blocking, awaited_mutex; /* In a thread. */
    int holder;                                                                  /* In a ractor. */
    int mutex_fiber;  /* In a Mutex; -1 if that refers to the thread itself. */
    int mutex_thread; /* In that fiber, or else in the Mutex. */
};

/* clang-format off */
static const struct layout layouts[] = {
    {3, 0, 56,  8, 120, 16, 56,  40,  0, 80,  96,  88, 160, AFTER(1, 256),  AFTER(1, 336),  0, 136},
    {3, 1, 64, 12, 120, 16, 48,  40,  0, 80, 104,  92, 168, AFTER(1, 264),  AFTER(1, 336),  0, 128},
    {3, 2, 64, 12, 112, 24, 48,  48, 40,  8,  56, 112, 120, AFTER(1, 216),  AFTER(1, 336),  0, 128},
    {3, 3, 56, 12, 112, 24, 48,  48, 40, 16,  72, 240, 248, AFTER(1, 344),  AFTER(2, 328),  0, 128},
    {3, 4, 56, 12, 112, 24, 48,  48, 40, 16,  72, 240, 248, AFTER(1, 344),  AFTER(2, 328),  0, 128},
    {4, 0, 56, 12, 112, 24, 48,  48, 40, 16,  72, 256, 264, AFTER(1, 360),  AFTER(2, 256), -1,   8},
};
/* clang-format on */

/* What is the same in all of them. */
enum {
    THREAD_RACTOR = 24,
    FRAME_SEQUENCE = 16,
    SEQUENCE_BODY = 16,
    BODY_PATH = 64,
    BODY_LABEL = 80,
    BODY_WORDS = 20,
    OBJECT_DATA = 32,
    STRING_LENGTH = 16,
    STRING_POINTER = 24,
    ARRAY_EMBEDDED = 16,
    ARRAY_POINTER = 32,
    TYPE_MASK = 0x1f,
    TYPE_STRING = 5,
    TYPE_ARRAY = 7,
    TYPE_INTERNAL = 0x1a,
    EMBEDDING_FLAG = 1 << 13, /* Set in an array that is embedded, and in a string that is not. */
    STATUS_MASK = 3,
    STATUS_STOPPED = 1,
    STATUS_STOPPED_FOREVER = 2,
    THREAD_BYTES = 400,
    LOCAL_VARIABLES_BYTES = 16 << 10,
};

static void open_ruby(struct interpreter *interpreter)
{
    int32_t version[2] = {0};
    interpreter_read(interpreter, interpreter->symbol, version, sizeof(version));
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        if (layouts[i].major == version[0] && layouts[i].minor == version[1])
            interpreter->layout = &layouts[i];
    }
    const struct layout *layout = interpreter->layout;
    if (layout)
        interpreter->chain = (struct frame_chain){.shape = CHAIN_ARRAY,
                                                  .frame_bytes = layout->frame_bytes,
                                                  .code = FRAME_SEQUENCE,
                                                  .stamp = SEQUENCE_BODY,
                                                  .stamp_words = 1,
                                                  .mark = FRAME_SEQUENCE};
    else
        stacks_notice(interpreter->stacks,
                      "Ruby methods are not shown for %s: it is not a release of 3.0 to 4.0.",
                      interpreter->module->path);
}

static uint64_t descriptor_of(const struct interpreter *interpreter, uint64_t thread)
{
    const struct layout *layout = interpreter->layout;
    uint64_t native =
        layout->native ? interpreter_word(interpreter, thread, layout->native) : thread;
    return interpreter_word(interpreter, native, layout->thread_id);
}

/* A thread's state is its execution context. */
static bool is_state_of(const struct interpreter *interpreter, uint64_t state, uint64_t descriptor)
{
    const struct layout *layout = interpreter->layout;
    uint64_t thread = interpreter_word(interpreter, state, layout->thread);
    return interpreter_word(interpreter, thread, layout->context) == state &&
           descriptor_of(interpreter, thread) == descriptor;
}

static bool read_string(const struct interpreter *interpreter, uint64_t string,
                        char text[INTERPRETER_TEXT_BYTES])
{
    const struct layout *layout = interpreter->layout;
    uint64_t words[4];
    if (!interpreter_read(interpreter, string, words, sizeof(words)) ||
        (words[0] & TYPE_MASK) != TYPE_STRING)
        return false;

    bool is_embedded = !(words[0] & EMBEDDING_FLAG);
    int64_t length = is_embedded && layout->embedded == STRING_LENGTH
                         ? (int64_t)(words[0] >> 14 & 0x1f)
                         : (int64_t)words[STRING_LENGTH / sizeof(*words)];
    length = clamp64(length, 0, INTERPRETER_TEXT_BYTES - 1);
    text[length] = '\0';
    return interpreter_read(interpreter,
                            is_embedded ? string + layout->embedded
                                        : words[STRING_POINTER / sizeof(*words)],
                            text, length);
}

/* It is a string, or a pair of the path as it was given and the real one, which may be nil. */
static bool read_path(const struct interpreter *interpreter, uint64_t path,
                      char text[INTERPRETER_TEXT_BYTES])
{
    uint64_t flags = interpreter_word(interpreter, path, 0);
    if ((flags & TYPE_MASK) != TYPE_ARRAY)
        return read_string(interpreter, path, text);
    uint64_t pair = flags & EMBEDDING_FLAG ? path + ARRAY_EMBEDDED
                                           : interpreter_word(interpreter, path, ARRAY_POINTER);
    return read_string(interpreter, interpreter_word(interpreter, pair, sizeof(pair)), text) ||
           read_string(interpreter, interpreter_word(interpreter, pair, 0), text);
}

/* How many entries of the line table begin at or before a position: a rank in a bit vector. */
static uint64_t rank_of(const struct interpreter *interpreter, uint64_t index, uint64_t position)
{
    enum {
        DIRECT_WORDS = 6, /* Each has nine ranks of seven bits. */
        DIRECT_POSITIONS = 9 * DIRECT_WORDS,
        BLOCK_POSITIONS = 512
    };
    if (position < DIRECT_POSITIONS)
        return interpreter_word(interpreter, index, (int64_t)(position / 9 * sizeof(uint64_t))) >>
                   position % 9 * 7 &
               0x7f;

    struct {
        uint32_t rank;
        uint64_t word_ranks; /* Nine bits for each word but the first. */
        uint64_t words[BLOCK_POSITIONS / 64];
    } block;
    position -= DIRECT_POSITIONS;
    index += DIRECT_WORDS * sizeof(uint64_t) + position / BLOCK_POSITIONS * sizeof(block);
    if (!interpreter_read(interpreter, index, &block, sizeof(block)))
        return 0;
    size_t word = position % BLOCK_POSITIONS / 64;
    return block.rank + (word ? block.word_ranks >> (word - 1) * 9 & 0x1ff : 0) +
           __builtin_popcountll(block.words[word] << (63 - position % 64));
}

/* `table` has the entries, an unused word, their count, and their index. */
static int64_t find_line(const struct interpreter *interpreter, const uint64_t *table,
                         uint64_t position)
{
    const struct layout *layout = interpreter->layout;
    uint32_t count = (uint32_t)table[2];
    uint64_t rank = count > 1 ? rank_of(interpreter, table[3], position) : count;
    if (!rank || rank > count)
        return UNKNOWN;
    return (int32_t)interpreter_word(interpreter, table[0],
                                     (int64_t)(rank - 1) * layout->line_bytes);
}

static const struct frame *name_frame(struct interpreter *interpreter,
                                      const struct chain_frame *frame)
{
    const struct layout *layout = interpreter->layout;
    uint64_t sequence[SEQUENCE_BODY / sizeof(uint64_t) + 1];
    const uint64_t *body_address = &sequence[SEQUENCE_BODY / sizeof(uint64_t)];
    uint64_t body[BODY_WORDS];
    if (!interpreter_read(interpreter, frame->code, sequence, sizeof(sequence)) ||
        (sequence[0] & TYPE_MASK) != TYPE_INTERNAL ||
        frame_chain_stamp(body_address, 1) != frame->stamp ||
        !interpreter_read(interpreter, *body_address, body, sizeof(body)))
        return NULL;

    /* The body begins with a type, the count of its words of code, and their address. */
    uint64_t size = body[0] >> 32;
    uint64_t next = (frame->position - body[1]) / sizeof(uint64_t);
    char name[INTERPRETER_TEXT_BYTES];
    char file[INTERPRETER_TEXT_BYTES];
    if (next > size || !read_string(interpreter, body[BODY_LABEL / sizeof(*body)], name) ||
        !read_path(interpreter, body[BODY_PATH / sizeof(*body)], file))
        return NULL;
    /* The main thread's outermost frame never runs. */
    if (!next && strcmp(name, "<main>") == 0)
        return &hidden_frame;

    int64_t line = find_line(interpreter, body + layout->lines / sizeof(*body), next - (next > 0));
    return stacks_text_frame(interpreter->stacks,
                             &(struct frame){name, file, file, line, .kind = FRAME_RUBY});
}

static uint64_t mutex_holder(const struct interpreter *interpreter, uint64_t mutex)
{
    const struct layout *layout = interpreter->layout;
    uint64_t data = interpreter_word(interpreter, mutex, OBJECT_DATA);
    if (layout->mutex_fiber >= 0)
        data = interpreter_word(interpreter, data, layout->mutex_fiber);
    return interpreter_word(interpreter, data, layout->mutex_thread);
}

static int64_t tid_of(const struct interpreter *interpreter, uint64_t holder, uint64_t ractor)
{
    if (interpreter_word(interpreter, holder, THREAD_RACTOR) != ractor)
        return 0;
    return interpreter_tid(interpreter, descriptor_of(interpreter, holder));
}

/* A thread waits in one way for all things, so only its record tells what for. */
static struct interpreter_wait describe_wait(const struct interpreter *interpreter, uint64_t state,
                                             uint64_t futex)
{
    const struct layout *layout = interpreter->layout;
    uint64_t thread = interpreter_word(interpreter, state, layout->thread);
    uint64_t words[THREAD_BYTES / sizeof(uint64_t)];
    struct interpreter_wait wait = {.may_change = futex};
    if (!thread || !interpreter_read(interpreter, thread, words, sizeof(words)))
        return (struct interpreter_wait){0};

    uint64_t ractor = words[THREAD_RACTOR / sizeof(*words)];
    uint64_t mutex = words[layout->awaited_mutex / sizeof(*words)];
    uint64_t node = thread + layout->ready_node;
    uint64_t before = words[layout->ready_node / sizeof(*words) + 1];
    int status = ((const uint8_t *)words)[layout->status] & STATUS_MASK;
    if (futex && before != node && interpreter_word(interpreter, before, 0) == node) {
        wait.kind = INTERPRETER_WAIT_GIL;
        wait.holder =
            tid_of(interpreter, interpreter_word(interpreter, ractor, layout->holder), ractor);
    } else if (words[layout->blocking / sizeof(*words)]) {
        wait.may_change = false; /* It is in a call of its own. */
    } else if (mutex) {
        wait.kind = INTERPRETER_WAIT_LOCK;
        wait.holder = tid_of(interpreter, mutex_holder(interpreter, mutex), ractor);
        wait.may_change = true;
    } else if (status == STATUS_STOPPED_FOREVER) {
        wait.kind = INTERPRETER_WAIT_THREAD;
    } else if (status == STATUS_STOPPED) {
        wait.kind = INTERPRETER_WAIT_TIMER;
    }
    return wait;
}

const struct language ruby_language = {
    .name = "Ruby",
    .gil_name = "the GVL",
    .lock_name = "a Ruby Mutex",
    .symbol = "ruby_api_version",
#ifdef __x86_64__
    .state_reach = -LOCAL_VARIABLES_BYTES,
#else
    .state_reach = LOCAL_VARIABLES_BYTES,
#endif
    .open = open_ruby,
    .is_state_of = is_state_of,
    .name_frame = name_frame,
    .describe_wait = describe_wait,
};
