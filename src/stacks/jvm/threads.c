/* The JVM's threads: their names, what they wait for, and who has it. */
#include "stacks/jvm/jvm.h"

#include "base/hash.h"
#include "base/text.h"
#include "model/records/stack.h"

#include <fnmatch.h>
#include <string.h>

enum {
    THREAD_LIMIT = 1 << 17,
    ANONYMOUS_OWNER = 1, /* The owner has the object on its stack of locks. */
    LOCK_STACK_LIMIT = 8,
};

static const struct {
    const char *pattern;
    enum java_call call;
} calls[] = {
    {"jdk.internal.misc.Unsafe.park", JAVA_CALL_PARK},
    {"java.lang.Thread.sleep*", JAVA_CALL_SLEEP},
    {"java.lang.Object.wait*", JAVA_CALL_WAIT},
    {"java.lang.ref.Reference.waitFor*", JAVA_CALL_WAIT},
};

/* By the class of what a thread has parked for. */
static const struct {
    const char *pattern;
    enum java_wait_kind kind;
    const char *name;
} blockers[] = {
    {"java.*.ReentrantLock$*", JAVA_WAIT_LOCK, "ReentrantLock"},
    {"java.*.ReentrantReadWriteLock$*", JAVA_WAIT_LOCK, "ReentrantReadWriteLock"},
    {"java.*.StampedLock", JAVA_WAIT_LOCK, "StampedLock"},
    {"java.*$ConditionObject", JAVA_WAIT_CONDITION, "Condition"},
};

/* Reads the list. Unless `at_any_cost`, one that looks unchanged is taken to be so. */
static void read_threads(struct jvm *jvm, bool at_any_cost)
{
    uint64_t list = jvm_static(jvm, JVM_THREADS, 8);
    uint64_t count = min64((int64_t)jvm_field(jvm, list, JVM_THREADS_LENGTH, 4), THREAD_LIMIT);
    uint64_t first = jvm_static(jvm, JVM_FIRST_THREAD, 8);
    uint64_t *addresses = calloc(count + 1, sizeof(*addresses));
    if (!addresses)
        return;
    addresses[count] = first;
    process_read(jvm->pid, jvm_pointer(jvm, list, JVM_THREADS_DATA), addresses, 8 * count);

    uint64_t hash = hash_bytes(addresses, 8 * (count + 1));
    if (at_any_cost || hash != jvm->threads_hash) {
        jvm->threads_hash = hash;
        jvm->threads.count = 0;
        map_free(&jvm->thread_of_tid);
        for (uint64_t i = 0; i < count; i++)
            ARRAY_APPEND(&jvm->threads, {addresses[i]});
        for (int i = 0; !count && first && i < THREAD_LIMIT; i++) {
            ARRAY_APPEND(&jvm->threads, {first});
            first = jvm_pointer(jvm, first, JVM_THREAD_NEXT);
        }
    }
    free(addresses);
}

static int64_t tid_of(const struct jvm *jvm, uint64_t address)
{
    int64_t tid =
        (int32_t)jvm_field(jvm, jvm_pointer(jvm, address, JVM_THREAD_NATIVE), JVM_NATIVE_TID, 4);
    return tid > 0 ? tid : UNKNOWN;
}

static struct extent stack_of(const struct jvm *jvm, uint64_t address)
{
    uint64_t top = jvm_pointer(jvm, address, JVM_THREAD_STACK_TOP);
    return (struct extent){top - jvm_pointer(jvm, address, JVM_THREAD_STACK_BYTES), top};
}

static void refresh_threads(struct jvm *jvm, bool at_any_cost)
{
    read_threads(jvm, at_any_cost);
    FOR_EACH(thread, &jvm->threads) {
        if (thread->stack.end)
            continue;
        thread->stack = stack_of(jvm, thread->address);
        thread->own_tid = tid_of(jvm, thread->address);
        map_put(&jvm->thread_of_tid, thread->own_tid, 0, thread - jvm->threads.items);
    }
}

/* A new thread may be where an ended one was, so what is remembered is checked. */
const struct java_thread *jvm_thread_at(struct jvm *jvm, uint64_t sp, bool is_java)
{
    for (int attempt = 0; attempt <= is_java; attempt++) {
        if (attempt)
            refresh_threads(jvm, true);
        FOR_EACH(thread, &jvm->threads) {
            if (extent_has(&thread->stack, sp) && tid_of(jvm, thread->address) == thread->own_tid)
                return thread;
        }
    }
    return NULL;
}

static uint64_t thread_numbered(struct jvm *jvm, int64_t own_tid, bool is_java)
{
    for (int attempt = 0; attempt <= 1; attempt++) {
        if (attempt)
            refresh_threads(jvm, is_java);
        int64_t index = map_get(&jvm->thread_of_tid, own_tid, 0);
        if (known(index) && tid_of(jvm, jvm->threads.items[index].address) == own_tid)
            return jvm->threads.items[index].address;
    }
    return 0;
}

static bool is_collecting(const struct jvm *jvm)
{
    return jvm_field(jvm, jvm_static(jvm, JVM_COLLECTOR, 8), JVM_COLLECTING, 1);
}

bool java_thread_name(struct jvm *jvm, int64_t own_tid, char name[JAVA_NAME_BYTES])
{
    uint64_t thread = thread_numbered(jvm, own_tid, false);
    if (!thread)
        return false;
    bool may_move = is_collecting(jvm);
    uint64_t object = jvm_handled_object(jvm, thread, JVM_THREAD_OBJECT);
    if (!jvm_string(jvm, jvm_object_member(jvm, object, "name"), name))
        return false;

    /* A moving heap gives no such word by chance, and the kernel has no name for that thread. */
    return strcmp(name, "main") == 0 || !(may_move || is_collecting(jvm));
}

int64_t java_lasting_thread(struct jvm *jvm, int64_t own_tid)
{
    refresh_threads(jvm, false);
    FOR_EACH(thread, &jvm->threads) {
        uint64_t object = jvm_handled_object(jvm, thread->address, JVM_THREAD_OBJECT);
        /* Since there are virtual threads, this field is in an object of its own. */
        uint64_t holder = jvm_object_member(jvm, object, "holder");
        uint64_t fields = holder ? holder : object;
        uint64_t offset = jvm_field_offset(jvm, jvm_class_of(jvm, fields), "daemon");
        if (offset && !jvm_read(jvm, fields + offset, 1) && thread->own_tid != own_tid)
            return tid_of(jvm, thread->address);
    }
    return UNKNOWN;
}

enum java_call java_call_of(const struct walk *walk)
{
    for (size_t i = 0; i < walk->count; i++) {
        const struct frame *frame = walk->frames[i].text;
        if (!frame || !same_text(frame->kind, FRAME_JAVA))
            continue;
        for (size_t j = 0; j < COUNT_OF(calls); j++) {
            if (fnmatch(calls[j].pattern, frame->function, FNM_NOESCAPE) == 0)
                return calls[j].call;
        }
        return JAVA_CALL_OTHER;
    }

    for (size_t i = walk->count; walk->whole && i-- > 0;) {
        const struct module *module = walk->frames[i].module;
        if (module && !module_is_system(module))
            return strcmp(basename(module->path), JVM_LIBRARY) == 0 ? JAVA_CALL_SERVICE
                                                                    : JAVA_CALL_NONE;
    }
    return JAVA_CALL_NONE;
}

static bool holds_lightly(const struct jvm *jvm, uint64_t thread, uint64_t object)
{
    const int64_t *at = jvm->layout.facts;
    uint64_t locks = thread + at[JVM_THREAD_LOCKS];
    uint64_t end = thread + jvm_field(jvm, locks, JVM_LOCKS_TOP, 4);
    uint64_t entry = locks + at[JVM_LOCKS_FIRST];
    for (int i = 0; entry < end && i < LOCK_STACK_LIMIT; i++, entry += 8) {
        if (jvm_read(jvm, entry, 8) == object)
            return true;
    }
    return false;
}

static bool owns(const struct jvm *jvm, const struct java_thread *thread, uint64_t owner,
                 uint64_t object)
{
    if (owner == ANONYMOUS_OWNER)
        return holds_lightly(jvm, thread->address, object);
    if (jvm->layout.version >= SINCE_OWNER_IDS)
        return jvm_pointer(jvm, thread->address, JVM_THREAD_OWNER_ID) == owner;
    /* One that took it before it was contended is known by the lock in its frame. */
    return owner == thread->address || extent_has(&thread->stack, owner);
}

static int64_t find_owner(struct jvm *jvm, uint64_t monitor, uint64_t object)
{
    uint64_t owner = jvm_pointer(jvm, monitor, JVM_MONITOR_OWNER);
    if (!owner)
        return UNKNOWN;
    /* With thousands of waiters, each must not search thousands of threads. */
    if (jvm->last_owner < jvm->threads.count &&
        owns(jvm, &jvm->threads.items[jvm->last_owner], owner, object))
        return tid_of(jvm, jvm->threads.items[jvm->last_owner].address);

    refresh_threads(jvm, false);
    FOR_EACH(thread, &jvm->threads) {
        if (owns(jvm, thread, owner, object)) {
            jvm->last_owner = thread - jvm->threads.items;
            return tid_of(jvm, thread->address);
        }
    }
    return UNKNOWN;
}

/* That of a static synchronized method is written as in Java: "Cache.class". */
static void name_object(const struct jvm *jvm, uint64_t object, char name[JAVA_NAME_BYTES])
{
    if (!jvm_class_name(jvm, jvm_class_of(jvm, object), name) ||
        strcmp(name, "java.lang.Class") != 0)
        return;
    uint64_t class = jvm_read(jvm, object + jvm_static(jvm, JVM_MIRROR_CLASS, 4), 8);
    if (jvm_class_name(jvm, class, name))
        strncat(name, ".class", JAVA_NAME_BYTES - 1 - strlen(name));
}

/* UNKNOWN unless the object is a living thread. */
static int64_t tid_of_object(struct jvm *jvm, uint64_t object)
{
    return tid_of(jvm, jvm_member(jvm, object, "eetop", 8));
}

static void describe_park(struct jvm *jvm, uint64_t thread, struct java_wait *wait)
{
    uint64_t self = jvm_handled_object(jvm, thread, JVM_THREAD_OBJECT);
    uint64_t blocker = jvm_object_member(jvm, self, "parkBlocker");
    wait->kind = JAVA_WAIT_CONDITION;
    name_object(jvm, blocker, wait->object);
    for (size_t i = 0; i < COUNT_OF(blockers); i++) {
        if (fnmatch(blockers[i].pattern, wait->object, FNM_NOESCAPE) == 0) {
            wait->kind = blockers[i].kind;
            *(char *)mempcpy(wait->object, blockers[i].name, strlen(blockers[i].name)) = '\0';
        }
    }
    if (wait->kind == JAVA_WAIT_LOCK)
        wait->peer = tid_of_object(jvm, jvm_object_member(jvm, blocker, "exclusiveOwnerThread"));

    /* Of java.util.concurrent.CountDownLatch$Sync, people know the middle. */
    const char *package = "java.util.concurrent.";
    if (starts_with(wait->object, package)) {
        const char *name = strrchr(wait->object, '.') + 1;
        size_t length = strcspn(name, "$");
        memmove(wait->object, name, length);
        wait->object[length] = '\0';
    }
}

void java_describe_wait(struct jvm *jvm, int64_t own_tid, enum java_call call,
                        struct java_wait *wait)
{
    *wait = (struct java_wait){.peer = UNKNOWN};
    if (call == JAVA_CALL_SLEEP) {
        wait->kind = JAVA_WAIT_SLEEP;
        return;
    }
    uint64_t thread = thread_numbered(jvm, own_tid, true);
    if (call == JAVA_CALL_PARK) {
        describe_park(jvm, thread, wait);
        return;
    }

    uint64_t monitor =
        jvm_pointer(jvm, thread, call == JAVA_CALL_WAIT ? JVM_THREAD_WAITING : JVM_THREAD_ENTERING);
    if (!monitor) {
        /* It would be running, were it not for the pause. */
        wait->kind = call == JAVA_CALL_OTHER && is_collecting(jvm) ? JAVA_WAIT_GC : wait->kind;
        return;
    }

    uint64_t object = jvm_handled_object(jvm, monitor, JVM_MONITOR_OBJECT);
    name_object(jvm, object, wait->object);
    if (call == JAVA_CALL_WAIT) {
        wait->peer = tid_of_object(jvm, object);
        wait->kind = known(wait->peer) ? JAVA_WAIT_JOIN : JAVA_WAIT_CONDITION;
    } else {
        wait->peer = find_owner(jvm, monitor, object);
        wait->kind = JAVA_WAIT_MONITOR;
    }
}
