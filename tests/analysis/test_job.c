#include "analysis/job/job.h"
#include "model/ops/bottlenecks.h"
#include "model/ops/fold.h"
#include "model/ops/mpi_waits.h"

#include "support/unit.h"

#define MS NS_PER_MS

/* Of 100 calls of MPI_Allreduce, in a run of one second that otherwise solves. */
struct timing {
    int64_t total_ms;
    int64_t quickest_ms;
};

static void add_time(struct profile *profile, const char *cause, const char *object, int64_t ns)
{
    struct wall_sample *sample = PROFILE_ADD(profile, wall_samples);
    struct bottleneck *line = PROFILE_ADD(profile, bottlenecks);
    sample->process = sample->thread = line->process = line->thread = line->run = 0;
    sample->state = line->state = profile_text(profile, "run");
    sample->cause = line->cause = profile_text(profile, cause);
    sample->object = line->object = profile_text(profile, object);
    sample->wall_ns = line->ns = ns;
    line->rank = profile->runs.items->rank;
}

static void add_rank(struct merger *merger, int64_t rank, struct timing timing)
{
    struct profile own = {0};
    struct run *run = profile_add_run(&own, "model", 0);
    struct process *process = PROFILE_ADD(&own, processes);
    struct thread *thread = PROFILE_ADD(&own, threads);
    run->rank = process->rank = rank;
    run->elapsed_ns = NS_PER_S;
    process->pid = thread->tid = 100 + rank;
    process->name = thread->name = profile_text(&own, "model");
    process->run = thread->process = 0;

    struct mpi_call *call = PROFILE_ADD(&own, mpi_calls);
    call->process = call->thread = 0;
    call->function = profile_text(&own, "MPI_Allreduce");
    call->calls = 100;
    call->wall_ns = timing.total_ms * MS;
    call->min_ns = timing.quickest_ms * MS;
    call->least_mean_ns = call->wall_ns / call->calls;
    add_time(&own, "mpi", "MPI_Allreduce", call->wall_ns);
    add_time(&own, NULL, NULL, NS_PER_S - call->wall_ns);
    merger_add(merger, &own);
    profile_free(&own);
}

/* It comes out the same whether ranks are summed or kept apart, and when it is done twice. */
static void check_job(struct timing first, struct timing second, int64_t wait_ms, int64_t work_ms)
{
    for (size_t budget_bytes = 0; budget_bytes < 2; budget_bytes++) {
        struct profile job = {0};
        struct merger merger = {&job, budget_bytes};
        add_rank(&merger, 0, first);
        add_rank(&merger, 1, second);
        merger_finish(&merger);
        assert_int_equal(job.mpi_calls.count, budget_bytes ? 1 : 2);

        for (int round = 0; round < 2; round++) {
            profile_combine_bottlenecks(&job);
            profile_find_allocation(&job);
            assert_int_equal(job.allocation.items[ALLOCATION_IMBALANCE].ns, wait_ms * MS);
            assert_int_equal(job.allocation.items[ALLOCATION_MPI].ns,
                             (first.total_ms + second.total_ms - wait_ms) * MS);
            assert_null(job.bottlenecks.items->cause);
            assert_in_range(job.bottlenecks.items->ns, work_ms * MS - 2, work_ms * MS + 2);
        }
        profile_free(&job);
    }
}

static void one_rank_is_always_late(void **state)
{
    (void)state;
    check_job((struct timing){700, 6}, (struct timing){100, 1}, 600, 900);
}

static void the_late_rank_changes_from_step_to_step(void **state)
{
    (void)state;
    check_job((struct timing){450, 1}, (struct timing){450, 1}, 500, 800);
}

static void a_slow_transfer_is_no_waiting(void **state)
{
    (void)state;
    check_job((struct timing){400, 3}, (struct timing){400, 3}, 0, 600);
}

static void one_rank_alone_cannot_tell(void **state)
{
    (void)state;
    struct profile job = {0};
    struct merger merger = {&job};
    add_rank(&merger, 0, (struct timing){700, 1});
    merger_finish(&merger);
    profile_find_mpi_waits(&job);
    profile_find_allocation(&job);
    assert_false(known(job.mpi_calls.items->wait_ns));
    assert_false(known(job.allocation.items[ALLOCATION_IMBALANCE].ns));
    assert_int_equal(job.allocation.items[ALLOCATION_MPI].ns, 700 * MS);
    profile_free(&job);
}

RUN_TESTS(cmocka_unit_test(one_rank_is_always_late),
          cmocka_unit_test(the_late_rank_changes_from_step_to_step),
          cmocka_unit_test(a_slow_transfer_is_no_waiting),
          cmocka_unit_test(one_rank_alone_cannot_tell))
