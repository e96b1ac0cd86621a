/* What code each sampled process has mapped, kept up to date from perf's records. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "base/pool.h"
#include "stacks/symbols.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    const char *path;
    struct module *file; /* Opened when it is first sampled. */
};

struct image {
    int64_t pid;
    int64_t number; /* Different after each fork and exec. */
    int64_t threads;
    ARRAY(struct mapping) mappings; /* A later one covers an earlier one. */
};

/* A zeroed one is empty. */
struct images {
    ARRAY(struct image) each;
    struct map index_of_pid;
    struct pool paths;
    int64_t numbers;
    bool out_of_memory;
};

extern const char unknown_frame_label[];

/* An address in a file, in the kernel, or somewhere that has only a label. */
struct raw_frame {
    struct module *file;
    const char *label;
    uint64_t address;
    bool is_return;
};

/* Made if it is new; valid until the next call. NULL without memory. */
struct image *images_of(struct images *images, int64_t pid);

void images_map(struct images *images, int64_t pid, struct mapping mapping);
void images_fork(struct images *images, int64_t parent_pid, int64_t pid);
void images_exec(struct images *images, int64_t pid);
void images_exit(struct images *images, int64_t pid);

/* Takes a running process's mappings from /proc. */
void images_adopt(struct images *images, int64_t pid, int64_t threads);

struct raw_frame image_frame(struct image *image, uint64_t address, bool is_return);

void images_free(struct images *images);
