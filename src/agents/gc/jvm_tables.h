/* Two small changes to a HotSpot JVM, at addresses from the tables that it has for debuggers. */
#pragma once

typedef void *jvm_symbol_finder(const char *name);

/* Before it is created: its compilers are to say which method each instruction is from. */
void jvm_ask_for_exact_lines(jvm_symbol_finder *find);

/* Once it is created: takes an option out of the list that the program can ask for. */
void jvm_hide_option(jvm_symbol_finder *find, const char *option);
