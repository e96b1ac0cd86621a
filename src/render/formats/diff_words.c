/* A comparison's conclusions as sentences, for every format. */
#include "render/formats/diff.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

/* A number of calls that moved by less is not worth a word. */
#define CALLS_SHARE 0.05

static const char *const state_words[STATE_COUNT] = {
    [STATE_RUN] = "CPU time",          [STATE_LOCK] = "lock wait",
    [STATE_GC] = "garbage collection", [STATE_READY] = "waiting for a CPU",
    [STATE_SLEEP] = "time asleep",
};

struct phrase change_size(const struct change *change)
{
    const char *sign = change->rise_ns < 0 ? "-" : "+";
    double percent = fabs(change->percent);
    if (isnan(percent) || change->subject == SUBJECT_BOTTLENECK ||
        (change->subject == SUBJECT_LOCK && percent >= HUGE_PERCENT))
        return phrase_of("%s%s", sign, format_duration(llabs(change->rise_ns)).text);
    return phrase_of("%s%s%%", sign, format_decimal(percent, percent < 9.95).text);
}

static void say_activity(struct sentence *line, const struct change *change)
{
    const char *object = change->object ? change->object->name : NULL;
    if (change->name) {
        say(line, "%.200s", change->name);
        if (object && change->cause != CAUSE_OTHER)
            say(line, " %s %.1000s", change->cause == CAUSE_DISK ? "of" : "on", object);
    } else if (object && (change->state == STATE_LOCK || change->state == STATE_SPIN)) {
        say(line, "%s for %.1000s", change->state == STATE_SPIN ? "spinning" : "waiting", object);
    } else {
        say_doing(line, change->state, change->cause);
        if (object)
            say(line, " (%.1000s)", object);
    }
    if (change->function)
        say(line, " in %.1000s", change->function);
}

static void say_calls(struct sentence *line, const struct change *change)
{
    const struct change *counted = change->counted;
    int64_t before = counted->typical[SIDE_OLD].count;
    int64_t after = counted->typical[SIDE_NEW].count;
    if (before != after)
        say(line, "%s to ", format_count(before).text);
    say(line, "%s", format_counted(after, counted->subject == SUBJECT_LOCK ? "wait" : "call").text);
    if (counted->subject == SUBJECT_REGION && counted->name != change->function)
        say(line, " of %s", counted->name);
    say(line, "%s", before == after ? " as before" : "");
}

void say_name(struct sentence *line, const struct change *change)
{
    if (change->subject == SUBJECT_BOTTLENECK)
        say_activity(line, change);
    else if (change->name)
        say(line, "%s", change->name);
    else if (change->function)
        say(line, "a lock in %s", change->function);
    else
        say(line, "%s", change->subject == SUBJECT_RUN ? "the whole run" : "a lock");
    say(line, "%s", change->in_kernel ? " (kernel)" : "");
}

/* Such a bottleneck would only repeat the reason. */
static bool is_bare_state(const struct change *change)
{
    return change->subject == SUBJECT_BOTTLENECK && change->state == STATE_READY && !change->cause;
}

static void say_reason(struct sentence *line, const struct reason *reason, bool rose)
{
    say(line, "%s%s", state_words[reason->state], reason->lock ? " on " : "");
    if (reason->lock)
        say_name(line, reason->lock);
    say(line, " %s by %s", rose ? "rose" : "fell", format_duration(reason->ns).text);

    const struct change *culprit = reason->culprit;
    if (!culprit || is_bare_state(culprit))
        return;

    say(line, ", mostly ");
    if (culprit->subject != SUBJECT_BOTTLENECK)
        say(line, "in %s%s", culprit->subject == SUBJECT_FUNCTION ? "the function " : "",
            culprit->name);
    else if (culprit->state == STATE_SLEEP || culprit->object || culprit->cause ||
             !culprit->function)
        say_activity(line, culprit);
    else
        say(line, "in the function %.1000s", culprit->function);
}

void say_why(struct sentence *line, const struct change *change)
{
    if (change->counted)
        say_calls(line, change);
    if (!change->explained)
        return;
    if (change->verdict == VERDICT_ADDED || change->verdict == VERDICT_REMOVED) {
        say(line, "it is %s", change->verdict == VERDICT_ADDED ? "new" : "gone");
        return;
    }

    const struct amount *before = &change->typical[SIDE_OLD];
    const struct amount *after = &change->typical[SIDE_NEW];
    if (change->subject == SUBJECT_LOCK)
        say(line, "from %s to %s", format_duration(before->ns).text,
            format_duration(after->ns).text);
    for (size_t i = 0; i < COUNT_OF(change->reasons) && change->reasons[i].ns; i++) {
        say(line, "%s", i ? "; " : "");
        say_reason(line, &change->reasons[i], change->rise_ns > 0);
    }
    if (fabs((double)after->count - (double)before->count) > CALLS_SHARE * (double)before->count)
        say(line, "%s%s went from %s to %s", line->length ? "; " : "",
            change->subject == SUBJECT_REGION ? "calls" : "waits", format_count(before->count).text,
            format_count(after->count).text);
}

/* The regions above a change, as many of the nearest as leave room for the rest. */
static void say_path(struct sentence *line, const struct change *changes, int64_t index,
                     size_t room)
{
    if (index <= WHOLE_RUN)
        return;
    size_t length = strlen(changes[index].name) + 1;
    if (length <= room)
        say_path(line, changes, changes[index].parent, room - length);
    say(line, "%s/", length <= room ? changes[index].name : "..");
}

void say_finding(struct sentence *line, const struct comparison *comparison, int64_t index)
{
    const struct change *change = &comparison->changes.items[index];
    struct sentence why = {0};
    say_why(&why, change);
    if (change->subject == SUBJECT_BOTTLENECK) {
        say(line, "%s: ", change_size(change).text);
        say_name(line, change);
        say(line, "%s%s", why.length ? ", " : "", why.text);
        return;
    }

    say(line, "%s", change->subject == SUBJECT_LOCK ? "waiting for " : "");
    say_path(line, comparison->changes.items, change->parent, SENTENCE_BYTES / 4);
    say_name(line, change);
    say(line, " %s%s%s", change_size(change).text, why.length ? ": " : "", why.text);
}

void diff_warn(const struct comparison *comparison, struct profile *notes)
{
    const struct amount *whole = comparison->changes.items[WHOLE_RUN].typical;
    const int64_t *ranks = comparison->ranks;
    FOR_EACH(caveat, &comparison->caveats) {
        switch (caveat->kind) {
        case CAVEAT_SIGNAL:
        case CAVEAT_STATUS:
            profile_warn(notes, "%s ended with %s %s, so it may not have done all its work.",
                         caveat->path, caveat->kind == CAVEAT_SIGNAL ? "signal" : "exit status",
                         format_integer(caveat->figure).text);
            break;
        case CAVEAT_DROP:
            profile_warn(notes, "%s dropped %s.", caveat->path, caveat->what);
            break;
        case CAVEAT_UNMEASURED:
            profile_warn(
                notes, "only %s measured the state '%s'; in the other it is part of run or sleep.",
                caveat->path, caveat->what);
            break;
        case CAVEAT_NO_PATH:
            profile_warn(notes, "some runs have no bottlenecks, so functions and causes are not "
                                "compared; record them again, without --no-sample.");
            break;
        case CAVEAT_HOSTS:
            profile_warn(notes, "the runs are from different hosts, %s and %s.",
                         comparison->hosts[SIDE_OLD], comparison->hosts[SIDE_NEW]);
            break;
        case CAVEAT_RANKS:
            profile_warn(
                notes,
                "a run has %s %s on the old side and %s on the new, and times are sums over them.",
                format_count(ranks[SIDE_OLD]).text,
                plural(ranks[SIDE_OLD], "recording", "recordings"),
                format_count(ranks[SIDE_NEW]).text);
            break;
        case CAVEAT_NO_SHARED_REGION:
            profile_warn(notes, "the two sides have no region in common.");
            break;
        case CAVEAT_READY_LEFT_OUT:
            profile_warn(notes,
                         "waiting for a CPU that other programs had is left out: %s of the old run "
                         "and %s of the new; --wall counts it.",
                         format_duration(whole[SIDE_OLD].ready_ns).text,
                         format_duration(whole[SIDE_NEW].ready_ns).text);
        }
    }
}
