#include "meter/bpf/loading.h"

#include "meter_holders.skel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    HOLDERS_PER_READ = 128
};

struct holder_finder {
    struct meter_holders_bpf *skeleton;
    struct bpf_link *iterator;
    struct bpf_link *on_open;
    struct bpf_link *on_close;
};

static int load(struct holder_finder *finder)
{
    struct meter_holders_bpf *skeleton = finder->skeleton = meter_holders_bpf__open();
    if (!skeleton)
        return -errno;
    bool has_kprobes = access("/sys/bus/event_source/devices/kprobe", F_OK) == 0;
    bpf_program__set_autoload(skeleton->progs.note_change, has_kprobes);
    int result = meter_holders_bpf__load(skeleton);
    if (result < 0)
        return result;

    finder->iterator = bpf_program__attach_iter(skeleton->progs.list_holders, NULL);
    if (!finder->iterator)
        return -errno;
    /* Not the system call's tracepoint, which would slow every system call of the machine. */
    if (has_kprobes)
        finder->on_open =
            bpf_program__attach_ksyscall(skeleton->progs.note_change, "perf_event_open", NULL);
    if (finder->on_open)
        finder->on_close =
            bpf_program__attach_kprobe(skeleton->progs.note_change, false, "perf_release");
    return 0;
}

int holders_open(struct holder_finder **opened, struct error *error)
{
    libbpf_set_print(NULL);
    if (access("/sys/kernel/btf/vmlinux", F_OK) != 0)
        return FAIL(error, ENOENT, "the kernel was built without BTF");
    struct holder_finder *finder = calloc(1, sizeof(*finder));
    int result = finder ? load(finder) : -ENOMEM;
    if (result < 0) {
        holders_close(finder);
        return loading_fail(result, error);
    }
    *opened = finder;
    return 0;
}

void holders_close(struct holder_finder *finder)
{
    if (!finder)
        return;
    bpf_link__destroy(finder->on_close);
    bpf_link__destroy(finder->on_open);
    bpf_link__destroy(finder->iterator);
    meter_holders_bpf__destroy(finder->skeleton);
    free(finder);
}

int64_t holders_changes(const struct holder_finder *finder)
{
    return finder->on_close ? (int64_t)LOAD(finder->skeleton->bss->changes) : UNKNOWN;
}

int holders_list(struct holder_finder *finder, holder_visitor *visit, void *context)
{
    int descriptor = bpf_iter_create(bpf_link__fd(finder->iterator));
    if (descriptor < 0)
        return descriptor;
    struct holder holders[HOLDERS_PER_READ];
    ssize_t size;

    /* The kernel takes a breath with EAGAIN after a million files. */
    while ((size = read(descriptor, holders, sizeof(holders))) > 0 ||
           (size < 0 && errno == EAGAIN)) {
        for (ssize_t i = 0; i < size / (ssize_t)sizeof(*holders); i++)
            visit(context, &holders[i]);
    }

    int result = size < 0 ? -errno : 0;
    close(descriptor);
    return result;
}
