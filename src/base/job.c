#include "base/job.h"

#include "base/number.h"

#include <stdlib.h>
#include <string.h>

int64_t job_rank(void)
{
    /* An MPI launcher's own come first, as it may itself run inside a Slurm step. */
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
                                            "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        int64_t rank;
        if (value && number_parse(value, 0, INT32_MAX, &rank))
            return rank;
    }
    return UNKNOWN;
}

bool job_expand_path(const char *pattern, int64_t pid, char *path, size_t size)
{
    size_t length = 0;
    for (; *pattern; pattern++) {
        struct figure piece = {{*pattern}};
        if (pattern[0] == '%' && pattern[1] && strchr("pr%", pattern[1]) && *++pattern != '%')
            piece = format_integer(*pattern == 'p' ? pid : known_or(job_rank(), 0));
        if (length + strlen(piece.text) >= size)
            return false;
        length = stpcpy(path + length, piece.text) - path;
    }
    path[length] = '\0';
    return true;
}
