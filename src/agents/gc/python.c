/*
 * CPython. The hook is an entry in gc.callbacks. To get it there, we wrap the initialiser
 * of a built-in module that every interpreter loads as it starts. That works with -I and -S, and
 * unlike an audit hook it costs nothing afterwards.
 */
#include "agents/gc/agent.h"

#include <string.h>
#include <sys/types.h>

/* These layouts are part of the stable ABI. */
struct object {
    ssize_t references;
    const void *type;
};

struct method {
    const char *name;
    void *function;
    int flags;
    const char *documentation;
};

struct module_definition {
    struct object head;
    void *internal[3];
    const char *name;
    const char *documentation;
    ssize_t size;
    struct method *methods;
};

struct built_in {
    const char *name;
    struct object *(*initialise)(void);
};

enum {
    METHOD_KEYWORDS = 0x2,
    METHOD_FAST = 0x80,
    OLDEST_GENERATION = 2
};

#define PYTHON_API(X)                                                                     \
    X(int, Py_IsInitialized, (void))                                                      \
    X(void, Py_IncRef, (struct object *))                                                 \
    X(void, Py_DecRef, (struct object *))                                                 \
    X(void, PyErr_Clear, (void))                                                          \
    X(struct object *, PyModule_New, (const char *))                                      \
    X(int, PyModule_ExecDef, (struct object *, struct module_definition *))               \
    X(struct module_definition *, PyModule_GetDef, (struct object *))                     \
    X(struct object *, PyObject_GetAttrString, (struct object *, const char *))           \
    X(struct object *, PyCapsule_New, (void *, const char *, void (*)(struct object *)))  \
    X(struct object *, PyCFunction_NewEx, (struct method *, struct object *, void *))     \
    X(int, PyList_Append, (struct object *, struct object *))                             \
    X(int, PyDict_Next, (struct object *, ssize_t *, struct object **, struct object **)) \
    X(long, PyLong_AsLong, (struct object *))                                             \
    X(ssize_t, PyUnicode_GetLength, (struct object *))

static struct {
    PYTHON_API(SYMBOL_POINTER)
    struct object *none;
    const void *definition_type;
    const void *text_type;
    const void *integer_type;
    struct object *(*initialise_gc)(void);
    struct object *(*initialise_carrier)(void);
    struct object *(*collect)(struct object *, struct object *const *, ssize_t, struct object *);
} api;

/* The interpreter runs one collection at a time. */
static struct gc_cycle cycle;
static bool installed;
static THREAD_LOCAL bool requested;

static struct object *collect(struct object *module, struct object *const *arguments, ssize_t count,
                              struct object *keywords)
{
    requested = true;
    struct object *result = api.collect(module, arguments, count, keywords);
    requested = false;
    return result;
}

static void begin(struct object *information)
{
    static const char *const kinds[] = {"generation 0", "generation 1", "generation 2"};
    ssize_t position = 0;
    struct object *first = NULL;
    long generation = -1;
    if (api.PyDict_Next(information, &position, NULL, &first) && first->type == api.integer_type)
        generation = api.PyLong_AsLong(first);
    bool sound = generation >= 0 && generation <= OLDEST_GENERATION;
    bool exiting = generation == OLDEST_GENERATION && !api.Py_IsInitialized();

    sjp_gc_pause_begin(&cycle);
    cycle.label = (struct gc_label){
        .runtime = "python",
        .cause = requested ? CAUSE_USER : (exiting ? CAUSE_MISC : CAUSE_AUTO),
        .runtime_cause = requested ? "gc.collect" : (exiting ? "exit" : NULL),
        .algorithm = ALGORITHM_NON_COPYING,
        .kind = sound ? kinds[generation] : NULL,
        .full = generation == OLDEST_GENERATION,
    };
}

/* Gets "start" or "stop", and a dictionary whose first value is the generation. */
static struct object *on_collection(struct object *self, struct object *const *arguments,
                                    ssize_t count)
{
    (void)self;
    if (count == 2 && arguments[0]->type == api.text_type) {
        if (api.PyUnicode_GetLength(arguments[0]) == (ssize_t)strlen("start"))
            begin(arguments[1]);
        else
            sjp_gc_pause_end(&cycle, GC_FINISHED);
    }
    api.Py_IncRef(api.none);
    return api.none;
}

static void on_removal(struct object *capsule)
{
    (void)capsule;
    installed = false;
    sjp_gc_pause_end(&cycle, GC_FINISHED);
    if (api.Py_IsInitialized())
        sjp_gc_warn("a Python program took Sojourn's entry out of gc.callbacks, so its later "
                    "collections were not traced.");
}

/* A module of our own, since an import would show in sys.modules and under -v. */
static struct object *make_gc_module(void)
{
    struct object *module = api.initialise_gc();
    if (!module)
        return NULL;

    struct module_definition *definition = (void *)module;
    if (module->type != api.definition_type) {
        definition = api.PyModule_GetDef(module);
    } else if ((module = api.PyModule_New("gc")) && api.PyModule_ExecDef(module, definition) != 0) {
        api.Py_DecRef(module);
        return NULL;
    }

    /* The interpreter does not say why it collects, so we watch gc.collect. */
    for (struct method *method = definition->methods; method->name && !api.collect; method++) {
        if (strcmp(method->name, "collect") == 0 &&
            method->flags == (METHOD_FAST | METHOD_KEYWORDS)) {
            api.collect = method->function;
            method->function = (void *)collect;
        }
    }
    return module;
}

static void install(void)
{
    static struct method method = {"sojourn_trace", (void *)on_collection, METHOD_FAST, NULL};
    struct object *module = make_gc_module();
    struct object *callbacks = module ? api.PyObject_GetAttrString(module, "callbacks") : NULL;
    struct object *capsule = callbacks ? api.PyCapsule_New(&cycle, NULL, on_removal) : NULL;
    struct object *callback = capsule ? api.PyCFunction_NewEx(&method, capsule, NULL) : NULL;
    installed = callback && api.PyList_Append(callbacks, callback) == 0;
    if (!installed) {
        api.PyErr_Clear();
        agent_warn_of_version("Python", Py_GetVersion());
    }
    api.Py_DecRef(callback);
    api.Py_DecRef(capsule);
    api.Py_DecRef(callbacks);
    api.Py_DecRef(module);
}

static struct object *initialise_carrier(void)
{
    if (!installed)
        install();
    return api.initialise_carrier();
}

static struct built_in *find_built_in(const char *name)
{
    struct built_in **table = agent_symbol("PyImport_Inittab");
    for (struct built_in *entry = table ? *table : NULL; entry && entry->name; entry++) {
        if (strcmp(entry->name, name) == 0)
            return entry;
    }
    return NULL;
}

/* Builds without the global lock, and those that trace references, lay objects out otherwise. */
static bool is_known(const char *version)
{
    int64_t number = agent_version(version);
    return number >= VERSION(3, 7) && number <= VERSION(3, 15) &&
           !strstr(version, "free-threading") && !agent_symbol("PyModule_Create2TraceRefs") &&
           PYTHON_API(SYMBOL_LOOKUP)(api.none = agent_symbol("_Py_NoneStruct")) &&
           (api.definition_type = agent_symbol("PyModuleDef_Type")) &&
           (api.text_type = agent_symbol("PyUnicode_Type")) &&
           (api.integer_type = agent_symbol("PyLong_Type"));
}

void python_attach(void)
{
    if (!Py_GetVersion)
        return;
    const char *version = Py_GetVersion();
    struct built_in *gc = is_known(version) ? find_built_in("gc") : NULL;
    struct built_in *carrier = gc ? find_built_in("_weakref") : NULL;
    if (!carrier) {
        agent_warn_of_version(strstr(version, "free-threading") ? "free-threaded Python" : "Python",
                              version);
    } else if (sjp_gc_attach()) {
        api.initialise_gc = gc->initialise;
        api.initialise_carrier = carrier->initialise;
        carrier->initialise = initialise_carrier;
    }
}
