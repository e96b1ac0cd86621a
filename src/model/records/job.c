#include "model/records/job.h"

#include "model/schema.h"

const struct field mpi_call_fields[] = {
    FIELD(mpi_call, process, REFERENCE, FIELD_REQUIRED, LIST_processes),
    FIELD(mpi_call, thread, REFERENCE, FIELD_REQUIRED | FIELD_UNLISTED, LIST_threads),
    FIELD(mpi_call, function, TEXT, FIELD_REQUIRED),
    FIELD(mpi_call, stack, REFERENCE, FIELD_CALL_SITES, LIST_stacks),
    FIELD(mpi_call, message_bytes, INTEGER),
    FIELD(mpi_call, in_vain, BOOLEAN, FIELD_OPTIONAL),
    FIELD(mpi_call, open, BOOLEAN, FIELD_OPTIONAL),
    FIELD(mpi_call, calls, INTEGER, FIELD_REQUIRED),
    FIELD(mpi_call, bytes, INTEGER),
    FIELD(mpi_call, wall_ns, INTEGER, FIELD_REQUIRED),
    FIELD(mpi_call, min_ns, INTEGER),
    FIELD(mpi_call, max_ns, INTEGER),
    FIELD(mpi_call, least_mean_ns, INTEGER, FIELD_UNLISTED),
    FIELD(mpi_call, wait_ns, INTEGER),
    {""},
};

const struct field allocation_part_fields[] = {
    FIELD(allocation_part, use, TEXT, FIELD_REQUIRED),
    FIELD(allocation_part, ns, INTEGER),
    {""},
};

static int64_t least_known(int64_t a, int64_t b)
{
    return known(a) && known(b) ? min64(a, b) : known_or(a, b);
}

void mpi_call_add(struct mpi_call *sum, const struct mpi_call *other)
{
    sum->calls = add_known(sum->calls, other->calls);
    sum->bytes = add_known(sum->bytes, other->bytes);
    sum->wall_ns = add_known(sum->wall_ns, other->wall_ns);
    sum->wait_ns = add_known(sum->wait_ns, other->wait_ns);
    sum->min_ns = least_known(sum->min_ns, other->min_ns);
    sum->least_mean_ns = least_known(sum->least_mean_ns, other->least_mean_ns);
    sum->max_ns = max64(sum->max_ns, other->max_ns);
}
