#include "agents/gc/agent.h"

#include "base/number.h"
#include "base/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* glibc gives constructors the arguments of main. */
__attribute__((constructor)) static void on_load(int argc, char **argv)
{
    (void)argc;
    int saved_errno = errno;
    boehm_attach();
    python_attach();
    node_attach(argv);
    ruby_attach(argv);
    prolog_attach();
    errno = saved_errno;
}

/* A runtime that came by dlopen began before any hook could be there. Boehm's is the exception. */
__attribute__((destructor)) static void warn_of_late_runtimes(void)
{
    const struct {
        const char *file;
        const char *name;
        bool linked;
    } runtimes[] = {
        {"/libpython", "Python", Py_GetVersion},
        {"/libnode.", "Node with V8", node_module_register},
        {"/libruby", "Ruby", ruby_api_version},
        {"/libswipl.", "SWI-Prolog", PL_initialise_hook},
    };

    /* Nothing is unloaded during exit, and after a fork the loader's lock may be held for good. */
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
        const char *file = object->l_name ? strrchr(object->l_name, '/') : NULL;
        for (size_t i = 0; file && i < COUNT_OF(runtimes); i++) {
            if (!runtimes[i].linked && starts_with(file, runtimes[i].file))
                sjp_gc_warn("collections of %s were not traced, because it was loaded with dlopen.",
                            runtimes[i].name);
        }
    }
    ruby_check_at_exit();
}

/* A failed look-up must not leave its message for the program's next dlerror. */
void *agent_symbol(const char *name)
{
    void *symbol = dlsym(RTLD_DEFAULT, name);
    if (!symbol)
        dlerror();
    return symbol;
}

int64_t agent_version(const char *text)
{
    int64_t major = number_scan(&text);
    if (*text++ != '.')
        return 0;
    int64_t minor = number_scan(&text);
    return major >= 0 && major < INT32_MAX && minor >= 0 && minor < 1000 ? VERSION(major, minor)
                                                                         : 0;
}

void agent_warn_of_version(const char *runtime, const char *version)
{
    sjp_gc_warn("collections of %s %.*s were not traced: Sojourn does not know that version.",
                runtime, (int)strcspn(version, " "), version);
}

bool agent_path(const char *name, char path[PATH_MAX])
{
    Dl_info place;
    const char *slash = dladdr((void *)on_load, &place) ? strrchr(place.dli_fname, '/') : NULL;
    return slash &&
           snprintf(path, PATH_MAX, "%.*s/%s", (int)(slash - place.dli_fname), place.dli_fname,
                    name ? name : slash + 1) < PATH_MAX &&
           access(path, R_OK) == 0;
}

bool agent_lend(struct lent_item *item, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&item->text, format, arguments);
    va_end(arguments);
    const char *old = getenv(item->variable);
    char *joined = NULL;
    item->was_unset = !old;
    if (length < 0)
        item->text = NULL;
    else if (old && *old && asprintf(&joined, "%s%c%s", item->text, item->separator, old) < 0)
        return false;
    bool lent = item->text && setenv(item->variable, joined ? joined : item->text, true) == 0;
    free(joined);
    return lent;
}

void agent_take_back(struct lent_item *item)
{
    char *text = __atomic_exchange_n(&item->text, NULL, __ATOMIC_ACQ_REL);
    const char *now = text ? getenv(item->variable) : NULL;
    const char *found = now ? strstr(now, text) : NULL;
    if (found) {
        const char *rest = found + strlen(text);
        char *without;
        rest += *rest == item->separator;
        if (found == now && !*rest && item->was_unset) {
            unsetenv(item->variable);
        } else if (asprintf(&without, "%.*s%s", (int)(found - now), now, rest) >= 0) {
            setenv(item->variable, without, true);
            free(without);
        }
    }
    free(text);
}
