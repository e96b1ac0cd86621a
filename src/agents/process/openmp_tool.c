/*
 * The same as openmp.c for LLVM's and Intel's OpenMP, through the tool interface of OpenMP 5, which
 * libgomp lacks. The few declarations are the standard's, since GCC has no <omp-tools.h>.
 */
#include "runtime/regions/teams.h"

#include <dlfcn.h>
#include <stdlib.h>

enum {
    CALLBACK_PARALLEL_BEGIN = 3,
    CALLBACK_IMPLICIT_TASK = 7,
    SCOPE_BEGIN = 1,
    TASK_IMPLICIT = 2,
};

union tool_data {
    uint64_t value;
    const void *pointer;
};

typedef void any_function(void);
typedef any_function *function_lookup(const char *name);

struct tool {
    int (*initialize)(function_lookup *lookup, int device, union tool_data *data);
    void (*finalize)(union tool_data *data);
    union tool_data data;
};

/* It is passed further arguments, which it need not declare. */
static void on_parallel_begin(void *task, const void *frame, union tool_data *section)
{
    (void)task;
    (void)frame;
    section->pointer = sjp_team_parent();
}

static void on_implicit_task(int endpoint, const union tool_data *section, void *task,
                             unsigned threads, unsigned index, int flags)
{
    (void)task;
    (void)threads;
    if (endpoint == SCOPE_BEGIN && flags & TASK_IMPLICIT && index != 0 && section)
        sjp_team_join(section->pointer);
}

static int initialize(function_lookup *lookup, int device, union tool_data *data)
{
    (void)device;
    (void)data;
    int (*set_callback)(int, any_function *) =
        (int (*)(int, any_function *))lookup("ompt_set_callback");
    if (!set_callback)
        return false;
    set_callback(CALLBACK_PARALLEL_BEGIN, (any_function *)on_parallel_begin);
    set_callback(CALLBACK_IMPLICIT_TASK, (any_function *)on_implicit_task);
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
