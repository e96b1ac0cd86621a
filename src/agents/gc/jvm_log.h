/*
 * The stream through which a JVM writes the log that we asked for. A JVM tells its user of a write
 * that fails, so this one never does: it drops what has no room, and marks the file.
 */
#pragma once

#include "base/macros.h"

/* What the JVM is told to open. Where the option is copied to another JVM, it is harmless. */
#define JVM_LOG_ALIAS "/dev/./././null"

/* The next fopen of the alias gives a stream that writes to `descriptor`, and owns it. */
void jvm_log_offer(int descriptor);
