#include "instruments/gc/bpf/loader.h"

#include "instruments/gc/bpf/firing.h"
#include "probes.skel.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

struct gc_probes {
    struct gc_probe_request request;
    struct probes_bpf *skeleton;
    struct ring_buffer *ring;
    struct bpf_link *links[GC_PROBE_LIMIT];
};

/* NOLINTNEXTLINE(readability-non-const-parameter): libbpf gives the type */
static int pass_on(void *context, void *data, size_t size)
{
    const struct gc_probes *probes = context;
    const struct firing *firing = data;
    if (size >= sizeof(*firing))
        probes->request.on_event(probes->request.context,
                                 &(struct gc_probe_event){(int64_t)firing->at_ns, firing->thread,
                                                          firing->probe, firing->argument});
    return 0;
}

static void read_probes(struct gc_probes *probes)
{
    if (probes->ring)
        ring_buffer__consume(probes->ring);
}

static int64_t close_probes(struct gc_probes *probes)
{
    for (int i = 0; i < GC_PROBE_LIMIT; i++)
        bpf_link__destroy(probes->links[i]);
    read_probes(probes);
    int64_t lost = probes->skeleton ? (int64_t)probes->skeleton->bss->lost : 0;
    ring_buffer__free(probes->ring);
    probes_bpf__destroy(probes->skeleton);
    free(probes);
    return lost;
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot see that libbpf frees a skeleton */
static int attach(struct gc_probes *probes, struct error *error)
{
    const struct gc_probe_request *request = &probes->request;
    int pid = (int)request->pid;
    probes->skeleton = probes_bpf__open_and_load();
    if (probes->skeleton)
        probes->ring =
            ring_buffer__new(bpf_map__fd(probes->skeleton->maps.firings), pass_on, probes, NULL);
    if (!probes->ring)
        return FAIL(error, errno,
                    "attaching to %s needs BPF (%s); run as root, or start the program with "
                    "`sojourn gc -- COMMAND`",
                    request->provider, strerror(errno));

    char path[PATH_MAX];
    snprintf(path, sizeof(path), "/proc/%d/root%s", pid, request->binary);
    /* The first probe begins a collection, so it comes last: none is seen without its end. */
    for (int i = GC_PROBE_LIMIT; i-- > 0;) {
        if (!request->names[i])
            continue;
        struct bpf_usdt_opts options = {.sz = sizeof(options), .usdt_cookie = i};
        probes->links[i] = bpf_program__attach_usdt(probes->skeleton->progs.on_probe, pid, path,
                                                    request->provider, request->names[i], &options);
        if (!probes->links[i])
            return FAIL(error, errno,
                        "cannot attach to %s: %s; start the program with `sojourn gc -- COMMAND`",
                        request->binary,
                        errno == ENOENT && !strstr(path, " (deleted)")
                            ? "it was built without static probes"
                            : strerror(errno));
    }
    return 0;
}

static struct gc_probes *open_probes(const struct gc_probe_request *request, struct error *error)
{
    struct gc_probes *probes = calloc(1, sizeof(*probes));
    if (!probes) {
        error_format(error, "out of memory");
        return NULL;
    }
    probes->request = *request;
    libbpf_set_print(NULL);
    if (attach(probes, error) == 0)
        return probes;
    close_probes(probes);
    return NULL;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

EXPORTED const struct gc_probes_module gc_probes_module = {open_probes, read_probes, close_probes};
