/*
 * The meter's BPF programs. Each kind is loaded once and serves every entry of that kind. In a
 * build without BPF, each `open` fails and says so.
 */
#pragma once

#include "base/error.h"
#include "meter/bpf/shared.h"

/* Programs that add to gates. They cost the machine nothing while detached. */
struct probes;

struct probes_type {
    /* Makes sure that those of a slot are in place. Cheap if they are. */
    int (*attach)(struct probes *probes, int slot, struct error *error);
    void (*detach)(struct probes *probes);
    void (*close)(struct probes *probes);
};

struct probes {
    const struct probes_type *type;
    struct gate *gates; /* One for each CPU. */
    size_t gates_bytes;
    int users; /* The owner's to count. */
};

int probes_open_interrupts(struct probes **probes, int cpu_count, struct error *error);
int probes_open_functions(struct probes **probes, int cpu_count, struct error *error);

/* For detached function probes. Checks that it can be attached. */
int probes_add_function(struct probes *probes, int slot, const char *path, const char *function,
                        bool timed, struct error *error);

/* Takes the probes out of each file that someone waits to write. Call it after a SIGIO. */
void probes_admit_writers(struct probes *probes);

/* Finds the other processes' perf events that are not the kernel's software ones. */
struct holder_finder;

typedef void holder_visitor(void *context, const struct holder *holder);

int holders_open(struct holder_finder **finder, struct error *error);
void holders_close(struct holder_finder *finder);

/* Grows whenever an event is about to be opened or closed. UNKNOWN on a kernel without kprobes. */
int64_t holders_changes(const struct holder_finder *finder);

/* Costs about 0.3 µs for each open file of the machine. */
int holders_list(struct holder_finder *finder, holder_visitor *visit, void *context);
