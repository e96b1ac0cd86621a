/*
 * As Fortran calls it: in lower case with an underscore, arguments by address, and the lengths of
 * texts at the end. Those are taken as ints, which suits every compiler. Starts are in timers.c.
 */
#include "mfm/private.h"
#include "private.h"

#include <limits.h>

/* Fortran needs none. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

struct text {
    char text[PATH_MAX + 1]; /* A path that is too long stays too long. */
};

static struct text terminated(const char *text, int length)
{
    struct text copy;
    size_t size = min64((int64_t)trimmed_length(text, length), PATH_MAX);
    *(char *)mempcpy(copy.text, text, size) = '\0';
    return copy;
}

EXPORTED int gptlinitialize_(void)
{
    return GPTLinitialize();
}

EXPORTED int gptlfinalize_(void)
{
    return GPTLfinalize();
}

EXPORTED int gptlenable_(void)
{
    return GPTLenable();
}

EXPORTED int gptldisable_(void)
{
    return GPTLdisable();
}

EXPORTED int gptlreset_(void)
{
    return GPTLreset();
}

EXPORTED int gptlnum_errors_(void)
{
    return GPTLnum_errors();
}

EXPORTED int gptlsetoption_(const int *option, const int *value)
{
    return GPTLsetoption(*option, *value);
}

EXPORTED int gptlsetutr_(const int *clock)
{
    return GPTLsetutr(*clock);
}

EXPORTED int gptlinit_handle_(const char *name, int *handle, int length)
{
    return GPTLinit_handle(terminated(name, length).text, handle);
}

EXPORTED int gptlstartstop_vals_(const char *name, const double *seconds, const int *calls,
                                 int length)
{
    return gptl_give(gptl_full_name(name, trimmed_length(name, length)).text, *seconds, *calls);
}

EXPORTED int gptlstartstop_val_(const char *name, const double *seconds, int length)
{
    return GPTLstartstop_val(terminated(name, length).text, *seconds);
}

EXPORTED int gptlprefix_set_(const char *prefix, int length)
{
    return gptl_set_prefix(prefix, trimmed_length(prefix, length));
}

EXPORTED int gptlprefix_unset_(void)
{
    return gptl_set_prefix("", 0);
}

EXPORTED int gptlreset_timer_(const char *name, int length)
{
    return GPTLreset_timer(terminated(name, length).text);
}

EXPORTED int gptlstamp_(double *wall, double *user, double *system)
{
    return GPTLstamp(wall, user, system);
}

EXPORTED int gptlprint_mode_query_(void)
{
    return gptl_settings.print_mode;
}

EXPORTED int gptlprint_mode_set_(const int *mode)
{
    if (*mode != PRINT_OVERWRITE && *mode != PRINT_APPEND)
        return gptl_fail("GPTLprint_mode_set", "there is no mode %d", *mode);
    gptl_settings.is_cime = true;
    gptl_settings.print_mode = *mode;
    return 0;
}

EXPORTED int gptlpr_(const int *number)
{
    return GPTLpr(*number);
}

EXPORTED int gptlpr_file_(const char *path, int length)
{
    return GPTLpr_file(terminated(path, length).text);
}

EXPORTED int gptlpr_summary_(const int *world)
{
    return GPTLpr_summary(gptl_communicator_from_fortran(*world));
}

EXPORTED int gptlpr_summary_file_(const int *world, const char *path, int length)
{
    return GPTLpr_summary_file(gptl_communicator_from_fortran(*world),
                               terminated(path, length).text);
}

EXPORTED int gptlbarrier_(const int *world, const char *name, int length)
{
    return GPTLbarrier(gptl_communicator_from_fortran(*world), terminated(name, length).text);
}

EXPORTED int gptlquery_(const char *name, const int *thread, int *count, int *on, double *wall,
                        double *user, double *system, long long *counters, const int *counter_count,
                        int length)
{
    return GPTLquery(terminated(name, length).text, *thread, count, on, wall, user, system,
                     counters, *counter_count);
}

EXPORTED int gptlget_wallclock_(const char *name, const int *thread, double *wall, int length)
{
    return GPTLget_wallclock(terminated(name, length).text, *thread, wall);
}

EXPORTED int gptlget_count_(const char *name, const int *thread, int *count, int length)
{
    return GPTLget_count(terminated(name, length).text, *thread, count);
}

EXPORTED int gptlget_threadwork_(const char *name, double *largest, double *imbalance, int length)
{
    return GPTLget_threadwork(terminated(name, length).text, largest, imbalance);
}

EXPORTED int gptlget_nregions_(const int *thread, int *count)
{
    return GPTLget_nregions(*thread, count);
}

EXPORTED int gptlget_regionname_(const int *thread, const int *index, char *name, int length)
{
    struct gptl_name found = {""};
    int result = GPTLget_regionname(*thread, *index, found.text, sizeof(found.text));
    memset(name, ' ', length);
    memcpy(name, found.text, strnlen(found.text, length));
    return result;
}

/* Upstream's has one argument, a real. The fork's has five integers. */
EXPORTED int gptlget_memusage_(void *first, int *resident, int *shared, int *text, int *data)
{
    if (!gptl_settings.is_cime)
        return GPTLget_memusage(first);

    int pages[5];
    int result = gptl_memory_pages(pages);
    int *const places[] = {first, resident, shared, text, data};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        *places[i] = pages[i];
    return result;
}

EXPORTED int gptlprint_memusage_(const char *name, int length)
{
    return GPTLprint_memusage(terminated(name, length).text);
}

EXPORTED int gptlevent_name_to_code_(const char *name, int *code, int length)
{
    return GPTLevent_name_to_code(terminated(name, length).text, code);
}
