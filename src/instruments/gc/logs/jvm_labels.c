/* What the JVM's names for pauses and causes mean. A log repeats a few, so they are remembered. */
#include "instruments/gc/logs/formats.h"
#include "instruments/gc/logs/jvm_line.h"

enum {
    REMEMBERED = 32,
    TITLE_BYTES = 128
};

struct jvm_labels {
    size_t count;
    struct {
        size_t length;
        char title[TITLE_BYTES];
        struct jvm_label label;
    } items[REMEMBERED];
};

static const struct cause_rule causes[] = {
    {"System", CAUSE_USER},          {"Clear Soft", CAUSE_LAST},
    {"Last ditch", CAUSE_LAST},      {"Metadata", CAUSE_META},
    {"CodeCache", CAUSE_META},       {"Humongous", CAUSE_HUGE},
    {"Periodic", CAUSE_TIME},        {"Timer", CAUSE_TIME},
    {"Time since", CAUSE_TIME},      {"Diagnostic Command", CAUSE_TOOL},
    {"Heap Inspection", CAUSE_TOOL}, {"Heap Dump", CAUSE_TOOL},
    {"Jvmti", CAUSE_TOOL},           {"WhiteBox", CAUSE_TOOL},
    {"Allocation", CAUSE_AUTO},      {"G1 ", CAUSE_AUTO},
    {"Ergonomics", CAUSE_AUTO},      {"GCLocker", CAUSE_AUTO},
    {"Warmup", CAUSE_AUTO},          {"Proactive", CAUSE_AUTO},
    {"High Usage", CAUSE_AUTO},      {"", CAUSE_MISC},
};

static const struct meaning {
    const char *start;
    enum jvm_family family;
    bool copying;
    bool full;
} meanings[] = {
    {"Young", JVM_ALONE, true},
    {"Mixed", JVM_ALONE, true},
    {"Initial Mark (", JVM_ALONE, true},
    {"Full", JVM_ALONE, false, true},
    {"Degenerated GC (Young", JVM_ALONE, true},
    {"Degenerated", JVM_ALONE, true, true},
    {"Initial Mark", JVM_MARKING},
    {"Remark", JVM_MARKING},
    {"Cleanup", JVM_MARKING},
    {"Mark Start", JVM_Z},
    {"Mark End", JVM_Z},
    {"Relocate Start", JVM_Z},
    {"Garbage Collection", JVM_Z, true, true},
    {"Major Collection", JVM_Z, true, true},
    {"Minor Collection", JVM_Z, true},
    {"Init ", JVM_SHENANDOAH},
    {"Final ", JVM_SHENANDOAH},
    {"", JVM_UNKNOWN},
};

/* Shenandoah's heuristics explain themselves in sentences, and all of them are about room. */
const char *jvm_cause_of_trigger(struct gc_log *log, const char *trigger)
{
    const char *cause = cause_of(log, causes, trigger);
    return strcmp(cause, CAUSE_MISC) == 0 ? profile_text(log->profile, CAUSE_AUTO) : cause;
}

/* The bracket that opens the cause. G1 and Shenandoah may put a kind of pause in one before it. */
static const char *find_cause(const char *title)
{
    static const char *const kinds[] = {"(Normal)", "(Concurrent Start)", "(Concurrent End)",
                                        "(Prepare Mixed)", "(Mixed)"};
    const char *bracket = strchr(title, '(');
    if (!bracket || begins_with(title, "Degenerated"))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (begins_with(bracket, kinds[i]))
            return strchr(bracket + 1, '(');
    }
    return bracket;
}

static struct jvm_label interpret(struct gc_log *log, const char *title)
{
    const struct meaning *meaning = meanings;
    while (!begins_with(title, meaning->start))
        meaning++;

    struct profile *profile = log->profile;
    const char *bracket = find_cause(title);
    size_t kind_length = bracket && bracket > title ? (size_t)(bracket - title - 1) : SIZE_MAX;
    struct jvm_label label = {
        .family = meaning->family,
        .kind = profile_text_cut(profile, title, kind_length),
        .algorithm =
            profile_text(profile, meaning->copying ? ALGORITHM_COPYING : ALGORITHM_NON_COPYING),
        .full = meaning->full,
        .starts_marking = strstr(title, "(Concurrent Start)") || begins_with(title, "Initial")};
    if (!bracket)
        return label;

    size_t length = 1;
    for (int depth = 1; bracket[length]; length++) {
        depth += (bracket[length] == '(') - (bracket[length] == ')');
        if (!depth)
            break;
    }
    label.runtime_cause = profile_text_cut(profile, bracket + 1, length - 1);
    label.cause = cause_of(log, causes, label.runtime_cause);
    return label;
}

const struct jvm_label *jvm_label_of(struct gc_log *log, const struct jvm_phrase *phrase)
{
    if (!log->jvm_labels)
        log->jvm_labels = pool_allocate(&log->pool, sizeof(*log->jvm_labels));
    struct jvm_labels *labels = log->jvm_labels;
    if (!labels) {
        log->profile->out_of_memory = true;
        return NULL;
    }

    size_t length = phrase->title_length < TITLE_BYTES ? phrase->title_length : TITLE_BYTES - 1;
    for (size_t i = 0; i < labels->count && i < REMEMBERED; i++) {
        if (labels->items[i].length == length &&
            memcmp(labels->items[i].title, phrase->title, length) == 0)
            return &labels->items[i].label;
    }

    __typeof__(*labels->items) *item = &labels->items[labels->count++ % REMEMBERED];
    item->length = length;
    memcpy(item->title, phrase->title, length);
    item->title[length] = '\0';
    item->label = interpret(log, item->title);
    return &item->label;
}
