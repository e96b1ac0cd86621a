/*
 * Off the CPU only sp and pc are known, and the tables may ask for the frame pointer or the link
 * register. These find them again. Where the stack allows two readings they take neither, because
 * frames that have returned are still there, and look like live ones.
 */
#pragma once

#include "stacks/cursor.h"

/* Gives the cursor the frame pointer of its function. */
bool search_frame_pointer(struct cursor *cursor);

enum search_result {
    SEARCH_FAILED,
    SEARCH_CALLER,    /* The cursor is at the caller. */
    SEARCH_SOME_CALL, /* It is at one of several calls that the caller makes of the function. */
    SEARCH_CALLERS_CALLER, /* It is one further up: there is no telling who the caller is. */
};

/* Leaves a function that has no frame, whose tables are missing or ask for the link register. */
enum search_result search_leaf_caller(struct cursor *cursor);
