/*
 * JVMs write their own GC logs into the session's folder. `sojourn` asks for them by creating the
 * index, and each JVM appends one entry to it as it starts.
 */
#pragma once

#include "base/macros.h"

#define JVM_INDEX_NAME "jvms"

/* A log's name is the stem, with the entry's stamp in it, and then the pid. */
#define JVM_LOG_PREFIX "jvm-log-"
#define JVM_LOG_STEM JVM_LOG_PREFIX "%lld-"

/* A log's permissions carry messages, since changing them takes no room. */
#define JVM_LOG_MODE 0600
#define JVM_LOG_MODE_INCOMPLETE 0700 /* From the JVM: lines were dropped. */
#define JVM_LOG_MODE_ENDED 0400      /* From `sojourn`: nobody will read any more. */

/* ZGC has its pauses under phases and its size under heap; metaspace ends Shenandoah's cycles. */
#define JVM_LOG_TAGS "gc,gc+phases,gc+heap,gc+cpu,gc+metaspace"
#define JVM_LOG_DECORATORS "timenanos,tags"
#define JVM_LOG_OPTIONS "filecount=0"

struct jvm_entry {
    int64_t pid;
    int64_t stamp; /* When it started, on the monotonic clock. */
    int64_t logs;  /* 0 for a JVM that has no unified log. */
};
