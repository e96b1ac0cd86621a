/* What each thread of a process is doing just now. */
#pragma once

#include "model/profile.h"
#include "render/text/style.h"

/* Samples a process and its children for an instant. The profile stays empty if that fails. */
void threads_poll(int64_t pid, struct profile *profile);

/* A line for each thread: its function, and what it waits for. */
void threads_print(const struct profile *profile, const struct style *style, FILE *stream);
