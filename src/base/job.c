#include "base/job.h"

#include "base/file.h"
#include "base/number.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/* Slurm numbers the batch script and salloc's shell as steps too, from here up. */
#define SLURM_SPECIAL_STEPS INT64_C(0xfffffff0)

static int64_t number_in(const char *variable, int64_t low, int64_t high)
{
    const char *value = variable ? getenv(variable) : NULL;
    int64_t number;
    return value && number_parse(value, low, high, &number) ? number : UNKNOWN;
}

static int64_t slurm_step(void)
{
    return known_or(number_in("SLURM_STEP_ID", 0, SLURM_SPECIAL_STEPS - 1),
                    number_in("SLURM_STEPID", 0, SLURM_SPECIAL_STEPS - 1));
}

/* An MPI launcher's own come first, as it may itself run inside a Slurm step. */
static const struct launcher {
    const char *rank;
    const char *size;
    const char *job;
    bool is_slurm;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"PMI_ID", "PMI_SIZE", "PMI_PORT"},
    {"PALS_RANKID", NULL, "PALS_APID"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID"},
    {"PMIX_RANK"},
    {"SLURM_PROCID", "SLURM_NTASKS", .is_slurm = true},
};

static const struct launcher *find_launcher(void)
{
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        int64_t rank = number_in(launchers[i].rank, 0, INT32_MAX);
        /* A batch script has SLURM_PROCID=0 too, though srun did not start it. */
        if (known(rank) && (!launchers[i].is_slurm || rank || known(slurm_step())))
            return &launchers[i];
    }
    return NULL;
}

int64_t job_rank(void)
{
    const struct launcher *launcher = find_launcher();
    return launcher ? number_in(launcher->rank, 0, INT32_MAX) : UNKNOWN;
}

int64_t job_size(void)
{
    const struct launcher *launcher = find_launcher();
    if (!launcher)
        return UNKNOWN;
    int64_t rank = job_rank();
    int64_t size = number_in(launcher->size, rank + 1, INT32_MAX);
    if (!known(size) && number_in("SLURM_PROCID", 0, INT32_MAX) == rank)
        size = number_in("SLURM_STEP_NUM_TASKS", rank + 1, INT32_MAX);
    return size;
}

/*
 * MPICH puts no name for the job in the environment. But the proxy that started this rank holds the
 * other end of PMI_FD, and every proxy has the address of its mpirun among its arguments.
 */
static bool find_hydra_name(struct job_name *name)
{
    static const char option[] = "--control-port";
    int64_t descriptor = number_in("PMI_FD", 0, INT32_MAX);
    struct ucred proxy;
    socklen_t size = sizeof(proxy);
    if (!known(descriptor) || getsockopt((int)descriptor, SOL_SOCKET, SO_PEERCRED, &proxy, &size))
        return false;
    char path[64];
    char words[4096];
    snprintf(path, sizeof(path), "/proc/%d/cmdline", proxy.pid);
    ssize_t length = file_read(path, words, sizeof(words));
    const char *found = length > 0 ? memmem(words, length, option, sizeof(option)) : NULL;
    if (found)
        snprintf(name->text, sizeof(name->text), "%s", found + sizeof(option));
    return found;
}

/* Flux and PALS set PMI_RANK too, so theirs need not be the first launcher that is found. */
static const char *find_launchers_name(void)
{
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        if (launchers[i].job && number_in(launchers[i].rank, 0, INT32_MAX) == job_rank())
            return getenv(launchers[i].job);
    }
    return NULL;
}

struct job_name job_name(void)
{
    struct job_name name = {""};
    if (!find_launcher() || find_hydra_name(&name))
        return name;
    const char *given = getenv("PMIX_NAMESPACE");
    given = given ? given : getenv("OMPI_MCA_ess_base_jobid");
    given = given ? given : find_launchers_name();
    const char *slurm = getenv("SLURM_JOB_ID");
    /* Under an mpirun, the step is that of its daemons, and differs from node to node. */
    bool by_srun = number_in("SLURM_PROCID", 0, INT32_MAX) == job_rank() &&
                   !getenv("OMPI_COMM_WORLD_RANK") && !getenv("MPI_LOCALRANKID");
    if (given)
        snprintf(name.text, sizeof(name.text), "%s", given);
    else if (slurm && by_srun && known(slurm_step()))
        snprintf(name.text, sizeof(name.text), "%s.%s", slurm, format_integer(slurm_step()).text);
    else if (slurm)
        snprintf(name.text, sizeof(name.text), "%s", slurm);
    return name;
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
