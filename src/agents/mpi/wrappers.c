/* No MPI function has over 13 arguments, or a floating one, so one kind of wrapper serves all. */
#include "agents/mpi/wrappers.h"

typedef uintptr_t word;

#define PARAMETERS                                                                          \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, \
        word l, word m

typedef int any_function(PARAMETERS);

struct mpi_library mpi_library LARGE_TABLE;

/* MPICH's value and Open MPI's. */
static bool is_in_place(word buffer)
{
    return buffer == (word)-1 || buffer == 1;
}

static int64_t bytes_in(int64_t count, word type)
{
    int size = 0;
    if (count > 0 && (!mpi_library.type_size || mpi_library.type_size(type, &size) || size < 0))
        return UNKNOWN;
    return max64(count, 0) * size;
}

static int64_t bytes_to_all(const word *arguments)
{
    enum {
        COUNTS = 1,
        TYPE = 3,
        RECEIVING = 4,
        COMM = 8
    };
    int is_inter = true;
    int ranks = 0;
    if (!mpi_library.comm_test_inter || !mpi_library.comm_size ||
        mpi_library.comm_test_inter(arguments[COMM], &is_inter) || is_inter ||
        mpi_library.comm_size(arguments[COMM], &ranks))
        return UNKNOWN;

    const word *side = is_in_place(*arguments) ? arguments + RECEIVING : arguments;
    int64_t count = 0;
    for (int rank = 0; rank < ranks; rank++)
        count += ((const int *)side[COUNTS])[rank];
    return bytes_in(count, side[TYPE]);
}

/*
 * After a call has succeeded. An argument that it ignored may be anything, and asking MPI about
 * that would abort the job: so with MPI_IN_PLACE, and with a root of MPI_ROOT or MPI_PROC_NULL.
 */
static int64_t bytes_of(enum mpi_function function, const word *arguments)
{
    const struct mpi_function_type *type = &mpi_functions[function];
    if (function == FUNCTION_Alltoallv || function == FUNCTION_Ialltoallv)
        return bytes_to_all(arguments);
    if (!type->count || (type->other && (int)arguments[type->other] < 0))
        return UNKNOWN;

    size_t count = is_in_place(arguments[type->count - 1]) ? type->in_place : type->count;
    return count ? bytes_in((int)arguments[count], arguments[count + 1]) : UNKNOWN;
}

static NEVER_INLINE int call_mpi(enum mpi_function function, const word *a,
                                 struct call_frame *caller)
{
    struct mpi_site *site = sjp_mpi_begin(function, caller);
    int result = ((any_function *)mpi_library.functions[function])(
        a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12]);
    if (!site)
        return result;

    const struct mpi_function_type *type = &mpi_functions[function];
    bool in_vain = result == 0 && type->kind == MPI_KIND_POLL && !*(const int *)a[type->other];
    sjp_mpi_end(site, result == 0 ? bytes_of(function, a) : UNKNOWN, in_vain);
    return result;
}

#define WRAPPER(name, ...)                                                                      \
    static int timed_MPI_##name(PARAMETERS)                                                     \
    {                                                                                           \
        return call_mpi(FUNCTION_##name, (const word[]){a, b, c, d, e, f, g, h, i, j, k, l, m}, \
                        &CALLER_FRAME());                                                       \
    }
MPI_FUNCTIONS(WRAPPER)

/* A table of them would have to be relocated in every process. */
uintptr_t mpi_wrapper_for(enum mpi_function function)
{
#define WRAPPER_CASE(name, ...) \
    case FUNCTION_##name:       \
        return (uintptr_t)timed_MPI_##name;
    switch (function) {
        MPI_FUNCTIONS(WRAPPER_CASE)
    default:
        return 0;
    }
}
