/*
 * A CPU profile, by sampling with the kernel's cpu-clock event. It needs no PMU and puts nothing
 * inside the program.
 *
 *   sampler_open     while the command waits to be released, or at any time for a running target
 *   sampler_drain    whenever sampler_descriptor is readable
 *   sampler_stop
 *   sampler_collect
 *   sampler_close
 */
#pragma once

#include "model/ops/lookup.h"

enum {
    SAMPLER_USUAL_HZ = 97, /* A prime, so that it does not keep step with the tick. */
    SAMPLER_HIGHEST_HZ = 10000,
    SAMPLER_DEPTH_LIMIT = 128,
    SAMPLER_RECORDS = 100000, /* By default. */
};

enum sampler_target {
    SAMPLE_COMMAND, /* From the next exec of `pid` on, with all that it starts. */
    SAMPLE_PROCESS, /* Every thread of `pid`, and all that they start. */
    SAMPLE_SYSTEM,  /* Every CPU. Of user space it learns only that it was there. */
};

/* A figure of 0 means its default. */
struct sampler_options {
    enum sampler_target target;
    int64_t pid;
    int64_t rate_hz;
    int64_t depth; /* Of stacks; 0 for only the innermost frame. */
    int64_t records;
    bool each_cpu; /* Samples on different CPUs are kept apart. */
    bool user_only;
};

struct sampler;

/* An error's message gives the cause and its remedy. */
int sampler_open(struct sampler **sampler, const struct sampler_options *options,
                 struct error *error);

/* A timer, set so that the buffers never fill. */
int sampler_descriptor(const struct sampler *sampler);

/* Whether the kernel lets this user sample kernel mode too. */
bool sampler_sees_kernel(const struct sampler *sampler);

void sampler_drain(struct sampler *sampler);
void sampler_stop(struct sampler *sampler);

/* Adds the samples, drops and warnings to the finder's profile. */
void sampler_collect(struct sampler *sampler, const struct process_finder *finder);

void sampler_close(struct sampler *sampler);
