#include "cli/command.h"

#include "base/text.h"
#include "session/launch.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    NEAR_EDITS = 2
};

/* Each is defined in the file of its name. */
#define COMMANDS(X) \
    X(run)          \
    X(stat)         \
    X(list)         \
    X(report)       \
    X(meter)        \
    X(top)          \
    X(lockstat)     \
    X(diff)         \
    X(gc)           \
    X(recover)      \
    X(doctor)

#define DECLARE_COMMAND(name) extern const struct command name##_command;
COMMANDS(DECLARE_COMMAND)
#define LIST_COMMAND(name) &name##_command,
const struct command *const commands[] = {COMMANDS(LIST_COMMAND) NULL};

static void print_overview(FILE *stream)
{
    fputs("Usage: sojourn COMMAND [OPTION...]\n\nSojourn tells you where a program's time went.\n\n"
          "Commands:\n",
          stream);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(stream, "  %-10s%s\n", (*command)->name, (*command)->summary);
    fputs("\nStart with `sojourn run -- PROGRAM`. `sojourn COMMAND --help` has options and "
          "examples.\n",
          stream);
}

static const struct command *find_command(const char *name)
{
    const struct command *near = NULL;
    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
        if (text_distance((*command)->name, name) <=
            (near ? text_distance(near->name, name) - 1 : NEAR_EDITS))
            near = *command;
    }

    if (near)
        complain("there is no command '%s'; did you mean `sojourn %s`?", name, near->name);
    else
        complain("there is no command '%s'; see `sojourn --help`", name);
    return NULL;
}

/* Else a file of ours could become stderr. These close on exec, so programs see none. */
static void fill_closed_descriptors(void)
{
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++) {
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
            return;
    }
}

static void ignore(int signal)
{
    (void)signal;
}

/* So that `ulimit -f` gives an error. Unlike SIG_IGN, a handler does not pass to programs. */
static void survive_size_limit(void)
{
    struct sigaction action;
    if (sigaction(SIGXFSZ, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
        signal(SIGXFSZ, ignore);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_BAD_INPUT;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("sojourn " SOJOURN_VERSION);
        return 0;
    }

    bool help = strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
                strcmp(argv[1], "-h") == 0;
    if (help && argc == 2) {
        print_overview(stdout);
        return 0;
    }

    const struct command *command = find_command(argv[help ? 2 : 1]);
    if (!command)
        return EXIT_BAD_INPUT;
    if (!help)
        return launch_exit(command->main(argc - 1, argv + 1));
    command_print_help(command, stdout);
    return 0;
}

int main(int argc, char **argv)
{
    static char error_buffer[BUFSIZ];
    fill_closed_descriptors();
    survive_size_limit();
    /* So that ranks do not mix their lines. */
    setvbuf(stderr, error_buffer, _IOLBF, sizeof(error_buffer));

    return command_finish(dispatch(argc, argv));
}
