/*
 * A probe belongs to an offset in an inode, and would corrupt a program that is written over the
 * old one in place. So a file has probes only while we hold a read lease on it: the kernel then
 * makes a writer wait, and sends us SIGIO, until the probes are gone.
 */
#include "meter/bpf/loading.h"

#include "meter/bpf/exits.h"

#include "meter_functions.skel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct function {
    char *path; /* NULL for an unused slot. */
    char *name;
    bool timed;
    struct stat probed; /* The file, as it was when the links were made. */
    int lease;          /* Its descriptor, or 0. */
    size_t link_count;
    struct bpf_link *links[EXIT_LIMIT + 1]; /* The entry's is last. */
};

struct functions {
    struct probes probes;
    struct meter_functions_bpf *skeleton;
    struct function slots[GATE_SLOTS];
};

static void detach_function(struct function *function)
{
    while (function->link_count)
        bpf_link__destroy(function->links[--function->link_count]);
    if (function->lease)
        close(function->lease);
    function->lease = 0;
}

static int take_lease(struct function *function, struct program_file *file, struct error *error)
{
    if (fcntl(file->descriptor, F_SETLEASE, F_RDLCK) == 0) {
        fstat(file->descriptor, &file->status);
        function->lease = (int)max64(fcntl(file->descriptor, F_DUPFD_CLOEXEC, 1), 0);
        if (function->lease)
            return 0;
    }
    if (errno == EAGAIN)
        return FAIL(error, EAGAIN, "%s is being written, or lies on a network file system",
                    function->path);

    return FAIL(error, errno, "cannot guard %s against being overwritten while it has probes: %s",
                function->path,
                errno == EACCES ? "that needs root, CAP_LEASE or its owner" : strerror(errno));
}

void probes_admit_writers(struct probes *probes)
{
    struct functions *self = (struct functions *)probes;
    for (struct function *function = self->slots; function < self->slots + GATE_SLOTS; function++) {
        if (function->lease && fcntl(function->lease, F_GETLEASE) != F_RDLCK)
            detach_function(function);
    }
}

static void detach(struct probes *probes)
{
    struct functions *self = (struct functions *)probes;
    for (int slot = 0; slot < GATE_SLOTS; slot++)
        detach_function(&self->slots[slot]);
    /* Calls that were under way will never be seen to return. */
    int calls = self->probes.gates ? bpf_map__fd(self->skeleton->maps.calls) : -1;
    for (struct call_key key; calls >= 0 && bpf_map_get_next_key(calls, NULL, &key) == 0;)
        bpf_map_delete_elem(calls, &key);
}

static int add_link(struct functions *self, int slot, const struct program_file *file,
                    uint64_t address, const struct bpf_program *program, struct error *error)
{
    struct function *function = &self->slots[slot];
    /* The very file that was read, whatever has its path by now. */
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", file->descriptor);
    LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = slot);
    struct bpf_link *link = bpf_program__attach_uprobe_opts(
        program, -1, path, program_file_offset(file, address), &options);
    if (!link)
        return FAIL(error, errno, "cannot probe '%s' in %s: %s", function->name, function->path,
                    strerror(errno));
    function->links[function->link_count++] = link;
    return 0;
}

static int add_links(struct functions *self, int slot, const struct program_file *file,
                     struct error *error)
{
    const struct function *function = &self->slots[slot];
    const __typeof__(self->skeleton->progs) *programs = &self->skeleton->progs;
    struct exits exits;
    uint64_t entry;
    int result = program_file_find(file, function->name, &entry, error);
    if (result < 0)
        return result;
    if (!function->timed)
        return add_link(self, slot, file, entry, programs->count_call, error);

    result = exits_find(file, entry, &exits, error);
    if (result < 0)
        return FAIL(error, -result, "cannot time '%s' in %s: %s; as an event it can be counted",
                    function->name, function->path, error->message);

    for (const struct exit *exit = exits.items; result == 0 && exit < exits.items + exits.count;
         exit++)
        result = add_link(self, slot, file, exit->address,
                          exit->is_return ? programs->leave_call : programs->pass_call, error);
    return result < 0 ? result : add_link(self, slot, file, entry, programs->enter_call, error);
}

static bool is_unchanged(const struct function *function)
{
    const struct stat *then = &function->probed;
    struct stat now;
    return stat(function->path, &now) == 0 && now.st_dev == then->st_dev &&
           now.st_ino == then->st_ino && now.st_ctim.tv_sec == then->st_ctim.tv_sec &&
           now.st_ctim.tv_nsec == then->st_ctim.tv_nsec;
}

static int attach(struct probes *probes, int slot, struct error *error)
{
    struct functions *self = (struct functions *)probes;
    struct function *function = &self->slots[slot];
    if (function->link_count && is_unchanged(function))
        return 0;

    detach_function(function);
    struct program_file file;
    int result = program_file_open(&file, function->path, error);
    if (result == 0)
        result = take_lease(function, &file, error);
    if (result == 0)
        result = program_file_read(&file, error);
    if (result == 0)
        result = add_links(self, slot, &file, error);
    function->probed = file.status;
    program_file_close(&file);
    if (result < 0)
        detach_function(function);
    return result;
}

static void close_functions(struct probes *probes)
{
    struct functions *self = (struct functions *)probes;
    detach(probes);
    loading_unmap(probes);
    for (int slot = 0; slot < GATE_SLOTS; slot++) {
        free(self->slots[slot].path);
        free(self->slots[slot].name);
    }
    meter_functions_bpf__destroy(self->skeleton);
    free(self);
}

int probes_open_functions(struct probes **probes, int cpu_count, struct error *error)
{
    static const struct probes_type type = {attach, detach, close_functions};
    libbpf_set_print(NULL);
    struct functions *self = calloc(1, sizeof(*self));
    if (!self)
        return FAIL(error, ENOMEM, "out of memory");

    self->probes.type = &type;
    self->skeleton = meter_functions_bpf__open();
    int result = self->skeleton ? loading_with_gates(&self->probes, self->skeleton->skeleton,
                                                     self->skeleton->maps.gates, cpu_count, error)
                                : loading_fail(-errno, error);
    if (result < 0)
        close_functions(&self->probes);
    else
        *probes = &self->probes;
    return result;
}

int probes_add_function(struct probes *probes, int slot, const char *path, const char *function,
                        bool timed, struct error *error)
{
    struct functions *self = (struct functions *)probes;
    if (*path != '/')
        return FAIL(error, EINVAL, "give the whole path of %s, from /", path);
    self->slots[slot] = (struct function){strdup(path), strdup(function), timed};
    if (!self->slots[slot].path || !self->slots[slot].name)
        return FAIL(error, ENOMEM, "out of memory");
    int result = attach(probes, slot, error);
    detach(probes);
    return result == -EAGAIN ? 0 : result; /* Its turns will try again. */
}
