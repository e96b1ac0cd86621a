/*
 * An NVTX tool. Each library of the program has tables of its own, and brings them here. The
 * user's tool fills them first; it goes on getting every call, and chooses the ids and handles.
 */
#include "agents/timers/offer.h"
#include "agents/timers/ranges.h"
#include "base/hash.h"

#include <stdlib.h>
#include <wchar.h>

enum {
    CALLBACKS_TABLE = 1,
    CORE = 1,    /* The module of the calls without a domain, */
    DOMAINS = 5, /* and of those with one. */
    MESSAGE_TEXT = 1,
    MESSAGE_WIDE = 2,
    MESSAGE_REGISTERED = 3,
};

typedef void (*callback)(void);
typedef const void *table_getter(uint32_t table);

struct callbacks_table {
    size_t size;
    int (*get_module)(int module, callback ***slots, unsigned *count);
};

struct attributes {
    char unused[32];
    int32_t message_type;
    const void *message;
};

/* Name, module and slot. */
#define CALLS(X)                       \
    X(start_attributes, CORE, 4)       \
    X(start_text, CORE, 5)             \
    X(start_wide, CORE, 6)             \
    X(end, CORE, 7)                    \
    X(push_attributes, CORE, 8)        \
    X(push_text, CORE, 9)              \
    X(push_wide, CORE, 10)             \
    X(pop, CORE, 11)                   \
    X(domain_start, DOMAINS, 2)        \
    X(domain_end, DOMAINS, 3)          \
    X(domain_push, DOMAINS, 4)         \
    X(domain_pop, DOMAINS, 5)          \
    X(register_text, DOMAINS, 10)      \
    X(register_wide, DOMAINS, 11)      \
    X(create_domain_text, DOMAINS, 12) \
    X(create_domain_wide, DOMAINS, 13)

#define CALL_NUMBER(name, module, slot) CALL_##name,
enum {
    CALLS(CALL_NUMBER) CALL_COUNT
};

static callback theirs[CALL_COUNT];

/* What the user's tool gives for that call, or `otherwise` if it does not take it. */
#define THEIRS(name, otherwise, ...)                                                          \
    (LOAD(theirs[CALL_##name]) ? ((__typeof__(name) *)LOAD(theirs[CALL_##name]))(__VA_ARGS__) \
                               : (otherwise))

struct name {
    char text[SJ_NAME_MAX + 1];
};

/* As UTF-8, whatever the program's locale. */
static void append_wide(char *at, const char *limit, const wchar_t *wide)
{
    for (; wide && *wide && limit - at >= 4; wide++) {
        uint32_t point = (uint32_t)*wide & 0x1fffff;
        int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
        *at++ = (char)((more ? 0xff80 >> more : 0) | point >> 6 * more);
        while (more--)
            *at++ = (char)(0x80 | (point >> 6 * more & 0x3f));
    }
    *at = '\0';
}

/* In a domain, "domain:message". */
static const char *compose(struct name *name, uintptr_t domain, int type, const void *message)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const char *prefix = domain ? (const char *)handle_meaning(HANDLE_NVTX_DOMAIN, domain) : NULL;
    const char *text = type == MESSAGE_TEXT && message ? message : "";
    if (!prefix && type != MESSAGE_WIDE)
        return text;

    char *at = name->text;
    const char *limit = at + SJ_NAME_MAX;
    if (prefix)
        at = stpcpy(mempcpy(at, prefix, strnlen(prefix, SJ_NAME_MAX / 2)), ":");
    if (type == MESSAGE_WIDE)
        append_wide(at, limit, message);
    else
        *(char *)mempcpy(at, text, strnlen(text, limit - at)) = '\0';
    return name->text;
}

static sj_timer timer_of(uintptr_t domain, int type, const void *message)
{
    struct name name;
    uintptr_t registered =
        type == MESSAGE_REGISTERED ? handle_meaning(HANDLE_NVTX_STRING, (uintptr_t)message) : 0;
    return registered ? (sj_timer)registered : range_timer(compose(&name, domain, type, message));
}

static sj_timer timer_of_event(uintptr_t domain, const struct attributes *event)
{
    return timer_of(domain, event ? event->message_type : 0, event ? event->message : NULL);
}

static uint64_t new_id(void)
{
    static uint64_t last;
    return __atomic_add_fetch(&last, 1, __ATOMIC_RELAXED) | UINT64_C(1) << 62;
}

static uint64_t start(uint64_t id, sj_timer timer)
{
    range_open(RANGE_NVTX_STARTED, id, timer);
    return id;
}

static uint64_t start_attributes(const struct attributes *event)
{
    return start(THEIRS(start_attributes, new_id(), event), timer_of_event(0, event));
}

static uint64_t start_text(const char *text)
{
    return start(THEIRS(start_text, new_id(), text), range_timer(text));
}

static uint64_t start_wide(const wchar_t *text)
{
    return start(THEIRS(start_wide, new_id(), text), timer_of(0, MESSAGE_WIDE, text));
}

static uint64_t domain_start(uintptr_t domain, const struct attributes *event)
{
    return start(THEIRS(domain_start, new_id(), domain, event), timer_of_event(domain, event));
}

static void end(uint64_t id)
{
    range_close(RANGE_NVTX_STARTED, id);
    THEIRS(end, (void)0, id);
}

static void domain_end(uintptr_t domain, uint64_t id)
{
    range_close(RANGE_NVTX_STARTED, id);
    THEIRS(domain_end, (void)0, domain, id);
}

static int push_attributes(const struct attributes *event)
{
    int depth = range_open(RANGE_NVTX_PUSHED, 0, timer_of_event(0, event));
    return THEIRS(push_attributes, depth, event);
}

static int push_text(const char *text)
{
    int depth = range_open(RANGE_NVTX_PUSHED, 0, range_timer(text));
    return THEIRS(push_text, depth, text);
}

static int push_wide(const wchar_t *text)
{
    int depth = range_open(RANGE_NVTX_PUSHED, 0, timer_of(0, MESSAGE_WIDE, text));
    return THEIRS(push_wide, depth, text);
}

static int domain_push(uintptr_t domain, const struct attributes *event)
{
    int depth = range_open(RANGE_NVTX_PUSHED, domain, timer_of_event(domain, event));
    return THEIRS(domain_push, depth, domain, event);
}

static int pop(void)
{
    int depth = range_close(RANGE_NVTX_PUSHED, 0);
    return THEIRS(pop, depth);
}

static int domain_pop(uintptr_t domain)
{
    int depth = range_close(RANGE_NVTX_PUSHED, domain);
    return THEIRS(domain_pop, depth, domain);
}

static uintptr_t remember_string(uintptr_t handle, sj_timer timer)
{
    handle_remember(HANDLE_NVTX_STRING, handle, timer);
    return handle;
}

static uintptr_t register_text(uintptr_t domain, const char *text)
{
    sj_timer timer = timer_of(domain, MESSAGE_TEXT, text);
    return remember_string(THEIRS(register_text, timer, domain, text), timer);
}

static uintptr_t register_wide(uintptr_t domain, const wchar_t *text)
{
    sj_timer timer = timer_of(domain, MESSAGE_WIDE, text);
    return remember_string(THEIRS(register_wide, timer, domain, text), timer);
}

/* The same name must give the same domain. The user's tool could not read a handle of ours. */
static uintptr_t own_domain(const char *name)
{
    return LOAD(sjp_offer()->nvtx_tool) ? 0 : hash_bytes(name, strlen(name)) | 1;
}

static uintptr_t remember_domain(uintptr_t domain, const char *name)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const char *before = (const char *)handle_meaning(HANDLE_NVTX_DOMAIN, domain);
    if (!before || strcmp(before, name) != 0)
        handle_remember(HANDLE_NVTX_DOMAIN, domain, (uintptr_t)strdup(name));
    return domain;
}

static uintptr_t create_domain_text(const char *text)
{
    const char *name = text ? text : "";
    return remember_domain(THEIRS(create_domain_text, own_domain(name), text), name);
}

static uintptr_t create_domain_wide(const wchar_t *text)
{
    struct name copy = {""};
    const char *name = compose(&copy, 0, MESSAGE_WIDE, text);
    return remember_domain(THEIRS(create_domain_wide, own_domain(name), text), name);
}

/* NULL if this version of NVTX lacks it. */
static callback *find_slot(const struct callbacks_table *table, int module, unsigned slot)
{
    callback **slots = NULL;
    unsigned count = 0;
    return table->get_module(module, &slots, &count) && slot < count ? slots[slot] : NULL;
}

EXPORTED int InitializeInjectionNvtx2(table_getter *get);

int InitializeInjectionNvtx2(table_getter *get)
{
    const struct callbacks_table *table = get(CALLBACKS_TABLE);
    if (!table || table->size < sizeof(*table))
        return false;

#define CALL_ROW(name, module, slot) {(callback)(name), find_slot(table, module, slot)},
    struct {
        callback ours;
        callback *slot;
        callback untaken;
    } calls[] = {CALLS(CALL_ROW)};
    for (size_t i = 0; i < CALL_COUNT; i++)
        calls[i].untaken = calls[i].slot ? *calls[i].slot : NULL;

    void *initialize = tool_function(LOAD(sjp_offer()->nvtx_tool), __func__);
    if (initialize && !((__typeof__(InitializeInjectionNvtx2) *)initialize)(get))
        return false;

    for (size_t i = 0; i < CALL_COUNT; i++) {
        if (!calls[i].slot)
            continue;
        if (*calls[i].slot != calls[i].untaken)
            STORE(theirs[i], *calls[i].slot);
        *calls[i].slot = calls[i].ours;
    }
    return true;
}

PASS_ON(LOAD(sjp_offer()->nvtx_tool), InitializeInjectionNvtxExtension);
