/*
 * The agent that finds garbage collectors. It is loaded into every process, so all that it does at
 * first is test one weak symbol for each runtime. A hook looks the rest up by name, checks the
 * runtime's version, and leaves one that it does not know alone, with a warning.
 */
#pragma once

#include "agents/process/provider.h"
#include "model/records/collection.h"
#include "runtime/gc/gc.h"

#include <limits.h>

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define WEAK __attribute__((weak, visibility("default")))

/* Each does nothing unless its runtime is in the process. `argv` is main's. */
void boehm_attach(void);
void python_attach(void);
void node_attach(char **argv);
void ruby_attach(char **argv);
void prolog_attach(void);

/* Whether the program was linked with these. */
WEAK const char *Py_GetVersion(void);
WEAK void node_module_register(void *module);
WEAK extern const int ruby_api_version[3];
WEAK void PL_initialise_hook(void (*hook)(int argc, char **argv));

/* Warns if a Ruby that is embedded in another program has run. */
void ruby_check_at_exit(void);

/*
 * A hook lists what it needs as X(result, name, parameters), declares the pointers in a struct with
 * SYMBOL_POINTER, and fills a struct called `api` with SYMBOL_LOOKUP, which ends in &&.
 */
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define SYMBOL_POINTER(result, name, parameters) result(*name) parameters;
#define SYMBOL_LOOKUP(result, name, parameters) (api.name = agent_symbol(#name)) &&

/* What the program's own code would get for `name`, or NULL. */
void *agent_symbol(const char *name);

/* The definition of `name` that ours hides from the code at `caller`, or NULL. It stays loaded. */
#define HIDDEN_SYMBOL(name, caller)                \
    ({                                             \
        static struct provider provider = {#name}; \
        provider_find(&provider, caller);          \
    })

/* Reads "MAJOR.MINOR..." as VERSION(MAJOR, MINOR); 0 if it is not that. */
#define VERSION(major, minor) ((major)*1000 + (minor))
int64_t agent_version(const char *text);

/* `version` ends at a space. */
void agent_warn_of_version(const char *runtime, const char *version);

/* The path of a file beside this library, or with NULL its own. False if it cannot be read. */
bool agent_path(const char *name, char path[PATH_MAX]);

/* An item put first in a list in the environment, only until the runtime has read it. */
struct lent_item {
    const char *variable;
    char separator;
    char *text;
    bool was_unset;
};

bool agent_lend(struct lent_item *item, const char *format, ...) PRINTF_LIKE(2, 3);
void agent_take_back(struct lent_item *item);
