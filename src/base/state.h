/* The ledger's states. At every instant a thread is in exactly one. */
#pragma once

/* Identifier, name, colour (Okabe and Ito's palette, safe for colour-blind readers), the nearest
 * of a terminal's 256 colours, and the letter that stands for it where there is no colour. */
#define STATES(X)                       \
    X(RUN, run, 0x009e73, 36, '#')      \
    X(SPIN, spin, 0xe69f00, 214, 's')   \
    X(LOCK, lock, 0xd55e00, 166, 'L')   \
    X(GC, gc, 0xcc79a7, 175, 'G')       \
    X(READY, ready, 0xf0e442, 221, '+') \
    X(SLEEP, sleep, 0x56b4e9, 74, '.')

#define STATE_IDENTIFIER(identifier, ...) STATE_##identifier,
enum state {
    STATES(STATE_IDENTIFIER) STATE_COUNT
};
#undef STATE_IDENTIFIER
