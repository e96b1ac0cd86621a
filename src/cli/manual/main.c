#include "cli/manual/manual.h"

#include <limits.h>

static const char *folder;

static FILE *create(const char *prefix, const char *name, const char *suffix)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s%s%s", folder, prefix, name, suffix);
    FILE *stream = fopen(path, "we");
    if (!stream) {
        perror(path);
        exit(1);
    }
    return stream;
}

/* The linker calls this instead of the command's own main. */
int __wrap_main(int argc, char **argv);

int __wrap_main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_BAD_INPUT;
    folder = argv[1];
    write_man_page(create("man1/sojourn", "", ".1"), NULL);
    for (const struct command *const *command = commands; *command; command++)
        write_man_page(create("man1/sojourn-", (*command)->name, ".1"), *command);
    write_bash_completion(create("", "sojourn", ".bash"));
    write_zsh_completion(create("", "_sojourn", ""));
    return fflush(NULL) != 0;
}
