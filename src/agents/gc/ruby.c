/*
 * Ruby, through its internal tracepoints; RUBYOPT has it load this library as an extension.
 * Marking and sweeping go on in steps, and each entry into the collector is one pause.
 */
#include "agents/gc/agent.h"
#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef uintptr_t value;

enum {
    EVENT_CALL = 0x8,
    EVENT_START = 0x400000,
    EVENT_END_SWEEP = 0x1000000,
    EVENT_ENTER = 0x2000000,
    EVENT_EXIT = 0x4000000,
    GC_EVENTS = EVENT_START | EVENT_END_SWEEP | EVENT_ENTER | EVENT_EXIT,
    SLOT_BYTES = 40, /* Up to Ruby 3.1. Later ones have several sizes, and tell only the pages. */
    PAGE_BYTES = 64 << 10,
    MACHINE_WORDS = 160 /* Of the virtual machine's struct, in which the heap's address is. */
};

#define RUBY_API(X)                                                                 \
    X(value, rb_tracepoint_new, (value, uint32_t, void (*)(value, void *), void *)) \
    X(value, rb_tracepoint_enable, (value))                                         \
    X(value, rb_tracepoint_disable, (value))                                        \
    X(void *, rb_tracearg_from_tracepoint, (value))                                 \
    X(uint32_t, rb_tracearg_event_flag, (void *))                                   \
    X(void, rb_gc_register_mark_object, (value))                                    \
    X(size_t, rb_gc_stat, (value))                                                  \
    X(value, rb_gc_latest_gc_info, (value))                                         \
    X(uintptr_t, rb_intern, (const char *))                                         \
    X(value, rb_id2sym, (uintptr_t))                                                \
    X(value, rb_eval_string, (const char *))                                        \
    X(value, rb_funcallv, (value, uintptr_t, int, const value *))

/* clang-format off */
#define RUBY_SYMBOLS(X) \
    X(gc_by) X(major_by) X(heap_live_slots) X(heap_marked_slots) X(heap_available_slots) \
    X(total_allocated_objects) X(heap_allocated_pages) X(compact_count) \
    X(newobj) X(malloc) X(method) X(capi) X(stress)
/* clang-format on */

WEAK extern const value rb_cObject;
EXPORTED void ruby_load_extension(void) __asm__("\"Init_libsojourn-gc\"");

static struct {
    RUBY_API(SYMBOL_POINTER)
} api;

static struct {
#define SYMBOL_MEMBER(name) value name;
    RUBY_SYMBOLS(SYMBOL_MEMBER)
} symbols;

static struct lent_item option = {"RUBYOPT", ' '};
static struct lent_item folder = {"RUBYLIB", ':'};
static bool embedded;
static int64_t version;
static value nil;
static value tracepoint;

/* The collector runs under the global lock. */
static struct gc_cycle cycle;
static bool swept;
static size_t allocated_slots;
static size_t compactions;

static int64_t bytes_of(value statistic)
{
    return (int64_t)api.rb_gc_stat(statistic) * SLOT_BYTES;
}

static void on_start(void)
{
    const struct {
        value symbol;
        const char *cause;
        const char *name;
    } causes[] = {
        {symbols.newobj, CAUSE_AUTO, "newobj"}, {symbols.malloc, CAUSE_EXTERNAL, "malloc"},
        {symbols.method, CAUSE_USER, "method"}, {symbols.capi, CAUSE_USER, "capi"},
        {symbols.stress, CAUSE_MISC, "stress"},
    };

    value by = api.rb_gc_latest_gc_info(symbols.gc_by);
    bool major = api.rb_gc_latest_gc_info(symbols.major_by) != nil;
    cycle.label = (struct gc_label){
        "ruby", CAUSE_MISC, NULL, ALGORITHM_NON_COPYING, major ? "major" : "minor", major};
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        if (causes[i].symbol == by) {
            cycle.label.cause = causes[i].cause;
            cycle.label.runtime_cause = causes[i].name;
        }
    }

    cycle.counted = true;
    swept = false;
    compactions = api.rb_gc_stat(symbols.compact_count);

    cycle.has_memory = true;
    if (version > VERSION(3, 1))
        return;
    size_t earlier_slots = allocated_slots;
    allocated_slots = api.rb_gc_stat(symbols.total_allocated_objects);
    cycle.memory.allocated = (int64_t)(allocated_slots - earlier_slots) * SLOT_BYTES;
    cycle.memory.used_before = bytes_of(symbols.heap_live_slots);
}

static void on_end_of_sweep(void)
{
    swept = true;
    if (api.rb_gc_stat(symbols.compact_count) != compactions)
        cycle.label.algorithm = ALGORITHM_COPYING;
    if (version > VERSION(3, 1)) {
        cycle.memory.total = (int64_t)api.rb_gc_stat(symbols.heap_allocated_pages) * PAGE_BYTES;
        return;
    }
    /* The live slots include those taken during a lazy sweep; the marked ones are the survivors. */
    cycle.memory.used = bytes_of(symbols.heap_marked_slots);
    cycle.memory.free = max64(bytes_of(symbols.heap_available_slots) - cycle.memory.used, 0);
}

static void on_event(value self, void *context)
{
    (void)context;
    uint32_t event = api.rb_tracearg_event_flag(api.rb_tracearg_from_tracepoint(self));
    if (event == EVENT_ENTER)
        sjp_gc_pause_begin(&cycle);
    else if (event == EVENT_START)
        on_start();
    else if (event == EVENT_END_SWEEP)
        on_end_of_sweep();
    else
        sjp_gc_pause_end(&cycle, cycle.counted ? (swept ? GC_FINISHED : GC_GOES_ON) : GC_WAS_NONE);
}

/* A tracepoint sees only its own Ractor, and before Ruby 3.2.3 can crash another as that ends. */
static void on_new_ractor(value self, void *context)
{
    (void)context;
    api.rb_tracepoint_disable(self);
    api.rb_tracepoint_disable(tracepoint);
    sjp_gc_warn("a Ruby program started a Ractor, so its later collections were not traced.");
}

static void watch_for_ractors(void)
{
    value watcher = api.rb_tracepoint_new(0, EVENT_CALL, on_new_ractor, NULL);
    api.rb_gc_register_mark_object(watcher);
    api.rb_funcallv(api.rb_eval_string("->(point) { point.enable(target: Ractor.method(:new)) }"),
                    api.rb_intern("call"), 1, &watcher);
}

/* The start of Ruby's rb_objspace_t, up to 3.2. */
struct heap_head {
    size_t malloc_parameters[2];
    uint32_t flags;
    uint32_t hooked_events;
};

/* The kernel reads the mask before it refuses the call, so this tells without a fault. */
static bool can_read(const void *word)
{
    return syscall(SYS_rt_sigprocmask, -1, word, NULL, sizeof(uint64_t)) < 0 && errno == EINVAL;
}

/*
 * Before 3.3, any internal tracepoint sets a flag that sends every allocation down the slow path
 * in case it is traced, which costs 40%. Our events do not need it. It is cleared only where
 * enabling them changed exactly the event mask and one bit; tracing allocations sets it again.
 */
static void enable_cheaply(void)
{
    struct heap_head *const *const *machine = agent_symbol("ruby_current_vm_ptr");
    struct heap_head *places[MACHINE_WORDS] = {0};
    uint32_t flags[MACHINE_WORDS] = {0};

    for (size_t i = 0; machine && version < VERSION(3, 3) && i < MACHINE_WORDS; i++) {
        struct heap_head *place = can_read(&(*machine)[i]) ? (*machine)[i] : NULL;
        if (place && (uintptr_t)place % sizeof(size_t) == 0 && can_read(&place->flags) &&
            !place->hooked_events) {
            places[i] = place;
            flags[i] = place->flags;
        }
    }

    api.rb_tracepoint_enable(tracepoint);
    for (size_t i = 0; i < MACHINE_WORDS; i++) {
        struct heap_head *place = places[i];
        if (place && can_read(&place->flags) && place->hooked_events == GC_EVENTS &&
            place->flags > flags[i] && __builtin_popcount(place->flags ^ flags[i]) == 1)
            place->flags = flags[i];
    }
}

void ruby_load_extension(void)
{
    agent_take_back(&option);
    agent_take_back(&folder);
    if (!version || tracepoint)
        return;

    int saved_errno = errno;
#define INTERN(name) symbols.name = api.rb_id2sym(api.rb_intern(#name));
    RUBY_SYMBOLS(INTERN)
    nil = api.rb_eval_string("nil");

    /* Their first calls allocate, which is forbidden inside the collector. */
    allocated_slots = api.rb_gc_stat(symbols.total_allocated_objects);
    api.rb_gc_latest_gc_info(symbols.gc_by);
    if (version >= VERSION(3, 0))
        watch_for_ractors();

    tracepoint = api.rb_tracepoint_new(0, GC_EVENTS, on_event, NULL);
    api.rb_gc_register_mark_object(tracepoint);
    enable_cheaply();
    errno = saved_errno;
}

static bool ignores_rubyopt(char **argv)
{
    for (char **word = argv; *word; word++) {
        if (!starts_with(*word, "--disable"))
            continue;
        const char *features = (*word)[strlen("--disable")] || !word[1] ? *word : word[1];
        if (strstr(features, "rubyopt") || strstr(features, "all"))
            return true;
    }
    return false;
}

/* RUBYOPT has no way to quote a space, so then the folder goes on the load path. */
static bool ask_to_be_loaded(void)
{
    char path[PATH_MAX];
    if (!agent_path(NULL, path))
        return false;
    if (!strpbrk(path, " \t\n"))
        return agent_lend(&option, "-r%s", path);
    char *slash = strrchr(path, '/');
    return agent_lend(&folder, "%.*s", (int)(slash - path), path) &&
           agent_lend(&option, "-r%s", slash + 1);
}

void ruby_attach(char **argv)
{
    /* A program that embeds Ruby may never read RUBYOPT, and would hand it on. */
    embedded = !strstr(program_invocation_short_name, "ruby") ||
               strstr(program_invocation_short_name, "miniruby");
    if (!ruby_api_version || embedded)
        return;
    int64_t number = VERSION(ruby_api_version[0], ruby_api_version[1]);
    char text[sizeof("-2147483648.-2147483648")];
    snprintf(text, sizeof(text), "%d.%d", ruby_api_version[0], ruby_api_version[1]);
    if (number < VERSION(2, 7) || number > VERSION(4, 0) || !(RUBY_API(SYMBOL_LOOKUP) true))
        agent_warn_of_version("Ruby", text);
    else if (ignores_rubyopt(argv))
        sjp_gc_warn("collections of Ruby were not traced, because it was told to ignore RUBYOPT.");
    else if (sjp_gc_attach() && ask_to_be_loaded())
        version = number;
}

void ruby_check_at_exit(void)
{
    if (embedded && &rb_cObject && rb_cObject)
        sjp_gc_warn("collections of Ruby were not traced, because its program is not called ruby.");
}

/* Ruby takes the name from the library's, and this one is in two. */
EXPORTED void ruby_load_from_default(void) __asm__("\"Init_libsojourn-default\"");

void ruby_load_from_default(void)
{
    ruby_load_extension();
}
