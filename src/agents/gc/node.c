/*
 * Node, through V8's callbacks before and after each collection. They must be added on the
 * isolate's own thread, so we register a built-in binding, and have node.cjs load it.
 */
#include "agents/gc/agent.h"

#include <stdlib.h>
#include <string.h>

enum {
    TYPE_SCAVENGE = 1,
    TYPE_MINOR_MARK = 2,
    TYPE_MARK_COMPACT = 4,
    FLAG_FORCED = 4,
    FLAG_ALL_AVAILABLE = 16,
    FLAG_EXTERNAL_MEMORY = 32,
    MODULE_LINKED = 2,
};

struct node_module {
    int version;
    unsigned flags;
    void *library;
    const char *file;
    void *load;
    void (*load_in_context)(void);
    const char *name;
    void *context;
    struct node_module *next;
};

/* v8::HeapStatistics, which grows at its end. */
struct heap_statistics {
    size_t total;
    size_t executable;
    size_t physical;
    size_t available;
    size_t used;
    size_t later_fields[59];
};

typedef void gc_callback(void *isolate, int type, int flags, void *context);

static struct {
    void *(*current_isolate)(void);
    void (*add_prologue)(void *isolate, gc_callback *callback, void *context, int types);
    void (*add_epilogue)(void *isolate, gc_callback *callback, void *context, int types);
    void (*get_statistics)(void *isolate, struct heap_statistics *statistics);
} api;

static struct lent_item option = {"NODE_OPTIONS", ' '};

/* Each worker has its own isolate and thread. */
static THREAD_LOCAL struct gc_cycle cycle;
static THREAD_LOCAL void *hooked_isolate;

static struct gc_label describe(int type, int flags)
{
    struct gc_label label = {"node", CAUSE_AUTO, NULL, ALGORITHM_NON_COPYING, "Minor Mark-Sweep"};
    if (type == TYPE_SCAVENGE) {
        label.kind = "Scavenge";
        label.algorithm = ALGORITHM_COPYING;
    } else if (type == TYPE_MARK_COMPACT) {
        label.kind = "Mark-Compact";
        label.full = true;
    }

    if (flags & FLAG_FORCED) {
        label.cause = CAUSE_USER;
        label.runtime_cause = "forced";
    } else if (flags & FLAG_EXTERNAL_MEMORY) {
        label.cause = CAUSE_EXTERNAL;
        label.runtime_cause = "collect all external memory";
    } else if (flags & FLAG_ALL_AVAILABLE) {
        label.cause = CAUSE_LAST;
        label.runtime_cause = "collect all available garbage";
    }
    return label;
}

static void before_collection(void *isolate, int type, int flags, void *context)
{
    (void)context;
    struct heap_statistics heap;
    api.get_statistics(isolate, &heap);
    sjp_gc_pause_begin(&cycle);
    cycle.label = describe(type, flags);
    cycle.has_memory = true;
    cycle.memory.used_before = (int64_t)heap.used;
}

static void after_collection(void *isolate, int type, int flags, void *context)
{
    (void)context;
    struct heap_statistics heap;
    api.get_statistics(isolate, &heap);
    /* Node 18 gives the flags only now. */
    if (flags)
        cycle.label = describe(type, flags);
    cycle.memory.used = (int64_t)heap.used;
    cycle.memory.free = max64((int64_t)(heap.total - heap.used), 0);
    sjp_gc_pause_end(&cycle, GC_FINISHED);
}

static void on_binding_loaded(void)
{
    agent_take_back(&option);
    void *isolate = api.current_isolate();
    if (!isolate || isolate == hooked_isolate)
        return;
    hooked_isolate = isolate;
    /* Steps of incremental marking have types of their own, and are no collections. */
    int types = TYPE_SCAVENGE | TYPE_MINOR_MARK | TYPE_MARK_COMPACT;
    api.add_prologue(isolate, before_collection, NULL, types);
    api.add_epilogue(isolate, after_collection, NULL, types);
}

/* Node 18 to 26. Other embedders of V8, such as Electron, put their own name in the version. */
static bool is_known(const char *version)
{
#define CALLBACK_SIGNATURE "CallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEPvES4_S2_"
    int64_t number = agent_version(version);
    return number >= VERSION(10, 2) && number <= VERSION(14, 6) && strstr(version, "-node") &&
           (api.current_isolate = agent_symbol("_ZN2v87Isolate10GetCurrentEv")) &&
           (api.add_prologue = agent_symbol("_ZN2v87Isolate21AddGCPrologue" CALLBACK_SIGNATURE)) &&
           (api.add_epilogue = agent_symbol("_ZN2v87Isolate21AddGCEpilogue" CALLBACK_SIGNATURE)) &&
           (api.get_statistics =
                agent_symbol("_ZN2v87Isolate17GetHeapStatisticsEPNS_14HeapStatisticsE"));
}

/* Node takes _ for - in the names of options. */
static bool mentions(const char *text, const char *name)
{
    for (; text && (text = strstr(text, "--")); text++) {
        size_t at = 0;
        while (name[at] && (text[at] == name[at] || (text[at] == '_' && name[at] == '-')))
            at++;
        if (!name[at])
            return true;
    }
    return false;
}

/* With these, loading a file that the user did not name could end the program, or be saved. */
static const char *forbidding_option(char **argv)
{
    static const char *const names[] = {
        "--permission",     "--experimental-permission",  "--experimental-policy",
        "--build-snapshot", "--experimental-config-file", "--experimental-default-config-file",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        bool found = mentions(getenv(option.variable), names[i]);
        for (char **word = argv; *word && !found; word++)
            found = **word == '-' && mentions(*word, names[i]);
        if (found)
            return names[i];
    }
    return NULL;
}

void node_attach(char **argv)
{
    static struct node_module module = {
        .flags = MODULE_LINKED, .load_in_context = on_binding_loaded, .name = "sojourn_gc"};
    if (!node_module_register)
        return;
    const char *(*get_version)(void) = agent_symbol("_ZN2v82V810GetVersionEv");
    const char *version = get_version ? get_version() : "?";
    const char *forbidding = forbidding_option(argv);
    char script[PATH_MAX];
    if (!is_known(version))
        agent_warn_of_version("Node with V8", version);
    else if (forbidding)
        sjp_gc_warn("collections of Node were not traced, because of its option %s.", forbidding);
    else if (!agent_path("gc-node.cjs", script) || strpbrk(script, "\"\\"))
        sjp_gc_warn("collections of Node were not traced: it cannot load Sojourn's gc-node.cjs.");
    else if (sjp_gc_attach() && agent_lend(&option, "--require \"%s\"", script))
        node_module_register(&module);
}
