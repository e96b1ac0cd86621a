#include "session/keeper.h"

#include "base/job.h"
#include "base/number.h"
#include "base/text.h"
#include "store/recording.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEPER_NAME "rank-keeper"

enum {
    FIRST_SAVE_MS = 1000,
    SAVE_GAP_MS = 3000,
    REST_PER_SAVE = 50, /* Saving takes at most this fraction of one CPU. */
    /* Once `sojourn` is dead, the program is given this long to follow. */
    FIRST_LINGER_MS = 10,
    LAST_LINGER_MS = 2560,
};

enum word {
    PAUSE,
    STOP
};

struct saved_file {
    bool exists;
    bool is_final; /* It is `sojourn`'s own. */
    bool numbered;
    struct stat status;
    char path[PATH_MAX];
};

static void take_over(struct output *output, const struct saved_file *saved)
{
    if (!saved->exists)
        return;
    text_copy(output->save_path, sizeof(output->save_path), saved->path);
    output->recording.if_taken = TAKEN_REPLACE;
    output->recording.found = saved->status;
    output->recording.numbered = saved->numbered;
}

/* Gives whether all is now in the file. */
static bool save(struct session *session, struct saved_file *saved, bool is_orphan)
{
    struct output *output = session->output;
    struct profile profile = {0};
    struct session_facts facts = {.recovering = is_orphan};
    struct error error;
    int result = session_read(&session->folder, session->readers, &profile, &facts, &error);
    if (result == 0 && !is_orphan)
        profile_warn(&profile,
                     "some ranks had not ended when their recordings were last saved: the "
                     "job was killed within seconds of that, or is still running.");
    if (result == 0)
        result = recording_save(&profile, &output->recording, &error);
    profile_free(&profile);
    if (result < 0 && is_orphan)
        complain("%s; `sojourn recover` on this host can still save it", error.message);
    if (result < 0)
        return false;

    text_copy(saved->path, sizeof(saved->path), output->save_path);
    saved->numbered = output->recording.numbered;
    saved->exists = stat(saved->path, &saved->status) == 0;
    take_over(output, saved);
    return !facts.running;
}

/* It keeps stderr, so that a launcher which waits for that to close waits for the recording. */
static _Noreturn void keep(struct session *session, struct saved_file *saved, int channel)
{
    setsid();
    prctl(PR_SET_NAME, KEEPER_NAME);
    dup2(channel, STDIN_FILENO);
    close(STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1);
    session->folder.upkeep = NULL;

    /* The first reads the symbols, so its cost says nothing of the later ones'. */
    int64_t gap_ms = FIRST_SAVE_MS;
    for (bool is_first = true; poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, (int)gap_ms) <= 0;
         is_first = false) {
        int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        save(session, saved, false);
        int64_t cost_ns = is_first ? 0 : clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
        gap_ms = clamp64(cost_ns * REST_PER_SAVE / NS_PER_MS, SAVE_GAP_MS, INT32_MAX);
    }

    char word;
    while (read(STDIN_FILENO, &word, 1) == 1) {
        if (word == STOP)
            _exit(0);
        send(STDIN_FILENO, &word, 1, MSG_NOSIGNAL);
    }

    for (int ms = FIRST_LINGER_MS; ms <= LAST_LINGER_MS; ms *= 4) {
        poll(NULL, 0, ms);
        if (saved->is_final || save(session, saved, true)) {
            folder_remove(&session->folder);
            break;
        }
    }
    _exit(0);
}

void keeper_start(struct keeper *keeper, struct session *session)
{
    *keeper = (struct keeper){0};
    if (!known(job_rank()) || !*session->output->save_path || !*session->folder.path ||
        !session_launches(session))
        return;

    struct saved_file *saved =
        mmap(NULL, sizeof(*saved), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (saved == MAP_FAILED)
        return;

    keeper->saved = saved;
    keeper->pid = fork_with_channel(&keeper->channel);
    if (keeper->pid == 0)
        keep(session, saved, keeper->channel);
    if (keeper->pid < 0)
        munmap(saved, sizeof(*saved));
}

void keeper_pause(struct keeper *keeper, struct output *output)
{
    if (keeper->pid <= 0)
        return;
    send(keeper->channel, &(char){PAUSE}, 1, MSG_NOSIGNAL);
    TEMP_FAILURE_RETRY(read(keeper->channel, &(char){0}, 1));
    take_over(output, keeper->saved);
}

void keeper_note_saved(struct keeper *keeper)
{
    if (keeper->pid > 0)
        keeper->saved->is_final = true;
}

void keeper_stop(struct keeper *keeper)
{
    if (keeper->pid <= 0)
        return;
    send(keeper->channel, &(char){STOP}, 1, MSG_NOSIGNAL);
    waitpid(keeper->pid, NULL, 0);

    close(keeper->channel);
    munmap(keeper->saved, sizeof(*keeper->saved));
    *keeper = (struct keeper){0};
}
