#include "instruments/gc/pacing.h"

#include "base/clock.h"
#include "linux/task.h"

#include <fcntl.h>
#include <unistd.h>

#define SHORTEST_REST_NS (10 * NS_PER_MS)
#define CHECK_NS (50 * NS_PER_MS)
/* The end of a process that nobody reports is known no better than this. */
#define LONGEST_REST_NS (500 * NS_PER_MS)

/* Kept open, as finding the file costs more than reading it. */
static int open_last_pid(void *context, struct session *session, struct error *error)
{
    (void)session;
    (void)error;
    ((struct gc_pacing *)context)->file =
        open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC);
    return 0;
}

static void close_last_pid(void *context, struct session *session)
{
    (void)session;
    close(((struct gc_pacing *)context)->file);
}

static int64_t put_off(void *context, struct session *session)
{
    struct gc_pacing *pacing = context;
    int64_t now_ns = clock_now_ns();
    if (now_ns < session->next_poll_ns)
        return NEVER;
    int64_t epoch_ns = session_epoch_ns(session);
    int64_t rest_ns = clamp64(now_ns - epoch_ns, SHORTEST_REST_NS, CHECK_NS);
    int64_t rested_ns = now_ns - max64(pacing->polled_ns, epoch_ns);
    int64_t last_pid = task_last_pid(pacing->file);
    bool births = !known(last_pid) || last_pid != pacing->last_pid;
    if (rested_ns < (births ? rest_ns / 2 : LONGEST_REST_NS))
        session->next_poll_ns = now_ns + rest_ns;
    else
        *pacing = (struct gc_pacing){pacing->file, last_pid, now_ns};
    return NEVER;
}

struct instrument gc_pacing_instrument(struct gc_pacing *pacing)
{
    return (struct instrument){
        .context = pacing, .attach = open_last_pid, .poll = put_off, .stop = close_last_pid};
}
