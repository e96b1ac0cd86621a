#include "stacks/symbols_libdw.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define SERVERS_VARIABLE "DEBUGINFOD_URLS"

struct libdw libdw;

static bool load(void)
{
    void *library = dlopen("libdw.so.1", RTLD_LAZY);
    bool complete = library;
#define LIBDW_FIND(name) complete = complete && (libdw.name = dlsym(library, #name));
    LIBDW_FUNCTIONS(LIBDW_FIND)
#undef LIBDW_FIND
    return complete;
}

/* libdw's own search ends by asking the servers that this variable names. */
static int find_locally(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                        const char *path, const char *link, GElf_Word checksum, char **found)
{
    const char *servers = getenv(SERVERS_VARIABLE);
    char *kept = servers ? strdup(servers) : NULL;
    unsetenv(SERVERS_VARIABLE);
    int descriptor =
        libdw.dwfl_standard_find_debuginfo(module, data, name, base, path, link, checksum, found);
    if (kept)
        setenv(SERVERS_VARIABLE, kept, true);
    free(kept);
    return descriptor;
}

Dwfl *libdw_begin(void)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_locally};
    static bool sought;
    static bool loaded;
    loaded = sought ? loaded : load();
    sought = true;
    return loaded ? libdw.dwfl_begin(&callbacks) : NULL;
}
