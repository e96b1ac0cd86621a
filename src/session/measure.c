/* The two instruments that session_measure puts before and after the caller's. */
#include "session/keeper.h"
#include "session/ranks.h"
#include "session/session.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    INSTRUMENT_LIMIT = 32
};

struct outcome {
    int status;
    bool assembled;
    bool unsaved; /* The measurements are nowhere but in the folder. */
    struct keeper keeper;
};

static int open_journal(void *context, struct session *session, struct error *error)
{
    (void)context;
    return session_open(session, error);
}

static int start_journal(void *context, struct session *session, struct error *error)
{
    (void)context;
    struct output *output = session->output;
    int64_t pid = session->target.pid ? session->target.pid : getpid();
    int result = session_launches(session) ? 0 : session_open(session, error);
    output->inputs = session->launch.argv;
    if (result == 0)
        result = output_open(output, session->usual_stream, pid, error);
    return result == 0 ? session_start(session, output->save_path, error) : result;
}

static void read_journal(void *context, struct session *session)
{
    struct outcome *outcome = context;
    struct error error;
    session_finish(session);
    outcome->assembled = session_collect(session, &session->profile, &error) == 0;
    if (!outcome->assembled) {
        complain("%s", error.message);
        outcome->unsaved = true;
    }
}

static int preload(void *context, struct session *session, struct error *error)
{
    (void)context;
    if (!*session->folder.path || session->target.attached)
        return 0;
    return agents_preload(&session->launch, session->agents, error);
}

static int begin(void *context, struct session *session, struct error *error)
{
    (void)error;
    if (session_launches(session))
        launch_let_go_of_descriptors();
    keeper_start(&((struct outcome *)context)->keeper, session);
    session_restart_clock(session);

    if (!session_launches(session) && !session->quiet && isatty(STDERR_FILENO))
        fputs("Measuring; press Ctrl-C to stop.\n", stderr);
    return 0;
}

static int64_t poll_processes(void *context, struct session *session)
{
    (void)context;
    if (session->ended || clock_now_ns() >= session->next_poll_ns)
        session_poll_processes(session);
    return session->next_poll_ns;
}

static void report(void *context, struct session *session)
{
    struct outcome *outcome = context;
    if (!outcome->assembled)
        return;

    struct output *output = session->output;
    struct error error;
    struct error save_error;
    int status = session_launches(session) ? launch_exit_status(&session->launch) : 0;
    keeper_pause(&outcome->keeper, output);
    bool unsaved = output_save(output, &session->profile, &save_error) < 0;
    if (!unsaved)
        keeper_note_saved(&outcome->keeper);
    output->view.saved_to = *output->save_path && !unsaved ? output->save_path : NULL;

    int result = ranks_render(output, &session->profile, session->text, &error);
    if (result == 0)
        result = output_close(output, &error);
    if (result < 0) {
        complain("%s", error.message);
        unsaved |= !*output->save_path;
        status = EXIT_OWN_FAILURE;
    } else if (unsaved) {
        status = output->save_pattern ? EXIT_OWN_FAILURE : status;
    }

    if (unsaved && *output->save_path)
        complain("%s%s", save_error.message,
                 *session->folder.path ? "; `sojourn recover --save FILE` can still save it" : "");
    outcome->status = status;
    outcome->unsaved = unsaved;
}

static int loop_between(struct session *session, struct instrument first, struct instrument last,
                        struct error *error)
{
    struct instrument instruments[INSTRUMENT_LIMIT + 2] = {first};
    size_t count = session->instrument_count;
    assert(count <= INSTRUMENT_LIMIT);
    memcpy(instruments + 1, session->instruments, count * sizeof(*instruments));
    instruments[count + 1] = last;

    session->instruments = instruments;
    session->instrument_count = count + 2;
    int result = session_loop(session, error);
    session->instruments = NULL;
    return result;
}

static int start_private_journal(void *context, struct session *session, struct error *error)
{
    (void)context;
    session->watcher.journal = &session->journal;
    return segment_create(&session->journal, NULL) < 0 ? FAIL(error, ENOMEM, "out of memory")
                                                       : session_start(session, "", error);
}

int session_profile(struct session *session, struct error *error)
{
    sigset_t given;
    sigprocmask(SIG_BLOCK, NULL, &given);
    int result = loop_between(session, (struct instrument){.attach = start_private_journal},
                              (struct instrument){.poll = poll_processes}, error);
    if (result == 0) {
        session_finish(session);
        result = session_collect(session, &session->profile, error);
    }

    session_close(session, false);
    sigprocmask(SIG_SETMASK, &given, NULL); /* A signal that ended the loop is still pending. */
    return result;
}

int session_measure(struct session *session)
{
    struct outcome outcome = {.status = EXIT_OWN_FAILURE};
    struct instrument first = {&outcome, .prepare = open_journal, .attach = start_journal,
                               .collect = read_journal};
    struct instrument last = {&outcome, .prepare = preload, .attach = begin, .poll = poll_processes,
                              .collect = report};
    struct error error;
    if (loop_between(session, first, last, &error) < 0) {
        complain("%s", error.message);
        outcome.status = launch_exit_status(&session->launch);
    }

    output_close(session->output, &error);
    session_close(session, outcome.unsaved);
    keeper_stop(&outcome.keeper);
    profile_free(&session->profile);
    return outcome.status;
}
