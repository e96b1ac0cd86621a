#include "top/programs.h"

#include "base/number.h"
#include "base/text.h"
#include "instruments/readers.h"
#include "model/ops/arrange.h"
#include "model/ops/merge.h"
#include "model/ops/subtract.h"
#include "render/text/report.h"
#include "render/text/sentence.h"
#include "top/threads.h"

#include <string.h>

/* An open call is "stuck" from this long on, and if it is far longer than those that finished. */
#define STUCK_NS NS_PER_S
enum {
    STUCK_TIMES_LONGEST = 2,
    STUCK_LINES = 4
};

static bool involves(const struct profile *profile, int64_t pid)
{
    struct task_status root;
    FOR_EACH(process, &profile->processes) {
        if (process->pid == pid)
            return true;
    }
    return profile->processes.count && task_status(profile->processes.items[0].pid, &root) &&
           root.parent_pid == pid;
}

/* Takes over `profile`. */
static void update(struct programs *programs, const struct folder *folder, struct profile *profile)
{
    struct live_program *program = NULL;
    FOR_EACH(each, &programs->list)
        program = strcmp(each->folder.path, folder->path) == 0 ? each : program;
    program = program ? program : ARRAY_PUSH(&programs->list);
    if (!program) {
        profile_free(profile);
        return;
    }

    profile->warnings.count = 0; /* They speak of a run that has ended. */
    program->folder = *folder;
    program->present = true;
    profile_free(&program->recent);
    profile_merge(&program->recent, profile);
    profile_subtract(&program->recent, &program->total);
    profile_free(&program->total);
    program->total = *profile;
}

static void poll_folder(const struct folder *folder, void *context)
{
    struct programs *programs = context;
    struct profile profile = {0};
    struct session_facts facts = {0};
    struct error error;
    if (session_read(folder, &instrument_readers, &profile, &facts, &error) == 0 && facts.running &&
        (!programs->pid || involves(&profile, programs->pid)))
        update(programs, folder, &profile);
    else
        profile_free(&profile);
}

static void poll_from_outside(struct programs *programs)
{
    struct session *session = &programs->outsider;
    struct profile profile = {0};
    struct error error;
    session->readers = &instrument_readers;
    if (!session->run && session_observe(session, programs->pid, &error) < 0)
        return;

    session_poll_processes(session);
    if (session->watcher.processes.count && session_collect(session, &profile, &error) == 0)
        update(programs, &session->folder, &profile);
    else
        profile_free(&profile);
}

static void forget(struct live_program *program)
{
    profile_free(&program->total);
    profile_free(&program->recent);
}

void programs_poll(struct programs *programs)
{
    FOR_EACH(program, &programs->list)
        program->present = false;
    if (!programs->outsider.run)
        folders_visit(poll_folder, programs);
    if (programs->pid && (programs->outsider.run || !programs->list.count))
        poll_from_outside(programs);

    FOR_EACH(program, &programs->list) {
        if (!program->present)
            forget(program);
    }
    ARRAY_KEEP(program, &programs->list, program->present);

    if (programs->pid)
        threads_poll(programs->pid, &programs->now);
}

static enum state main_state(const struct breakdown *time)
{
    enum state largest = STATE_RUN;
    for (int state = 0; state < STATE_COUNT; state++)
        largest = breakdown_part(time, state) > breakdown_part(time, largest) ? (enum state)state
                                                                              : largest;
    return largest;
}

/* A thread's innermost open region that has lasted suspiciously long, or UNKNOWN. */
static int64_t stuck_region(const struct profile *profile, const struct children *regions,
                            size_t thread)
{
    int64_t innermost = UNKNOWN;
    for (int64_t i = regions->first[thread]; known(i); i = regions->next[i]) {
        int64_t open_ns = profile->regions.items[i].open_ns;
        if (known(open_ns) &&
            (!known(innermost) || open_ns <= profile->regions.items[innermost].open_ns))
            innermost = i;
    }
    if (!known(innermost))
        return UNKNOWN;

    const struct region *region = &profile->regions.items[innermost];
    return region->open_ns >= STUCK_NS && region->open_ns / STUCK_TIMES_LONGEST > region->max_ns
               ? innermost
               : UNKNOWN;
}

static void print_stuck(const struct profile *profile, const struct profile *recent,
                        const struct style *style, FILE *stream)
{
    struct children regions;
    if (!children_index(&regions, profile, LIST_regions, region_fields))
        return;

    int lines = 0;
    FOR_EACH(lately, &recent->threads) {
        for (size_t i = 0; i < profile->threads.count && lines < STUCK_LINES; i++) {
            const struct thread *thread = &profile->threads.items[i];
            int64_t region =
                thread->tid == lately->tid ? stuck_region(profile, &regions, i) : UNKNOWN;
            if (!known(region) || !same_text(thread_process(profile, (int64_t)i)->end, END_RUNNING))
                continue;
            struct sentence line = {0};
            say(&line, "%s (%s) has been in %s for %s, now ", thread->name,
                format_integer(thread->tid).text, region_label(profile, region).text,
                format_duration(profile->regions.items[region].open_ns).text);
            say_doing(&line, main_state(&lately->time), CAUSE_NONE);
            say(&line, ".");
            style_print_paragraph(stream, style, "Open: ", line.text);
            lines++;
        }
    }
    children_free(&regions);
}

static void print_program(const struct live_program *program, bool incremental,
                          const struct style *style, FILE *stream)
{
    const struct profile *total = &program->total;
    const struct process *root = total->processes.count ? total->processes.items : NULL;
    const char *command = total->runs.items[0].command;
    command = command || !root ? command : root->command;
    fputs(style_bold(style), stream);

    int used = fprintf(stream, "pid %s, for %s: ", format_integer(root ? root->pid : UNKNOWN).text,
                       format_duration(total->runs.items[0].elapsed_ns).text);
    text_print(stream, command ? command : "",
               style->width ? (int)max64(style->width - used, 1) : INT32_MAX);
    fprintf(stream, "%s\n", style_plain(style));
    print_stuck(total, &program->recent, style, stream);

    struct error error;
    struct view view = {.style = *style, .one_screen = true, .live = true};
    if (render_text(incremental ? &program->recent : total, &view, stream, &error) < 0)
        fprintf(stream, "%s\n", error.message);
}

void programs_print(const struct programs *programs, bool incremental, const struct style *style,
                    FILE *stream)
{
    if (!programs->list.count)
        style_print_paragraph(stream, style, "",
                              programs->pid
                                  ? "The program has ended."
                                  : "No program of yours is running under `sojourn run`.");
    FOR_EACH(program, &programs->list) {
        fputs(program == programs->list.items ? "" : "\n", stream);
        print_program(program, incremental, style, stream);
    }
    threads_print(&programs->now, style, stream);
    if (!programs->list.count || !programs->outsider.run)
        return;

    fputc('\n', stream);
    style_print_paragraph(
        stream, style, "",
        "Only a program that `sojourn run` started shows its regions, locks and collections.");
}

void programs_free(struct programs *programs)
{
    FOR_EACH(program, &programs->list)
        forget(program);
    ARRAY_FREE(&programs->list);
    profile_free(&programs->now);
    session_close(&programs->outsider, false);
}
