/* Programs that confine themselves with seccomp. */
#pragma once

#include "base/macros.h"

/* Whether the program has put itself under a seccomp filter that our system calls would violate. */
extern bool sandboxed;
