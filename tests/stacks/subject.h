/* A program under test, whose waiting threads are walked from outside. */
#pragma once

#include "base/file.h"
#include "linux/task.h"
#include "stacks/namer.h"
#include "stacks/stacks.h"
#include "support/unit.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

struct subject {
    pid_t pid;
    int input;
    FILE *output;
    char said[4096]; /* Before its last "ready". */
    struct segment_writer journal;
    struct stacks *stacks;
    struct walk walk;
};

/* Valid until the next call. */
static inline const char *programs_folder(void)
{
    static char path[PATH_MAX];
    memset(path, 0, sizeof(path));
    require(readlink("/proc/self/exe", path, sizeof(path) - sizeof("programs")) > 0);
    memcpy(strrchr(path, '/') + 1, "programs", sizeof("programs"));
    return path;
}

static inline void subject_listen(struct subject *subject)
{
    for (char *line = subject->said;; line += strlen(line)) {
        require(fgets(line, (int)(subject->said + sizeof(subject->said) - line), subject->output));
        if (!strcmp(line, "ready\n")) {
            *line = '\0';
            return;
        }
    }
}

/* A shell's command, in which $P is the folder of the tests' programs. */
static inline struct subject *subject_start(const char *command)
{
    struct subject *subject = calloc(1, sizeof(*subject));
    int input[2];
    int output[2];
    require(subject && pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0);
    setenv("P", programs_folder(), true);
    if ((subject->pid = fork()) == 0) {
        dup2(input[0], 0);
        dup2(output[1], 1);
        execl("/bin/sh", "sh", "-c", command, NULL);
        _exit(127);
    }

    close(input[0]);
    close(output[1]);
    subject->input = input[1];
    subject->output = fdopen(output[0], "r");
    require(segment_create(&subject->journal, NULL) == 0);
    segment_publish(&subject->journal);
    subject->stacks = stacks_open(&subject->journal);
    subject_listen(subject);
    return subject;
}

static inline void subject_go_on(struct subject *subject)
{
    require(write(subject->input, "x", 1) == 1);
    subject_listen(subject);
}

static inline void subject_kill(struct subject *subject)
{
    if (subject->pid > 0 && kill(subject->pid, SIGKILL) == 0)
        waitpid(subject->pid, NULL, 0);
    stacks_forget(subject->stacks, subject->pid);
    subject->pid = 0;
}

static inline void subject_free(struct subject *subject)
{
    subject_kill(subject);
    close(subject->input);
    fclose(subject->output);
    stacks_close(subject->stacks);
    segment_detach(&subject->journal);
    free(subject);
}

/* Once the thread waits in read or ppoll. */
static inline struct thread_snapshot subject_snapshot(const struct subject *subject, int64_t tid)
{
    for (int tries = 0; tries < 60000; tries++, usleep(1000)) {
        char line[256];
        uint64_t words[9] = {0};
        size_t count = 0;
        require(file_read(task_path(subject->pid, tid, "syscall").text, line, sizeof(line)) > 0);
        for (char *word = strtok(line, " "); word && count < 9; word = strtok(NULL, " "))
            words[count++] = strtoull(word, NULL, 0);
        if (count == 9 && (words[0] == SYS_read || words[0] == SYS_ppoll))
            return (struct thread_snapshot){subject->pid, tid, 0, registers_at(words[7], words[8]),
                                            .stopped = true};
    }
    require(!"the thread waits");
}

static inline uint32_t subject_walk(struct subject *subject, int64_t tid)
{
    struct thread_snapshot snapshot = subject_snapshot(subject, tid);
    stacks_walk(subject->stacks, &snapshot, &subject->walk);
    return stacks_intern(subject->stacks, &subject->walk);
}

/* "function:line function ...", as a report would have it. Valid until the next call. */
static inline const char *subject_name(struct subject *subject, uint32_t id)
{
    static char text[64 << 10];
    void *bytes = malloc(subject->journal.used);
    require(bytes);
    segment_copy_out(&subject->journal, bytes, subject->journal.used);
    struct segment_image journal;
    require(segment_image_of(&journal, bytes, subject->journal.used));
    struct profile profile = {0};
    struct stack_namer *namer = stack_namer_open(&journal, &profile);

    FILE *stream = fmemopen(text, sizeof(text), "w");
    for (int64_t at = stack_namer_get(namer, id); known(at); at = stack_caller(&profile, at)) {
        const struct frame *frame = stack_frame(&profile, at);
        fprintf(stream, known(frame->line) ? "%s:%d " : "%s ", frame->function, (int)frame->line);
    }
    fclose(stream);
    stack_namer_close(namer);
    profile_free(&profile);
    free(bytes);
    return text;
}

#define assert_has(text, part)                              \
    do {                                                    \
        const char *whole = (text);                         \
        if (!strstr(whole, part))                           \
            fail_msg("\"%s\" lacks \"%s\"", whole, (part)); \
    } while (0)
