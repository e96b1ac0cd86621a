/*
 * The daemon has four threads: one answers the control socket, one keeps time for the rotation, one
 * writes history (recorder.h) and one serves HTTP (metrics.c). The first two hold `lock` whenever
 * they are awake, and never wait for a client or for history; the HTTP thread takes it only to copy
 * the totals. The recorder's lock comes after it.
 */
#pragma once

#include "meter/daemon/recorder.h"
#include "meter/daemon/yielding.h"

#include <pthread.h>

struct daemon {
    pthread_mutex_t lock;
    struct machine machine;
    struct command_table table;
    const char *table_path; /* NULL for the default. */
    struct rotation rotation;
    struct yielding yielding;
    struct recorder *recorder;
    int64_t history_ticks;
    int64_t history_due_tick;
    bool unremembered; /* Which CPUs are on could not be written. */
    struct cpus online;
    struct MHD_Daemon *http;
    char metrics_url[128]; /* Empty if it does not listen. */
};

/* How many CPUs this machine could ever have. */
int hotplug_cpu_count(void);

/* Brings the rotation up to date with the CPUs that exist and are online. */
void hotplug_check(struct daemon *daemon);

/* Which CPUs are on, and their intervals, kept beside the history for the next start. */
int remember_cpus(const struct rotation *rotation, struct error *error);
void recall_cpus(struct rotation *rotation);

/*
 * Obeys a line of control words, or else changes nothing. Writes tagged lines (meter/wire.h).
 * `refusal` is NULL for the operator, and else says what control requires.
 */
int control_obey(struct daemon *daemon, const char *words, const char *refusal, FILE *reply);

/* Whether the words would be obeyed from the operator. */
int control_check(const struct daemon *daemon, const char *words, struct error *error);

/* NULL if a socket's peer is root, our own user or in the group; else what control requires. */
const char *operator_refusal(int socket);

/* STATUS, as plain lines. */
void status_print(struct daemon *daemon, FILE *stream);

/* `address` is HOST:PORT, :PORT or PORT. Requests wait for the lock, so stop without holding it. */
int metrics_start(struct daemon *daemon, const char *address, struct error *error);
void metrics_stop(struct daemon *daemon);

void prometheus_write(const struct profile *profile, FILE *stream);
