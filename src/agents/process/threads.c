/* Opens each thread's account at its birth, so that even the briefest is counted. */
#include "agents/interpose.h"
#include "runtime/private.h"
#include "runtime/stacks/sampling.h"

#include <pthread.h>
#include <threads.h>

DEFINE_NEXT(pthread_create)
DEFINE_NEXT(thrd_create)

static size_t stack_bytes(const pthread_attr_t *attributes)
{
    size_t size = 0;
    pthread_attr_t defaults;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(attributes ? attributes : &defaults, &size);
    pthread_attr_destroy(&defaults);
    return size;
}

/* Ends in a tail call, so the program's stacks show no frame of ours. */
static void *begin_posix_thread(void *launch)
{
    void *(*routine)(void *) = ((struct thread_launch *)launch)->routine;
    void *argument = ((struct thread_launch *)launch)->argument;
    sjp_thread_begin(launch);
    return routine(argument);
}

static int begin_c11_thread(void *launch)
{
    thrd_start_t routine = ((struct thread_launch *)launch)->routine;
    void *argument = ((struct thread_launch *)launch)->argument;
    sjp_thread_begin(launch);
    return routine(argument);
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*routine)(void *), void *argument)
{
    struct thread_launch *launch =
        sjp_thread_launch((void *)routine, argument, stack_bytes(attributes));
    if (!launch)
        return next_pthread_create()(thread, attributes, routine, argument);
    int result = next_pthread_create()(thread, attributes, begin_posix_thread, launch);
    sjp_sampling_thread_created();
    if (result != 0)
        sjp_thread_launch_failed(launch);
    return result;
}

EXPORTED int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
    struct thread_launch *launch = sjp_thread_launch((void *)routine, argument, stack_bytes(NULL));
    if (!launch)
        return next_thrd_create()(thread, routine, argument);
    int result = next_thrd_create()(thread, begin_c11_thread, launch);
    sjp_sampling_thread_created();
    if (result != thrd_success)
        sjp_thread_launch_failed(launch);
    return result;
}
