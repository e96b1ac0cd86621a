#include "agents/gc/agent.h"

#include "base/number.h"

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

/* A failed look-up must not leave its message for the program's next dlerror. */
static void *look_up(void *handle, const char *name)
{
    void *symbol = dlsym(handle, name);
    if (!symbol)
        dlerror();
    return symbol;
}

void *agent_symbol(const char *name)
{
    return look_up(RTLD_DEFAULT, name);
}

static void *look_up_from(const char *file, const char *name)
{
    Dl_info ours;
    Dl_info theirs;
    void *handle = file && *file ? dlopen(file, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!handle) {
        dlerror();
        return NULL;
    }
    void *symbol = look_up(handle, name);
    dlclose(handle);
    bool is_ours = symbol && dladdr(symbol, &theirs) && dladdr((void *)on_load, &ours) &&
                   ours.dli_fbase == theirs.dli_fbase;
    return is_ours ? NULL : symbol;
}

struct object_search {
    int to_skip;
    char file[PATH_MAX];
};

static int pick_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct object_search *search = context;
    if (search->to_skip-- > 0)
        return 0;
    snprintf(search->file, sizeof(search->file), "%s", object->dlpi_name);
    return 1;
}

void *agent_hidden_symbol(const char *name, const void *caller)
{
    int saved_errno = errno;
    Dl_info place;
    void *symbol = look_up(RTLD_NEXT, name);
    if (!symbol && dladdr(caller, &place))
        symbol = look_up_from(place.dli_fname, name);
    /* After a tail call `caller` is someone else's code. dlopen is not safe inside the walk. */
    for (int index = 0; !symbol; index++) {
        struct object_search search = {.to_skip = index};
        if (!dl_iterate_phdr(pick_object, &search))
            break;
        symbol = look_up_from(search.file, name);
    }
    errno = saved_errno;
    return symbol;
}

void agent_pin(const void *code)
{
    Dl_info place;
    if (dladdr(code, &place) && !dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD))
        dlerror();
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
