/* Has its own copy of the collector, which it does not export. */
#include <gc.h>

int main(void)
{
    GC_INIT();
    GC_gcollect();
    return 0;
}
