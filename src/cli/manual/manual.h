/* Man pages and shell completion, written at build time from the commands' own tables. */
#pragma once

#include "cli/command.h"

/* sojourn(1) for NULL. */
void write_man_page(FILE *stream, const struct command *command);

void write_bash_completion(FILE *stream);
void write_zsh_completion(FILE *stream);
