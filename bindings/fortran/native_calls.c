/* The procedures of `use sojourn` that take a text or a unit. */
#include "calls.h"

/* The fields that the module's type has. */
#define MODULE_STATS_BYTES (offsetof(struct sj_stats, slowest_start_ns) + sizeof(int64_t))

EXPORTED sj_timer sj_timer_get_(const char *name, size_t length)
{
    struct mfm_name copy;
    return sj_timer_get(terminate_name(&copy, name, length));
}

EXPORTED void sj_start_(const char *name, size_t length)
{
    struct mfm_name copy;
    sj_start(terminate_name(&copy, name, length));
}

EXPORTED void sj_stop_(const char *name, size_t length)
{
    struct mfm_name copy;
    sj_stop(terminate_name(&copy, name, length));
}

EXPORTED int sj_query_(const char *name, const int *threads, struct sj_stats *stats, size_t length)
{
    struct mfm_name copy;
    stats->size = MODULE_STATS_BYTES;
    return sj_query(terminate_name(&copy, name, length), (enum sj_threads) * threads, stats);
}

EXPORTED void sj_reset_(const char *name, size_t length)
{
    struct mfm_name copy;
    sj_reset(terminate_name(&copy, name, length));
}

void sjp_fortran_write_line(const char *line, void *unit)
{
    if (sjp_fortran_write(unit ? *(const int *)unit : OUTPUT_UNIT, line, strlen(line)) != 0)
        fprintf(stderr, "%s\n", line);
}

EXPORTED void sj_print_(int *unit)
{
    sj_print_lines(sjp_fortran_write_line, unit);
}
