/* Passes for a version of Python or Ruby that does not exist yet. */
#include <unistd.h>

#ifdef PYTHON
char _PyRuntime[4096];
const unsigned long Py_Version = 0x036300f0;
#else
const int ruby_api_version[] = {99, 0, 0};
#endif

__attribute__((noinline)) static int interprets(void)
{
    return usleep(200000) != 0;
}

int main(void)
{
    return interprets() ? 2 : 0;
}
