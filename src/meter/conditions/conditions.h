/* From a line of the table to something that the rotation can watch. */
#pragma once

#include "meter/bpf/probes.h"
#include "meter/rotation.h"

/* What the conditions of one daemon share. Set `cpu_count` and zero the rest. */
struct machine {
    int cpu_count;
    struct probes *interrupts;
    struct probes *functions;
    struct mode_times *modes;
};

/*
 * Each checks the line against this machine, and makes a condition for entry number `slot`. A
 * message does not name the line.
 */
typedef int condition_maker(struct machine *machine, const struct table_line *line, int slot,
                            struct condition **condition, struct error *error);

condition_maker make_counter, make_mode, make_interrupt, make_softirq, make_disk, make_function;

/* Fills the rotation from a file, or for NULL with what suits the machine. */
int conditions_load(struct machine *machine, const char *path, struct command_table *table,
                    struct rotation *rotation, struct error *error);

/* After the conditions are gone. */
void machine_free(struct machine *machine);

/* Whether an entry takes a hardware counter; and whether `holder` wants one of the same PMU. */
bool counter_is_hardware(const struct condition *condition);
bool counter_competes(const struct condition *condition, const struct holder *holder);

/* Learns again which CPU stands for which cluster. Other kinds of condition are left alone. */
void counter_follow_hotplug(struct condition *condition);

void modes_free(struct mode_times *modes);
