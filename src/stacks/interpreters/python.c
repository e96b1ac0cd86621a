/* CPython: its frames, its code objects and its global lock. */
#include "stacks/interpreters/language.h"

#include "base/text.h"
#include "stacks/interpreters/python_lines.h"
#include "stacks/names.h"
#include "stacks/symbols.h"

#include <pthread.h>
#include <string.h>

/*
 * Offsets, from each version's headers. From 3.13 on, _PyRuntime begins with offsets that CPython
 * publishes for profilers, and PUBLISHED says where among those to find one.
 */
#define PUBLISHED(at) (-(at))

struct layout {
    int minor;
    enum chain_shape shape;
    int thread_id, top, inner_top;               /* In a thread's state. */
    int caller, code, position, mark;            /* In a frame. */
    int file, name, lines, first_line, bytecode; /* In code. */
    int ascii_text, other_text;                  /* In a string. */
    int gil; /* In _PyRuntime; from 3.12 on, of a pointer in the interpreter's state. */
};

/* clang-format off */
static const struct layout layouts[] = {
    { 9, CHAIN_LIST,          176, 24, 0,  24, 32, 104,  0,  104, 112, 120, 40,   0,  48, 72,  352},
    {10, CHAIN_LIST,          176, 24, 0,  24, 32,  96,  0,  104, 112, 120, 40,   0,  48, 72,  352},
    {11, CHAIN_INDIRECT_LIST, 152, 56, 8,  48, 32,  56, 68,  112, 128, 136, 72, 184,  48, 72,  360},
    {12, CHAIN_INDIRECT_LIST, 136, 56, 0,   8,  0,  56, 70,  112, 128, 136, 68, 192,  40, 56,  384},
    {13, CHAIN_LIST, PUBLISHED(192), PUBLISHED(184), 0,
     PUBLISHED(232), PUBLISHED(240), PUBLISHED(248), PUBLISHED(264),
     PUBLISHED(280), PUBLISHED(296), PUBLISHED(304), PUBLISHED(312), PUBLISHED(344),
     40, 56, PUBLISHED(112)},
    {14, CHAIN_LIST, PUBLISHED(216), PUBLISHED(208), 0,
     PUBLISHED(256), PUBLISHED(264), PUBLISHED(272), PUBLISHED(288),
     PUBLISHED(320), PUBLISHED(336), PUBLISHED(344), PUBLISHED(352), PUBLISHED(384),
     40, 56, PUBLISHED(120)},
};
/* clang-format on */

/* What is the same in all of them. */
enum {
    OBJECT_TYPE = 8,
    OBJECT_SIZE = 16,
    TYPE_NAME = 24,
    BYTES_DATA = 32,
    STRING_FLAGS = 32,
    STATE_INTERPRETER = 16,
    RUNTIME_FREE_THREADED = 16,
    GIL_LAST_HOLDER = 8,
    GIL_BYTES = 32 + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t)),
    FIRST_OWNER_OF_ENTRIES = 3, /* From 3.12 on, each call of the evaluator adds such a frame. */
    FINAL_RELEASE = 0xf,
    DESCRIPTOR_BYTES = 2304, /* glibc's, with the values of the first pthread keys. */
    CODE_WORDS = 20,
    LINE_TABLE_LIMIT_BYTES = 16 << 20,
};

/* As PY_VERSION_HEX. Before 3.11 only the name of its file tells. */
static uint64_t find_version(const struct interpreter *interpreter)
{
    struct module *module = interpreter->module;
    uint64_t address = symbols_address(module, "Py_Version");
    uint64_t version = 0;
    if (address && module_read(module, address, &version, sizeof(version)))
        return version;
    const char *name = strstr(basename(module->path), "python3.");
    uint64_t minor = name ? strtoul(name + strlen("python3."), NULL, 10) : 0;
    return minor && minor < 11 ? 3 << 24 | minor << 16 | FINAL_RELEASE << 4 : 0;
}

static const struct layout *resolve(const struct interpreter *interpreter, struct layout layout)
{
    int *const offsets[] = {&layout.thread_id, &layout.top,        &layout.caller,   &layout.code,
                            &layout.position,  &layout.mark,       &layout.file,     &layout.name,
                            &layout.lines,     &layout.first_line, &layout.bytecode, &layout.gil};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        if (*offsets[i] < 0)
            *offsets[i] =
                (uint16_t)interpreter_word(interpreter, interpreter->symbol, -*offsets[i]);
    }
    const int last = (CODE_WORDS - CHAIN_STAMP_WORDS) * sizeof(uint64_t);
    if (!layout.file || layout.file > last || layout.name > last + 16 || layout.lines > last + 24 ||
        layout.first_line > last)
        return NULL;

    /* Processes of one version share a copy. */
    static struct layout resolved[COUNT_OF(layouts)];
    struct layout *kept = &resolved[layout.minor - layouts->minor];
    if (kept->minor && memcmp(kept, &layout, sizeof(layout)) != 0)
        kept = module_allocate(sizeof(layout));
    return kept ? memcpy(kept, &layout, sizeof(layout)) : NULL;
}

static void open_python(struct interpreter *interpreter)
{
    uint64_t version = find_version(interpreter);
    unsigned minor = version >> 16 & 0xff;
    size_t row = minor - layouts->minor;
    const char *why = NULL;
    if (version >> 24 != 3 || row >= COUNT_OF(layouts) || (version >> 4 & 0xf) != FINAL_RELEASE)
        why = "it is not a release of 3.9 to 3.14";
    else if (minor >= 13 &&
             interpreter_word(interpreter, interpreter->symbol, RUNTIME_FREE_THREADED))
        why = "it is a free-threaded build";
    else if (minor < 13 && symbols_address(interpreter->module, "_Py_ForgetReference"))
        why = "it was built with Py_TRACE_REFS";
    else if (!(interpreter->layout = resolve(interpreter, layouts[row])))
        why = "the offsets that it publishes could not be read";
    if (why) {
        stacks_notice(interpreter->stacks, "Python functions are not shown for %s: %s.",
                      interpreter->module->path, why);
        return;
    }

    const struct layout *layout = interpreter->layout;
    interpreter->chain = (struct frame_chain){
        .shape = layout->shape,
        .top = layout->top,
        .inner_top = layout->inner_top,
        .frame_bytes = max64(layout->position, layout->mark) + sizeof(uint64_t),
        .caller = layout->caller,
        .code = layout->code,
        .position = layout->position,
        .mark = layout->mark,
        .stamp = layout->file,
        .stamp_words = (layout->lines - layout->file) / sizeof(uint64_t) + 1,
    };
}

static bool is_state_of(const struct interpreter *interpreter, uint64_t state, uint64_t descriptor)
{
    const struct layout *layout = interpreter->layout;
    /* The descriptor has pointers to itself, and to lists that do. */
    return state - descriptor >= DESCRIPTOR_BYTES &&
           interpreter_word(interpreter, state, layout->thread_id) == descriptor &&
           interpreter_word(interpreter, state, STATE_INTERPRETER);
}

static bool read_string(const struct interpreter *interpreter, uint64_t string,
                        char text[INTERPRETER_TEXT_BYTES])
{
    const struct layout *layout = interpreter->layout;
    uint64_t head[STRING_FLAGS / sizeof(uint64_t) + 1];
    if (!interpreter_read(interpreter, string, head, sizeof(head)))
        return false;
    uint64_t flags = head[STRING_FLAGS / sizeof(uint64_t)];
    size_t width = flags >> 2 & 7;
    bool is_compact = flags >> 5 & 1;
    bool is_ascii = flags >> 6 & 1;

    size_t count =
        clamp64((int64_t)head[OBJECT_SIZE / sizeof(uint64_t)], 0, INTERPRETER_TEXT_BYTES / 4 - 1);
    if (!is_compact || (width != 1 && width != 2 && width != 4))
        return false;
    text[count] = '\0';
    if (is_ascii)
        return interpreter_read(interpreter, string + layout->ascii_text, text, count);

    uint8_t characters[INTERPRETER_TEXT_BYTES];
    if (!interpreter_read(interpreter, string + layout->other_text, characters, count * width))
        return false;
    name_from_units(characters, count, width, text, INTERPRETER_TEXT_BYTES);
    return true;
}

/* A freed object's count of references has become 0, or a pointer. */
static bool is_live_code(struct interpreter *interpreter, const uint64_t *words)
{
    uint64_t references = words[0] << 16 >> 16;
    uint64_t type = words[OBJECT_TYPE / sizeof(uint64_t)];
    char name[sizeof("code")];
    if (!interpreter->code_type &&
        interpreter_read(interpreter, interpreter_word(interpreter, type, TYPE_NAME), name,
                         sizeof(name)) &&
        memcmp(name, "code", sizeof(name)) == 0)
        interpreter->code_type = type;
    return type && type == interpreter->code_type && references && references <= UINT32_MAX;
}

static int64_t find_line(const struct interpreter *interpreter, const struct chain_frame *frame,
                         uint64_t table, int64_t first_line)
{
    const struct layout *layout = interpreter->layout;
    int64_t offset = layout->bytecode
                         ? (int64_t)(frame->position - frame->code - layout->bytecode)
                         : (int64_t)(int32_t)frame->position * (layout->minor == 9 ? 1 : 2);
    size_t size = interpreter_word(interpreter, table, OBJECT_SIZE);
    uint8_t *bytes = size <= LINE_TABLE_LIMIT_BYTES ? malloc(size + 1) : NULL;
    int64_t line = bytes && interpreter_read(interpreter, table + BYTES_DATA, bytes, size)
                       ? python_line(layout->minor, bytes, size, first_line, offset)
                       : UNKNOWN;
    free(bytes);
    return line;
}

static bool is_entry(const struct interpreter *interpreter, const struct chain_frame *frame)
{
    int minor = ((const struct layout *)interpreter->layout)->minor;
    return minor < 11 || frame->mark >= (minor == 11 ? 1 : FIRST_OWNER_OF_ENTRIES);
}

static const struct frame *name_frame(struct interpreter *interpreter,
                                      const struct chain_frame *frame)
{
    const struct layout *layout = interpreter->layout;
    if (layout->minor >= 12 && is_entry(interpreter, frame))
        return &hidden_frame;

    uint64_t words[CODE_WORDS];
    if (!interpreter_read(interpreter, frame->code, words, sizeof(words)) ||
        !is_live_code(interpreter, words) ||
        frame_chain_stamp(words + layout->file / sizeof(*words), interpreter->chain.stamp_words) !=
            frame->stamp)
        return NULL;
    int32_t first_line;
    memcpy(&first_line, (char *)words + layout->first_line, sizeof(first_line));

    char name[INTERPRETER_TEXT_BYTES];
    char file[INTERPRETER_TEXT_BYTES];
    if (!read_string(interpreter, words[layout->name / sizeof(*words)], name) ||
        !read_string(interpreter, words[layout->file / sizeof(*words)], file))
        return NULL;
    /* From 3.13 on, a trampoline lies under each __init__. */
    if (!first_line && strcmp(name, file) == 0)
        return &hidden_frame;

    int64_t line = find_line(interpreter, frame, words[layout->lines / sizeof(*words)], first_line);
    return stacks_text_frame(interpreter->stacks,
                             &(struct frame){name, file, file, line, .kind = FRAME_PYTHON});
}

static struct interpreter_wait describe_wait(const struct interpreter *interpreter, uint64_t state,
                                             uint64_t futex)
{
    const struct layout *layout = interpreter->layout;
    uint64_t gil = interpreter->symbol + layout->gil;
    if (futex && layout->minor >= 12)
        gil = interpreter_word(interpreter, interpreter_word(interpreter, state, STATE_INTERPRETER),
                               layout->gil);
    if (!futex || futex - gil >= GIL_BYTES)
        return (struct interpreter_wait){0};

    uint64_t holder = interpreter_word(interpreter, gil, GIL_LAST_HOLDER);
    return (struct interpreter_wait){
        INTERPRETER_WAIT_GIL,
        interpreter_tid(interpreter, interpreter_word(interpreter, holder, layout->thread_id))};
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

struct interpreter_wait python_describe_stack(const struct walk *walk)
{
    /* Where the standard library uses a lock for something else. */
    static const struct {
        const char *file;
        const char *function;
        enum interpreter_wait_kind kind;
    } uses[] = {
        {"/threading.py", "wait", INTERPRETER_WAIT_UNKNOWN},
        {"/futures/thread.py", "_worker", INTERPRETER_WAIT_UNKNOWN},
        {"/threading.py", "_wait_for_tstate_lock", INTERPRETER_WAIT_JOIN},
        {"/threading.py", "join", INTERPRETER_WAIT_JOIN},
        {"/threading.py", "_shutdown", INTERPRETER_WAIT_JOIN},
    };

    /* An extension's frame, as of queue.SimpleQueue, means that the wait is that extension's. */
    size_t at = 0;
    while (at + 1 < walk->count && module_is_system(walk->frames[at].module))
        at++;
    const struct frame *frame = walk->frames[at].text;
    if (!frame || !same_text(frame->kind, FRAME_PYTHON))
        return (struct interpreter_wait){0};

    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        if (ends_with(frame->file, uses[i].file) && ends_with(frame->function, uses[i].function))
            return (struct interpreter_wait){uses[i].kind};
    }
    return (struct interpreter_wait){INTERPRETER_WAIT_LOCK};
}

const struct language python_language = {
    .name = "Python",
    .gil_name = "the GIL",
    .lock_name = "a Python lock",
    .symbol = "_PyRuntime",
    .evaluator = "_PyEval_EvalFrameDefault",
    .state_reach = DESCRIPTOR_BYTES,
    .open = open_python,
    .is_state_of = is_state_of,
    .name_frame = name_frame,
    .is_entry = is_entry,
    .describe_wait = describe_wait,
};
