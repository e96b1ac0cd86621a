#include "kernel/meter/loading.h"

#include "meter_functions.skel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct function {
    char *path; /* NULL for an unused slot. */
    char *name;
    bool timed;
    struct bpf_link *entry;
    struct bpf_link *exit;
};

struct functions {
    struct probes probes;
    struct meter_functions_bpf *skeleton;
    struct function slots[GATE_SLOTS];
};

static void detach(struct probes *probes)
{
    struct functions *self = (struct functions *)probes;
    for (struct function *function = self->slots; function < self->slots + GATE_SLOTS; function++) {
        bpf_link__destroy(function->entry);
        bpf_link__destroy(function->exit);
        function->entry = function->exit = NULL;
    }
    /* Calls that were under way will never be seen to return. */
    int calls = self->probes.gates ? bpf_map__fd(self->skeleton->maps.calls) : -1;
    for (uint64_t key; calls >= 0 && bpf_map_get_next_key(calls, NULL, &key) == 0;)
        bpf_map_delete_elem(calls, &key);
}

static struct bpf_link *attach_one(const struct function *function, int slot,
                                   const struct bpf_program *program, bool at_return)
{
    LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = slot, .retprobe = at_return,
                .func_name = function->name);
    return bpf_program__attach_uprobe_opts(program, -1, function->path, 0, &options);
}

static int attach_slot(struct functions *self, int slot, struct error *error)
{
    struct function *function = &self->slots[slot];
    if (function->timed)
        function->exit = attach_one(function, slot, self->skeleton->progs.leave_call, true);
    if (!function->timed || function->exit)
        function->entry = attach_one(function, slot,
                                     function->timed ? self->skeleton->progs.enter_call
                                                     : self->skeleton->progs.count_call,
                                     false);
    if (function->entry)
        return 0;
    if (errno == ENOENT)
        return FAIL(error, ENOENT, "found no function '%s' in %s; `nm -D` lists what it has",
                    function->name, function->path);
    char cause[128];
    int code = errno;
    libbpf_strerror(code, cause, sizeof(cause));
    return FAIL(error, code, "cannot probe '%s' in %s: %s", function->name, function->path,
                code == LIBBPF_ERRNO__FORMAT ? "it is not ELF, or the name is not unique" : cause);
}

static int attach(struct probes *probes, struct error *error)
{
    struct functions *self = (struct functions *)probes;
    int result = 0;
    for (int slot = 0; result == 0 && slot < GATE_SLOTS; slot++)
        result = self->slots[slot].path ? attach_slot(self, slot, error) : 0;
    if (result < 0)
        detach(probes);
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
    loading_begin();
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

static bool has_any_name(Elf *elf, const char *const *names)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const Elf_Data *table = gelf_getshdr(section, &header) && header.sh_type == SHT_STRTAB
                                    ? elf_rawdata(section, NULL)
                                    : NULL;
        for (const char *const *name = names; table && table->d_buf && *name; name++) {
            if (memmem(table->d_buf, table->d_size, *name, strlen(*name)))
                return true;
        }
    }
    return false;
}

/* A return probe replaces the return address, which kills a program that walks its stack there. */
static int check_timing(Elf *elf, const char *path, enum function_use use, struct error *error)
{
    static const char *const go[] = {".gopclntab", ".go.buildinfo", NULL};
    static const char *const unwinding[] = {
        "__gxx_personality",      "__cxa_throw", "libstdc++.so", "libc++.so", "rust_eh_personality",
        "_Unwind_RaiseException", NULL};
    if (has_any_name(elf, go))
        return FAIL(error, EINVAL, "timing a function would crash the Go program %s; count it",
                    path);
    if (use != FUNCTION_TIMED_NOEXCEPT && has_any_name(elf, unwinding))
        return FAIL(error, EINVAL,
                    "%s uses exceptions, and one that leaves a timed function ends the program; "
                    "count it, or if none can, add the word noexcept",
                    path);
    return 0;
}

static int check_file(const char *path, enum function_use use, struct error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return FAIL(error, errno, "cannot open %s: %s", path, strerror(errno));
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    int result = 0;
    if (!elf || elf_kind(elf) != ELF_K_ELF)
        result = FAIL(error, ENOEXEC, "%s is not a program or a library", path);
    else if (use != FUNCTION_COUNTED)
        result = check_timing(elf, path, use, error);
    elf_end(elf);
    close(descriptor);
    return result;
}

int probes_add_function(struct probes *probes, int slot, const char *path, const char *function,
                        enum function_use use, struct error *error)
{
    struct functions *self = (struct functions *)probes;
    if (*path != '/')
        return FAIL(error, EINVAL, "give the whole path of %s, from /", path);
    int result = check_file(path, use, error);
    if (result < 0)
        return result;
    self->slots[slot] = (struct function){strdup(path), strdup(function), use != FUNCTION_COUNTED};
    if (!self->slots[slot].path || !self->slots[slot].name)
        return FAIL(error, ENOMEM, "out of memory");
    result = attach_slot(self, slot, error);
    detach(probes);
    return result;
}
