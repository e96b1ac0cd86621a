/*
 * Creates every report and recording. A file is written as a draft beside its name and renamed
 * when it is whole, so a failure leaves the old one.
 *
 * A run replaces only the file that it found when it began, and only while no other run holds that
 * file's flock. Otherwise the name belongs to a concurrent run, and this one takes a numbered name.
 *
 * libsojourn uses it too, so it changes nothing in the process: no handler, and no umask.
 */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <sys/stat.h>

/* What tells a recording from other files. */
#define RECORDING_MAGIC "SQLite format 3"
enum {
    RECORDING_APPLICATION_ID = 0x536a5263, /* "SjRc" */
    RECORDING_APPLICATION_ID_AT = 68,
};

/* Whether it ends in .sjr. */
bool recording_is_named(const char *path);

enum if_taken {
    TAKEN_REPLACE,
    TAKEN_KEEP_OLD, /* The previous file becomes PATH.old. */
    TAKEN_NUMBER,   /* Nothing is replaced: a.sjr becomes a-2.sjr. */
    TAKEN_APPEND,
};

struct destination {
    char *path;        /* Of PATH_MAX bytes. destination_commit may put a number into it. */
    const char *label; /* For messages, if "the report to" or "the recording" will not do. */
    enum if_taken if_taken;
    bool recording; /* Else a report. */
    bool shareable; /* It holds no command line, so a new file need not be private. */

    bool numbered; /* `path` was changed. */
    bool begun;
    struct stat found;         /* Zero if there was no file. */
    char target[PATH_MAX];     /* `path`, through any link. */
    char draft[PATH_MAX + 32]; /* What is being written: `target` itself if it has to be. */
};

/* The descriptor of ours that `path` stands for, or -1. Opening it anew would empty a log. */
int destination_inherited(const char *path);

/* Whether it is one of those, a device or a FIFO: something to write to as it is. */
bool destination_is_stream(const char *path);

/* Gives a new descriptor of such a one, or a negative errno. There is nothing to commit. */
int destination_open_stream(const struct destination *destination, struct error *error);

/* Marks the start of the run. The next two do so if it has not been done. */
void destination_begin(struct destination *destination);

/* Whether the file can be written, and may be, as far as can be told beforehand. Creates nothing.
 */
int destination_check(struct destination *destination, struct error *error);

/* Gives a descriptor of the draft, to close after destination_commit, or a negative errno. */
int destination_open(struct destination *destination, struct error *error);

/* Whether what was opened is the file itself, which others can see before it is whole. */
bool destination_is_in_place(const struct destination *destination);

/* Gives the draft its name, or else discards it. More may be written afterwards. */
int destination_commit(struct destination *destination, struct error *error);

void destination_discard(struct destination *destination);

/* The error for an errno that writing gave. */
int destination_fail(const struct destination *destination, int code, struct error *error);

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static inline bool is_open_as(int descriptor, const struct stat *file)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && is_same_file(&status, file);
}
