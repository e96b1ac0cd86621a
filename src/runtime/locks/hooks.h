/* Where the lives of the process and its threads touch the account of locks. */
#pragma once

struct thread_state;

void locks_take_settings(void);

/* Writes into a new segment's header what is being measured. */
void locks_describe(void);

void locks_after_fork(void);
void locks_thread_ending(struct thread_state *self);
