/*
 * asks_inside COMMAND...: runs it in a session, and answers what it asks in the file "question":
 * "NAME PID TID FUTEX WAKER". Adds to "answers" the name, the thread's state and cause, whether it
 * is in a region, and whether the waker of that futex, or of the thread's last barrier, was that
 * one.
 */
#include "instruments/locks/user_locks.h"
#include "instruments/readers.h"
#include "instruments/wall/inside.h"
#include "session/session.h"

#include <string.h>
#include <unistd.h>

static struct inside *inside;
static struct map followed;
static struct thread_doing doing;

static int prepare(void *context, struct session *session, struct error *error)
{
    (void)context, (void)error;
    inside = inside_open(session, false);
    inside_prepare(inside);
    return 0;
}

static void ignore(void *context, const struct cpu_sample *sample)
{
    (void)context, (void)sample;
}

static void answer(const char *question)
{
    static const char *const states[] = {
        [STATE_LOCK] = "lock", [STATE_GC] = "gc", [STATE_SLEEP] = "sleep"};
    char *cursor = strchr(question, ' ');
    FILE *answers = fopen("answers", "a");
    fprintf(answers, "%.*s", (int)(cursor - question), question);
    int64_t pid = strtol(cursor, &cursor, 0);
    int64_t tid = strtol(cursor, &cursor, 0);
    uint64_t futex = strtoul(cursor, &cursor, 0);
    if (tid && inside_doing(inside, pid, tid, &doing))
        fprintf(answers, " %s%s%s", states[doing.state],
                doing.cause == CAUSE_BARRIER ? " barrier" : "", doing.region ? " region" : "");
    if (!tid) {
        int64_t waker = inside_waker(inside, pid, doing.cause ? doing.object : futex);
        fprintf(answers, " %s",
                waker == strtol(cursor, NULL, 0) ? "right"
                : known(waker)                   ? "wrong"
                                                 : "unknown");
    }
    fputc('\n', answers);
    fclose(answers);
}

/* It answers once it has had time to find every segment. */
static int64_t poll_inside(void *context, struct session *session)
{
    static int64_t asked_ns;
    (void)context;
    session_poll_processes(session);
    FOR_EACH(process, &session->watcher.processes) {
        int64_t *seen = map_at(&followed, process->record->pid, 0);
        if (!known(*seen))
            inside_follow(inside, *seen = process->record->pid);
    }

    int64_t now_ns = clock_now_ns();
    inside_drain(inside, ignore, NULL);
    char question[256];
    FILE *file = fopen("question", "r");
    asked_ns = !file ? 0 : asked_ns ? asked_ns : now_ns;
    if (file && now_ns - asked_ns > 60 * NS_PER_MS && fgets(question, sizeof(question), file)) {
        answer(question);
        unlink("question");
        asked_ns = 0;
    }
    if (file)
        fclose(file);
    return now_ns + 5 * NS_PER_MS;
}

static void stop(void *context, struct session *session)
{
    (void)context, (void)session;
    inside_close(inside);
}

int main(int argc, char **argv)
{
    (void)argc;
    struct user_lock_options locks = {0};
    const struct instrument instruments[] = {
        user_locks_instrument(&locks),
        {.prepare = prepare, .poll = poll_inside, .stop = stop},
    };
    struct output output = {0};
    struct session session = {.readers = &instrument_readers,
                              .output = &output,
                              .usual_stream = stderr,
                              .instruments = instruments,
                              .instrument_count = COUNT_OF(instruments),
                              .launch.argv = argv + 1};
    return session_measure(&session);
}
