/* Brings Boehm's collector into a program that is already running. */
#include <gc.h>

long collect_twice(void);

long collect_twice(void)
{
    GC_INIT();
    GC_gcollect();
    GC_gcollect();
    return (long)GC_get_gc_no();
}
