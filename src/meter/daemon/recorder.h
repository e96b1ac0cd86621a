/*
 * Writes history on a thread of its own, so that a slow disk holds up neither the rotation nor
 * yielding. What cannot be written stays pending, and goes into the next sample that can.
 */
#pragma once

#include "meter/rotation.h"

struct recorder;

/* Fails only if the file is not a history that can be used. */
int recorder_start(struct recorder **recorder, const struct rotation *rotation, int64_t limit_bytes,
                   struct error *error);

/* Takes what the rotation has not saved, as of now. With nothing, it only notes the time. */
void recorder_take(struct recorder *recorder, struct rotation *rotation);

/* 0, or why the latest write failed. */
int recorder_health(struct recorder *recorder, struct error *error);

/* Writes what is pending. */
void recorder_stop(struct recorder *recorder);
