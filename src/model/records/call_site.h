/* A frame as text: "function+0x1c" or "function", then " (file.c:88)" if that is known. */
#pragma once

#include "base/pool.h"
#include "model/records/stack.h"

/* The text belongs to `pool`. NULL without memory. */
const char *call_site_text(struct pool *pool, const struct frame *frame);

/* The reverse, for a site that is known only as text. Without memory it has no function. */
struct frame call_site_parse(struct pool *pool, const char *text);

/* The length of a site's function name: without its offset, file and line. */
size_t call_site_function_length(const char *site);

/* The same, with the offset. */
size_t call_site_symbol_length(const char *site);

/* A stack as text, a frame a line: call sites, or bare names. To free; NULL without memory. */
char *stack_lines(const struct profile *profile, int64_t stack, bool call_sites);
