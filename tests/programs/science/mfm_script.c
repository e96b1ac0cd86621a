/*
 * Makes the MFM calls that its arguments spell, such as `init:dyn:102:1 start:dyn stop:dyn`.
 * Between `[` and `]`, they are made in a new thread. It fails if a call changes errno.
 */
#include <errno.h>
#include <mfm_timer.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    FIELDS = 8
};

static MFM_LogHandle log_handle = MFM_LOG_STDOUT;

static double cpu_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void quote_line(const char *line, void *prefix)
{
    printf("%s%s\n", (const char *)prefix, line);
}

static void init(const char *name, const int *words, int count)
{
    if (count == 0)
        MFM_TimerInit(name);
    else if (count == 1)
        MFM_TimerInit(name, words[0]);
    else if (count == 2)
        MFM_TimerInit(name, words[0], words[1]);
    else if (count == 3)
        MFM_TimerInit(name, words[0], words[1], words[2]);
    else
        MFM_TimerInit(name, words[0], words[1], words[2], words[3]);
}

static void choose_log(const char *kind, int number)
{
    static char prefix[] = "> ";
    if (strcmp(kind, "callback") == 0)
        log_handle = MFM_LogCallback(quote_line, prefix);
    else if (strcmp(kind, "stream") == 0)
        log_handle = MFM_LogStream(stderr);
    else
        log_handle = strcmp(kind, "handle") == 0 ? number : MFM_LogFile(kind);
}

static void use_nulls(void)
{
    int results[] = {MFM_TimerInit(NULL, MFM_WALL, 1),
                     MFM_TimerStart(NULL),
                     MFM_TimerStop(NULL),
                     MFM_TimerReset(NULL),
                     MFM_TimerPrint(NULL, log_handle),
                     MFM_TimerStamp(NULL)};
    for (size_t i = 0; i < sizeof(results) / sizeof(*results); i++)
        printf("%d\n", results[i]);
}

static void perform(const char *verb, const char *name, const int *numbers, int count)
{
    double stamp = 0;
    for (int call = 0; call < (count ? numbers[0] : 1); call++) {
        if (strcmp(verb, "start") == 0 || strcmp(verb, "pair") == 0)
            MFM_TimerStart(name);
        if (strcmp(verb, "stop") == 0 || strcmp(verb, "pair") == 0)
            MFM_TimerStop(name);
    }
    if (strcmp(verb, "init") == 0)
        init(name, numbers, count);
    else if (strcmp(verb, "reset") == 0)
        MFM_TimerReset(name);
    else if (strcmp(verb, "print") == 0)
        MFM_TimerPrint(name, log_handle);
    else if (strcmp(verb, "log") == 0)
        choose_log(name, numbers[0]);
    else if (strcmp(verb, "nulls") == 0)
        use_nulls();
    else if (strcmp(verb, "stamp") == 0 && MFM_TimerStamp(&stamp) == 0)
        printf("stamp %.9f\n", stamp);
    else if (strcmp(verb, "cpu") == 0)
        printf("cpu %.9f\n", cpu_seconds());
    else if (strcmp(verb, "sleep") == 0)
        nanosleep(&(struct timespec){.tv_nsec = strtol(name, NULL, 10) * 1000000}, NULL);
    if (strcmp(verb, "burn") != 0)
        return;
    for (double end = cpu_seconds() + strtod(name, NULL) / 1000; cpu_seconds() < end;) {
        for (volatile int i = 0; i < 100000; i++)
            continue;
    }
}

static void *run(void *script)
{
    char **word = script;
    for (; *word && strcmp(*word, "]") != 0; word++) {
        if (strcmp(*word, "[") == 0) {
            pthread_t thread;
            pthread_create(&thread, NULL, run, word + 1);
            pthread_join(thread, (void **)&word);
            continue;
        }
        char *rest = *word;
        const char *verb = strsep(&rest, ":");
        const char *name = rest ? strsep(&rest, ":") : "";
        int numbers[FIELDS] = {0};
        int count = 0;
        while (rest && count < FIELDS)
            numbers[count++] = (int)strtol(strsep(&rest, ":"), NULL, 10);
        errno = EDOM;
        perform(verb, name, numbers, count);
        if (errno != EDOM)
            abort();
    }
    return word;
}

int main(int argc, char **argv)
{
    static char buffer[BUFSIZ];
    setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
    run(argv + (argc > 0));
    return 0;
}
