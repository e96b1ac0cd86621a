/* Passes for runtimes of versions that do not exist yet, and fails if a hook touches it. */
#include <stdlib.h>

const char *Py_GetVersion(void);
void node_module_register(void *module);
const char *v8_version(void) __asm__("_ZN2v82V810GetVersionEv");
void PL_initialise_hook(void *hook);
unsigned PL_version_info(int which);

const int ruby_api_version[3] = {9, 1, 0};

const char *Py_GetVersion(void)
{
    return "4.2.0 (main)";
}

void node_module_register(void *module)
{
    (void)module;
    abort();
}

const char *v8_version(void)
{
    return "99.1.2-node.1";
}

void PL_initialise_hook(void *hook)
{
    (void)hook;
    abort();
}

unsigned PL_version_info(int which)
{
    (void)which;
    return 120304;
}

int main(void)
{
    return getenv("RUBYOPT") || getenv("NODE_OPTIONS");
}
