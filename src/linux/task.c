#include "linux/task.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/text.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_USER_TIME = 14,
    STAT_SYSTEM = 15,
    STAT_CHILDREN_USER = 16,
    STAT_CHILDREN_SYSTEM = 17,
    STAT_THREADS = 20,
    STAT_START_TIME = 22,
    STATUS_BYTES = 4096,
};

/* The kernel's encoding of another task's CPU clock. */
enum {
    CLOCK_OF_PROCESS = 2,
    CLOCK_OF_THREAD = 6
};

static int64_t cpu_clock_ns(int64_t id, unsigned kind)
{
    return clock_read_ns((clockid_t)(~(unsigned)id << 3 | kind));
}

struct task_path task_path(int64_t pid, int64_t tid, const char *file)
{
    struct task_path path;
    char *end = stpcpy(stpcpy(path.text, "/proc/"), pid ? format_integer(pid).text : "self");
    if (tid)
        end = stpcpy(stpcpy(end, "/task/"), format_integer(tid).text);
    *end++ = '/';
    text_copy(end, path.text + sizeof(path.text) - end, file);
    return path;
}

int64_t task_parse_schedstat(const char *text, struct task_sample *sample)
{
    sample->cpu_ns = number_scan(&text);
    sample->ready_ns = number_scan(&text);
    return number_scan(&text);
}

static bool read_schedstat(const char *path, struct task_sample *sample)
{
    char text[96];
    if (file_read(path, text, sizeof(text)) <= 0)
        return false;
    task_parse_schedstat(text, sample);
    return true;
}

int64_t task_own_ready_ns(void)
{
    struct task_sample sample;
    /* The kernel makes, and later destroys, an inode for each part of the longer path. */
    if (__libc_single_threaded)
        return read_schedstat("/proc/self/schedstat", &sample) ? sample.ready_ns : UNKNOWN;

    /* Not by /proc/thread-self, since another thread may do the reading. */
    struct task_path path = task_path(0, gettid(), "schedstat");
    if (read_schedstat(path.text, &sample))
        return sample.ready_ns;

    /* The /proc of an outer pid namespace knows us by other numbers. */
    char *link = stpcpy(path.text, "/proc/");
    ssize_t length = readlinkat(AT_FDCWD, "/proc/thread-self", link, sizeof(path.text) / 2);
    stpcpy(link + max64(length, 0), "/schedstat");
    return length > 0 && read_schedstat(path.text, &sample) ? sample.ready_ns : UNKNOWN;
}

struct task_sample task_sample_self(void)
{
    /* The wait comes first: one that strikes between the readings is then never counted early. */
    struct task_sample sample = {.ready_ns = task_own_ready_ns()};
    sample.at_ns = clock_now_ns();
    sample.cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    return sample;
}

#define FLAG_FORKED_NO_EXEC 0x40

bool task_thread_status(int64_t pid, int64_t tid, struct task_status *status)
{
    char text[512];
    if (file_read(task_path(pid, tid, "stat").text, text, sizeof(text)) <= 0)
        return false;

    const char *name = strchr(text, '(');
    char *name_end = strrchr(text, ')');
    if (!name || !name_end || strlen(name_end) < strlen(") S "))
        return false;
    *name_end = '\0';
    text_copy(status->name, sizeof(status->name), name + 1);
    status->state = name_end[2];

    const char *cursor = name_end + strlen(") S");
    int64_t fields[STAT_START_TIME + 1];
    for (int field = STAT_PARENT; field <= STAT_START_TIME; field++)
        fields[field] = number_scan(&cursor);

    status->parent_pid = fields[STAT_PARENT];
    status->only_forked = fields[STAT_FLAGS] & FLAG_FORKED_NO_EXEC;
    status->threads = fields[STAT_THREADS];
    status->cpu_ticks = add_known(fields[STAT_USER_TIME], fields[STAT_SYSTEM]);
    status->system_ticks = add_known(fields[STAT_SYSTEM], fields[STAT_CHILDREN_SYSTEM]);
    status->children_ticks = add_known(fields[STAT_CHILDREN_USER], fields[STAT_CHILDREN_SYSTEM]);
    status->born_tick = fields[STAT_START_TIME];
    return known(status->born_tick);
}

bool task_status(int64_t pid, struct task_status *status)
{
    return task_thread_status(pid, 0, status);
}

bool task_sample(int64_t pid, int64_t tid, struct task_sample *sample)
{
    *sample = (struct task_sample){.cpu_ns = UNKNOWN, .ready_ns = UNKNOWN};
    read_schedstat(task_path(pid, tid, "schedstat").text, sample);
    sample->at_ns = clock_now_ns();
    if (!pid)
        sample->cpu_ns = known_or(cpu_clock_ns(tid, CLOCK_OF_THREAD), sample->cpu_ns);

    /* Some kernels and sandboxes have no schedstat. */
    struct task_status status;
    if (!known(sample->cpu_ns) && task_thread_status(pid, tid, &status))
        sample->cpu_ns = known_or(status.cpu_ticks, 0) * task_tick_ns();
    return known(sample->cpu_ns);
}

/* What follows `key` in the file `status`, which is read into `text`; or "". */
static const char *find_in_status(int64_t pid, int64_t tid, const char *key,
                                  char text[STATUS_BYTES])
{
    file_read(task_path(pid, tid, "status").text, text, STATUS_BYTES);
    const char *line = strstr(text, key);
    return line ? line + strlen(key) : "";
}

/* The last number on that line, or UNKNOWN. */
static int64_t read_status_number(int64_t pid, int64_t tid, const char *key)
{
    char text[STATUS_BYTES];
    const char *cursor = find_in_status(pid, tid, key, text);
    int64_t last = UNKNOWN;
    for (int64_t number; known(number = number_scan(&cursor));)
        last = number;
    return last;
}

bool task_catches(int64_t pid, int signal)
{
    char text[STATUS_BYTES];
    return strtoull(find_in_status(pid, 0, "\nSigCgt:", text), NULL, 16) >> (signal - 1) & 1;
}

int64_t task_next_number(DIR *folder)
{
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int64_t number;
        if (number_parse(entry->d_name, 0, INT32_MAX, &number))
            return number;
    }

    if (folder)
        closedir(folder);
    return UNKNOWN;
}

int64_t task_next_child(FILE *list)
{
    char word[16];
    int64_t pid;
    if (list && fscanf(list, "%15s", word) == 1 && number_parse(word, 1, INT32_MAX, &pid))
        return pid;

    if (list)
        fclose(list);
    return UNKNOWN;
}

int64_t task_tick_ns(void)
{
    /* sysconf would cost every measured process a page fault. */
    int64_t hertz = (int64_t)getauxval(AT_CLKTCK);
    return NS_PER_S / (hertz ? hertz : sysconf(_SC_CLK_TCK));
}

int64_t task_seccomp_filters(void)
{
    int64_t count = read_status_number(0, 0, "\nSeccomp_filters:");
    return known(count) ? count
                        : read_status_number(0, 0, "\nSeccomp:") > 0; /* Before Linux 5.9. */
}

int64_t task_process_of(int64_t tid)
{
    return read_status_number(tid, 0, "\nTgid:");
}

struct task_switches task_switches(int64_t pid, int64_t tid)
{
    char text[STATUS_BYTES];
    const char *cursor = find_in_status(pid, tid, "\nvoluntary_ctxt_switches:", text);
    struct task_switches switches = {known_or(number_scan(&cursor), 0)};
    cursor += strcspn(cursor, "\t");
    switches.involuntary = known_or(number_scan(&cursor), 0);
    return switches;
}

int64_t task_own_id(int64_t pid, int64_t tid)
{
    return known_or(read_status_number(pid, tid, "\nNSpid:"), tid);
}

int64_t task_pid_namespace(int64_t pid, int64_t own_pid)
{
    enum {
        LOW_PIDS = 1000
    };
    struct stat link;
    return own_pid < LOW_PIDS && stat(task_path(pid, 0, "ns/pid").text, &link) == 0
               ? (int64_t)link.st_ino
               : 0;
}

int64_t task_process_cpu_ns(int64_t pid)
{
    return cpu_clock_ns(pid, CLOCK_OF_PROCESS);
}

int64_t task_birth_ns(int64_t born_tick, const struct task_sample *sample)
{
    int64_t latest_ns = sample->at_ns - known_or(sample->cpu_ns, 0) - known_or(sample->ready_ns, 0);
    if (!known(born_tick))
        return latest_ns;
    int64_t boot_ns = clock_read_ns(CLOCK_BOOTTIME);
    int64_t suspended_ns = max64(boot_ns - clock_now_ns(), 0);
    return min64(latest_ns, (born_tick + 1) * task_tick_ns() - suspended_ns);
}

int64_t task_allowed_cpus(int64_t tid)
{
    cpu_set_t allowed[8];
    return sched_getaffinity((pid_t)tid, sizeof(allowed), allowed) == 0
               ? CPU_COUNT_S(sizeof(allowed), allowed)
               : UNKNOWN;
}

bool task_name(int64_t pid, int64_t tid, char name[TASK_NAME_BYTES])
{
    char line[TASK_NAME_BYTES + 1];
    bool found = file_read_line(task_path(pid, tid, "comm").text, line, sizeof(line)) >= 0;
    if (found)
        text_copy(name, TASK_NAME_BYTES, line);
    return found;
}

ssize_t task_command(int64_t pid, char *words, size_t size)
{
    ssize_t length = file_read(task_path(pid, 0, "cmdline").text, words, size);
    ssize_t end = length;
    while (end > 0 && !words[end - 1])
        end--;
    /* A process that sets its title pads it with NULs. One more NUL is an empty argument. */
    return length - end > 2 ? end + (end > 0) : length;
}

bool task_getenv(int64_t pid, const char *name, char **value)
{
    FILE *settings = fopen(task_path(pid, 0, "environ").text, "re");
    size_t length = strlen(name);
    char *setting = NULL;
    bool any = false;
    *value = NULL;
    for (size_t size = 0; settings && !*value && getdelim(&setting, &size, '\0', settings) > 0;) {
        any = true;
        if (strncmp(setting, name, length) == 0 && setting[length] == '=')
            *value = strdup(setting + length + 1);
    }

    free(setting);
    if (settings)
        fclose(settings);
    return any;
}

int64_t task_last_pid(int descriptor)
{
    char text[128];
    text[max64(pread(descriptor, text, sizeof(text) - 1, 0), 0)] = '\0';
    const char *space = strrchr(text, ' ');
    const char *cursor = space ? space : text;
    return number_scan(&cursor);
}
