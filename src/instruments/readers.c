#include "instruments/readers.h"

#include "instruments/locks/read_locks.h"

/* In the order of their calls. */
static journal_reader *const journal_readers[] = {
    NULL,
};

const struct readers instrument_readers = {read_user_locks, journal_readers};
