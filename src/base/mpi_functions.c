#include "base/mpi_functions.h"

#include <string.h>

#define FUNCTION_TYPE(name, kind, ...) {"MPI_" #name, MPI_KIND_##kind, __VA_ARGS__},
const struct mpi_function_type mpi_functions[FUNCTION_COUNT] = {{"", MPI_KIND_LOCAL},
                                                                MPI_FUNCTIONS(FUNCTION_TYPE)};

enum mpi_function mpi_function_named(const char *name)
{
    name = name && *name == 'P' ? name + 1 : name;
    if (!name || *name != 'M' || strncmp(name, "MPI_", strlen("MPI_")) != 0)
        return FUNCTION_NONE;

    const size_t first = strlen("MPI_");
    for (int function = FUNCTION_NONE + 1; function < FUNCTION_COUNT; function++) {
        const char *own = mpi_functions[function].name;
        if (own[first] == name[first] && strcmp(own, name) == 0)
            return function;
    }
    return FUNCTION_NONE;
}
