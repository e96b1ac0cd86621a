/* To the kernel, all of Java's waits are for condition variables. The JVM knows better. */
#include "instruments/wall/sampler.h"

#include "stacks/jvm/java.h"

#include <string.h>

/* The launcher's name for the main thread, from when `main` returns until the others have too. */
#define DESTROYER "DestroyJavaVM"
/* A thread's name is read at doubling ages up to this, if it has run. */
#define NAMING_GAP_NS NS_PER_S

enum {
    TRIES_PER_DOUBLING = 8 /* Until it succeeds, which it seldom does during a collection. */
};

void note_java_call(struct wall_sampler *sampler, uint32_t stack, const struct walk *walk)
{
    enum java_call call = java_call_of(walk);
    int64_t *place = call ? map_at(&sampler->java_calls, stack, 0) : NULL;
    if (place)
        *place = call;
}

static struct java_wait ask_jvm(struct wall_sampler *sampler, const struct polled_thread *thread,
                                const struct wait *wait)
{
    struct java_wait found = {.peer = UNKNOWN};
    int64_t call = map_get(&sampler->java_calls, wait->doing.stack, 0);
    struct jvm *jvm =
        known(call) ? stacks_jvm(session_stacks(sampler->session), thread->pid) : NULL;
    if (jvm)
        java_describe_wait(jvm, thread->own_tid, call, &found);
    return found;
}

static const struct polled_thread *peer_of(const struct wall_sampler *sampler,
                                           const struct polled_thread *thread,
                                           const struct java_wait *found)
{
    const struct polled_thread *peer =
        known(found->peer) ? threads_find_own(sampler, thread->pid, found->peer) : NULL;
    return peer == thread ? NULL : peer;
}

/* Whichever is found last is the one that it had to wait for. */
static bool find_lasting_thread(struct wall_sampler *sampler, struct polled_thread *thread)
{
    struct jvm *jvm = stacks_jvm(session_stacks(sampler->session), thread->pid);
    struct java_wait found = {.peer = jvm ? java_lasting_thread(jvm, thread->own_tid) : UNKNOWN};
    const struct polled_thread *peer = peer_of(sampler, thread, &found);
    thread->last_waker = peer ? peer->actor : thread->last_waker;
    return peer;
}

static void describe_last_wait(struct wall_sampler *sampler, struct polled_thread *thread,
                               struct wait *wait)
{
    char name[JAVA_NAME_BYTES];
    struct jvm *jvm = stacks_jvm(session_stacks(sampler->session), thread->pid);
    if (!jvm || !java_thread_name(jvm, thread->own_tid, name) || strcmp(name, DESTROYER) != 0)
        return;
    bool is_review = thread->waiting && thread->wait.doing.stack == wait->doing.stack;
    if (!find_lasting_thread(sampler, thread) &&
        !(is_review && thread->wait.hindsight == HINDSIGHT_LAST))
        return;
    wait->doing.cause = CAUSE_JOIN;
    wait->hindsight = HINDSIGHT_LAST;
    name_after(wait, NULL);
}

void continue_java_wait(struct wall_sampler *sampler, struct polled_thread *thread)
{
    struct wait *wait = &thread->wait;
    if (wait->hindsight == HINDSIGHT_LAST && !sampler->threads.items[thread->last_waker]->live)
        find_lasting_thread(sampler, thread);
    if (!wait->has_java_owner)
        return;

    struct java_wait found = ask_jvm(sampler, thread, wait);
    const struct polled_thread *owner = peer_of(sampler, thread, &found);
    if (owner)
        lead_to(wait, owner, LINK_HOLDER, false);
}

void describe_java_wait(struct wall_sampler *sampler, struct polled_thread *thread,
                        struct wait *wait)
{
    if (wait->doing.state != STATE_SLEEP || !sampler->java_calls.count)
        return;
    int64_t call = map_get(&sampler->java_calls, wait->doing.stack, 0);
    if (!known(call) && wait->doing.cause == CAUSE_CONDITION)
        describe_last_wait(sampler, thread, wait);
    /* Its compilers and collectors are woken by the program, but they are not waiting behind it. */
    if (call == JAVA_CALL_SERVICE) {
        wait->hindsight = HINDSIGHT_NONE;
        return;
    }

    struct java_wait found = ask_jvm(sampler, thread, wait);
    if (found.kind == JAVA_WAIT_UNKNOWN)
        return;

    const struct polled_thread *peer = peer_of(sampler, thread, &found);
    name_after(wait, NULL);
    if (*found.object)
        tallies_name(&sampler->tallies, &wait->doing, found.object);
    if (found.kind != JAVA_WAIT_CONDITION)
        wait->hindsight = HINDSIGHT_NONE;

    switch (found.kind) {
    case JAVA_WAIT_MONITOR:
    case JAVA_WAIT_LOCK:
        wait->doing.state = STATE_LOCK;
        wait->doing.cause = found.kind == JAVA_WAIT_MONITOR ? CAUSE_MONITOR : CAUSE_NONE;
        wait->doing.flags = DOING_BOOKED_AS_SLEEP;
        wait->has_java_owner = true;
        lead_to(wait, peer, LINK_HOLDER, false);
        break;
    case JAVA_WAIT_GC:
        wait->doing.state = STATE_GC;
        wait->doing.cause = CAUSE_NONE;
        wait->doing.flags = DOING_BOOKED_AS_SLEEP;
        break;
    case JAVA_WAIT_JOIN:
        wait->doing.cause = CAUSE_JOIN;
        name_after(wait, peer);
        lead_to(wait, peer, LINK_RELEASER, false);
        break;
    default:
        wait->doing.cause = found.kind == JAVA_WAIT_SLEEP ? CAUSE_TIMER : CAUSE_CONDITION;
    }
}

/* The kernel has only the first 15 bytes, and none of the main thread's. */
void name_java_thread(struct wall_sampler *sampler, struct polled_thread *thread)
{
    if (!sampler->java_calls.count || sampler->now_ns < thread->naming_ns ||
        thread->named_ns >= thread->ran_ns)
        return;
    struct jvm *jvm = stacks_jvm(session_stacks(sampler->session), thread->pid);
    if (!jvm)
        return;

    char name[JAVA_NAME_BYTES];
    bool named = java_thread_name(jvm, thread->own_tid, name);
    int64_t gap_ns = (sampler->now_ns - thread->born_ns) / (named ? 1 : TRIES_PER_DOUBLING);
    thread->naming_ns = sampler->now_ns + min64(gap_ns, NAMING_GAP_NS);
    if (!named)
        return;
    thread->named_ns = sampler->now_ns;
    struct doing text = {0};
    tallies_name(&sampler->tallies, &text, strcmp(name, DESTROYER) == 0 ? "main" : name);
    if (text.object_kind == OBJECT_TEXT)
        sampler->tallies.actors.items[thread->actor]->name = text.object;
}
