/* The same as openmp.c for LLVM's and Intel's OpenMP, through the interface that libgomp lacks. */
#include "agents/process/openmp_tool.h"

#include "agents/process/provider.h"
#include "runtime/regions/teams.h"

#include <dlfcn.h>
#include <stdlib.h>

typedef any_function *function_lookup(const char *name);

struct tool {
    int (*initialize)(function_lookup *lookup, int device, union tool_data *data);
    void (*finalize)(union tool_data *data);
    union tool_data data;
};

static struct section *sections;
static uint64_t sections_taken;

static struct section *take_section(void)
{
    for (uint64_t taken = LOAD(sections_taken); ~taken;) {
        int slot = __builtin_ctzll(~taken);
        taken = __atomic_fetch_or(&sections_taken, UINT64_C(1) << slot, __ATOMIC_ACQUIRE);
        if (!(taken >> slot & 1))
            return &sections[slot];
    }
    return NULL;
}

/* A section that code from GCC starts has come through openmp.c, which times it. */
static void on_parallel_begin(void *task, const void *frame, union tool_data *data,
                              unsigned threads, int flags, uintptr_t caller)
{
    (void)task;
    (void)frame;
    (void)threads;
    (void)flags;
    struct section *section = locks_end_section && !is_our_code(caller) ? take_section() : NULL;
    data->value = section ? (uintptr_t)section + TOOL_HAS_SECTION : (uintptr_t)sjp_team_parent();
    if (!section)
        return;

    section->parent = sjp_team_parent();
    section->body = (section_body *)(caller - 1); /* Records add one, as to a function's start. */
    section->finished = 0;
}

static void on_parallel_end(const union tool_data *data)
{
    struct section *section = tool_section(data);
    if (!section)
        return;
    locks_end_section(section);
    __atomic_fetch_and(&sections_taken, ~(UINT64_C(1) << (section - sections)), __ATOMIC_RELEASE);
}

static void on_implicit_task(int endpoint, const union tool_data *data, union tool_data *task,
                             unsigned threads, unsigned index, int flags)
{
    (void)threads;
    /* The library ends a worker's last wait on a copy of this, so the mark is still there. */
    if (endpoint == SCOPE_BEGIN && task)
        task->value = 0;
    if (endpoint == SCOPE_BEGIN && flags & TASK_IMPLICIT && index != 0 && data)
        sjp_team_join(tool_section(data) ? tool_section(data)->parent : data->pointer);
}

static int initialize(function_lookup *lookup, int device, union tool_data *data)
{
    (void)device;
    (void)data;
    callback_setter *set_callback = (callback_setter *)lookup("ompt_set_callback");
    if (!set_callback || !map_table(&sections, TOOL_SECTIONS * sizeof(*sections)))
        return false;
    set_callback(CALLBACK_PARALLEL_BEGIN, (any_function *)on_parallel_begin);
    set_callback(CALLBACK_IMPLICIT_TASK, (any_function *)on_implicit_task);
    set_callback(CALLBACK_PARALLEL_END, (any_function *)on_parallel_end);
    if (locks_set_callbacks)
        locks_set_callbacks(set_callback, (const void *)lookup);
    return true;
}

static void finalize(union tool_data *data)
{
    (void)data;
}

EXPORTED struct tool *ompt_start_tool(unsigned version, const char *runtime);

/* There is room for one tool, and any of the user's comes first: under TSan, that is Archer. */
struct tool *ompt_start_tool(unsigned version, const char *runtime)
{
    static struct tool ours = {initialize, finalize};
    __typeof__(ompt_start_tool) *next = dlsym(RTLD_NEXT, "ompt_start_tool");
    bool wanted = getenv("OMP_TOOL_LIBRARIES") || dlsym(RTLD_DEFAULT, "__tsan_init");
    dlerror();
    struct tool *theirs = next ? next(version, runtime) : NULL;
    return theirs || wanted ? theirs : &ours;
}
