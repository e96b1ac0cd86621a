#include "session/measure.h"

#include "base/job.h"
#include "session/ranks.h"

static int start(struct measurement *measurement, struct error *error)
{
    struct launch *launch = &measurement->launch;
    struct output *output = measurement->output;
    int result = session_open(&measurement->session, launch, error);
    FOR_EACH_INSTRUMENT(instrument, measurement) {
        if (result == 0 && instrument->prepare)
            result = instrument->prepare(instrument->context, measurement, error);
    }
    if (result == 0 && *measurement->session.folder.path)
        result = agents_preload(launch, measurement->session.agents, error);
    if (result == 0)
        result = launch_begin(launch, error);
    if (result == 0)
        result = output_open(output, measurement->usual_stream, launch->pid, error);
    if (result == 0 && !output->save_pattern && measurement->default_save)
        output->keep_old = job_expand_path(measurement->default_save, launch->pid,
                                           output->save_path, sizeof(output->save_path));
    if (result == 0)
        result = session_start(&measurement->session, launch, output->save_path, error);
    FOR_EACH_INSTRUMENT(instrument, measurement) {
        if (result == 0 && instrument->attach) {
            result = instrument->attach(instrument->context, measurement, error);
            session_restart_clock(&measurement->session);
        }
    }
    return result == 0 ? launch_release(launch, error) : result;
}

static void follow(struct measurement *measurement)
{
    struct session *session = &measurement->session;
    launch_let_go_of_descriptors();
    for (bool ended = false; !ended;) {
        int64_t rest_ns = max64(session->next_look_ns - clock_now_ns(), 0);
        FOR_EACH_INSTRUMENT(instrument, measurement)
            rest_ns = instrument->period_ns ? min64(rest_ns, instrument->period_ns) : rest_ns;
        ended = launch_wait(&measurement->launch, rest_ns);
        FOR_EACH_INSTRUMENT(instrument, measurement) {
            if (instrument->poll)
                instrument->poll(instrument->context, measurement);
        }
        if (ended || clock_now_ns() >= session->next_look_ns)
            session_look(session);
    }
    launch_end(&measurement->launch);
    session_finish(session, &measurement->launch);
}

/* Returns the status to exit with, and says in `unsaved` whether the data is nowhere else. */
static int conclude(struct measurement *measurement, bool *unsaved)
{
    struct output *output = measurement->output;
    struct error error;
    if (session_collect(&measurement->session, &measurement->profile, &error) < 0) {
        complain("%s", error.message);
        *unsaved = true;
        return EXIT_OWN_FAILURE;
    }
    FOR_EACH_INSTRUMENT(instrument, measurement) {
        if (instrument->collect)
            instrument->collect(instrument->context, measurement);
    }
    int status = launch_exit_status(&measurement->launch);
    struct error save_error;
    *unsaved = output_save(output, &measurement->profile, &save_error) < 0;
    output->view.saved_to = *output->save_path && !*unsaved ? output->save_path : NULL;
    int result = ranks_render(output, &measurement->profile, measurement->text, &error);
    /* Nobody reads a closed stderr, and the program's status matters more than that. */
    if (result < 0 && output->path) {
        complain("%s", error.message);
        *unsaved |= !*output->save_path;
        status = EXIT_OWN_FAILURE;
    } else if (*unsaved) {
        status = output->save_pattern ? EXIT_OWN_FAILURE : status;
    }
    if (*unsaved && *output->save_path)
        complain("%s%s", save_error.message,
                 *measurement->session.folder.path
                     ? "; `sojourn recover --save FILE` can still save it"
                     : "");
    return status;
}

int measure(struct measurement *measurement)
{
    struct error error;
    bool unsaved = false;
    int status;
    if (start(measurement, &error) == 0) {
        follow(measurement);
        status = conclude(measurement, &unsaved);
    } else {
        complain("%s", error.message);
        launch_end(&measurement->launch);
        status = launch_exit_status(&measurement->launch);
    }
    FOR_EACH_INSTRUMENT(instrument, measurement) {
        if (instrument->release)
            instrument->release(instrument->context);
    }
    output_close(measurement->output, &error);
    session_close(&measurement->session, unsaved);
    profile_free(&measurement->profile);
    return status;
}
