/*
 * A program or library, read once however many processes map it.
 *
 * What a walk needs is copied out of the file and not mapped, so the file may be deleted, replaced
 * or truncated afterwards. It is kept open only while a process maps it, and so pins nothing that
 * the program does not. Modules last as long as this process. Not for several threads.
 *
 * An address here is the one in the file: what the process saw, less the file's load bias.
 */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "base/pool.h"

#include <elfutils/libdw.h>

enum {
    BUILD_ID_LIMIT_BYTES = 32
};

struct file_identity {
    uint64_t device;
    uint64_t inode;
    int64_t size;
    int64_t modified_ns;
};

struct build_id {
    uint64_t size;
    uint8_t bytes[BUILD_ID_LIMIT_BYTES];
};

struct extent {
    uint64_t start;
    uint64_t end;
};

struct symbol {
    struct extent extent;
    const char *name;
};

struct module {
    const char *path; /* As the first process to map it knew it. */
    const char *root; /* Where that process's "/" is for us, if it is not ours; else "". */
    struct file_identity identity;
    int descriptor; /* Or -1. */
    int64_t users;
    char *image; /* In place of a file: what a process had in its memory. */

    /* From module_parse. */
    bool loaded;
    const char *problem; /* Why it gives no names, such as "it has changed since"; or NULL. */
    uint64_t entry;
    ARRAY(GElf_Phdr) segments;
    struct build_id build_id;
    uint64_t build_id_address;
    bool has_lines;
    bool is_go;
    Dwarf_CFI *tables;
    ARRAY(struct extent) functions; /* As the tables have them. */
    struct go_tables *go;

    /* Filled as they are needed, by symbols.c, source.c and rule.c. */
    bool symbols_read;
    ARRAY(struct symbol) symbols;
    struct source_index *source;
    struct map rules;
};

/* For what lasts as long as the modules do. The text is empty without memory. */
void *module_allocate(size_t size);
const char *module_text(const char *text);

/* For reading; or -1. Never a FIFO or a device, since opening those has effects. */
int open_regular(const char *path);

/* The module of an open regular file, which it takes over, with one more user. NULL if not. */
struct module *module_adopt(int descriptor, const char *path, const char *root);

/* The same for `size` bytes from malloc; without them, a module that has only its path. */
struct module *module_adopt_image(char *image, size_t size, const char *path);

void module_release(struct module *module);

/* Whether open files take less than their share of this process's descriptors. */
bool module_may_hold_more(void);

/*
 * After the fact: the module that was at `path`, loaded. It has a problem if that file is gone or
 * is another by now. Either way of knowing it may be absent. NULL only without memory.
 */
struct module *module_find(const char *path, const struct build_id *build_id,
                           const struct file_identity *identity);

/* False if it has a problem. */
bool module_parse(struct module *module);

/* A descriptor to close, or -1 if the file can no longer be had. */
int module_open(const struct module *module);

/* Copies what the file has at an address, and returns how much that was. */
size_t module_read(const struct module *module, uint64_t address, void *to, size_t size);

/* The element that starts last at or before the address. Each begins with a struct extent. */
const void *extent_before(const void *elements, size_t count, size_t size, uint64_t address);
int extent_compare(const void *left, const void *right);

#define EXTENT_BEFORE(array, address)                                                   \
    ((const __typeof__(*(array)->items) *)extent_before((array)->items, (array)->count, \
                                                        sizeof(*(array)->items), address))

static inline bool extent_has(const struct extent *extent, uint64_t address)
{
    return extent && address >= extent->start && address < extent->end;
}

bool module_is_libc(const struct module *module);

/* Whether it is the C library or one of ours. It may be NULL. */
bool module_is_system(const struct module *module);
