/*
 * Without `sojourn run`, nothing tells an OpenMP worker which region started its section. Its
 * regions then stand at the top, apart from the main thread's share of the same work.
 */
#pragma once

#include "model/profile.h"

/*
 * Gives another thread's outermost region the parent that the main thread's region of that name
 * has, if it has only one. Parents then cross threads, so the profile is fit only for paths_build.
 * False without memory.
 */
bool profile_place_workers(struct profile *profile);
