/* What a JVM knows of its threads. It is read from outside, once a walk has met the JVM's code. */
#pragma once

#include "stacks/stacks.h"

enum {
    JAVA_NAME_BYTES = 512
};

/* What the innermost Java method of a blocked thread does. */
enum java_call {
    JAVA_CALL_NONE,    /* The stack has no Java method. */
    JAVA_CALL_SERVICE, /* Nor will it: the JVM has started the thread for itself. */
    JAVA_CALL_OTHER,
    JAVA_CALL_PARK,
    JAVA_CALL_SLEEP,
    JAVA_CALL_WAIT,
};

enum java_wait_kind {
    JAVA_WAIT_UNKNOWN,
    JAVA_WAIT_MONITOR,
    JAVA_WAIT_LOCK, /* One of java.util.concurrent's. */
    JAVA_WAIT_CONDITION,
    JAVA_WAIT_JOIN,
    JAVA_WAIT_SLEEP,
    JAVA_WAIT_GC,
};

struct java_wait {
    enum java_wait_kind kind;
    int64_t peer;                 /* The owner, or the thread that is joined; or UNKNOWN. */
    char object[JAVA_NAME_BYTES]; /* The class of what it waits for. It may be empty. */
};

struct jvm;

/* NULL if the process has none that can be read. Valid until the next walk. */
struct jvm *stacks_jvm(struct stacks *stacks, int64_t pid);

enum java_call java_call_of(const struct walk *walk);

/* Tids here are the ones that the process knows. */
void java_describe_wait(struct jvm *jvm, int64_t own_tid, enum java_call call,
                        struct java_wait *wait);
/* A thread other than the given one that keeps the JVM alive, as it is no daemon. Or UNKNOWN. */
int64_t java_lasting_thread(struct jvm *jvm, int64_t own_tid);
bool java_thread_name(struct jvm *jvm, int64_t own_tid, char name[JAVA_NAME_BYTES]);
