/*
 * Creates every report and recording. A file is written as a draft beside its name and renamed
 * when it is whole, so a failure leaves the old one.
 *
 * A run replaces only the file that it found when it began, and only while no other run holds that
 * file's flock. Otherwise the name belongs to a concurrent run, and this one takes a numbered name.
 */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <sys/stat.h>

enum if_taken {
    TAKEN_REPLACE,
    TAKEN_KEEP_OLD, /* The previous file becomes PATH.old. */
    TAKEN_NUMBER,   /* Nothing is replaced: a.sjr becomes a-2.sjr. */
    TAKEN_APPEND,
};

struct destination {
    char *path; /* Of PATH_MAX bytes. destination_commit may put a number into it. */
    enum if_taken if_taken;
    bool recording; /* Else a report. */
    bool shareable; /* It holds no command line, so a new file need not be private. */

    bool numbered; /* `path` was changed. */
    bool checked;
    struct stat found;         /* Zero if there was no file. */
    char target[PATH_MAX];     /* `path`, through any link. */
    char draft[PATH_MAX + 32]; /* What is being written: `target` itself if it has to be. */
};

/* Whether the file can be written, and may be, as far as can be told beforehand. Creates nothing.
 */
int destination_check(struct destination *destination, struct error *error);

/* Gives a descriptor of the draft, to close after destination_commit, or a negative errno. */
int destination_open(struct destination *destination, struct error *error);

/* Gives the draft its name, or else discards it. More may be written afterwards. */
int destination_commit(struct destination *destination, struct error *error);

void destination_discard(struct destination *destination);

/* The error for an errno that writing gave. */
int destination_fail(const struct destination *destination, int code, struct error *error);

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
