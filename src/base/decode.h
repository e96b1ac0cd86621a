/* Bytes to text: the one place where a file's encoding is dealt with. */
#pragma once

#include "base/macros.h"

#include <stdio.h>

/* As read(2). */
typedef ssize_t byte_reader(void *context, char *bytes, size_t size);

/* Reads from the descriptor that `context` points to. */
byte_reader decode_read_descriptor;

/*
 * A stream of the same text in UTF-8, without its byte-order mark. The mark alone says that the
 * bytes are UTF-16 or UTF-32; without one they pass as they are. Reading fails with EILSEQ where
 * they are not what the mark says. Closing it leaves `context` alone. NULL without memory.
 */
FILE *decode_open(byte_reader *reader, void *context);
