/* Matches the segments that appear in the session's folder with the processes that are followed. */
#include "instruments/wall/running/state.h"

#include "base/number.h"
#include "session/session.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* A file is published after it appears, and a folder's time of change is only as fine as a tick. */
#define SETTLING_NS (12 * NS_PER_MS)
#define PATIENCE_NS (50 * NS_PER_MS)

struct place {
    const char *name;
    int64_t own_pid;
    int64_t slot; /* In the commons, or UNKNOWN. */
    int64_t made_ns;
};

static int open_file(const struct inside *inside, const char *name, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%s", inside->session->folder.path, name);
    return open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

static bool open_segment(struct inside *inside, const struct place *place,
                         struct live_segment *segment)
{
    char path[PATH_MAX];
    int descriptor = open_file(inside, place->name, path);
    if (descriptor < 0)
        return false;

    struct stat status;
    bool opened = false;
    if (known(place->slot)) {
        opened = live_segment_open(segment, path, descriptor, commons_slot_offset(place->slot),
                                   COMMONS_SLOT_BYTES);
    } else if (segment_is_live(descriptor) && fstat(descriptor, &status) == 0) {
        opened = live_segment_open(segment, path, descriptor, 0, status.st_size);
        if (!opened)
            inside->search_until_ns = max64(inside->search_until_ns, place->made_ns + NS_PER_S);
    }
    close(descriptor);
    return opened;
}

static void offer(struct inside *inside, struct running_process *process, const struct place *place)
{
    struct live_segment segment;
    if (!process || process->own_pid != place->own_pid ||
        (process->segment.header && place->made_ns <= process->segment_ns) ||
        !open_segment(inside, place, &segment))
        return;

    /* A process that could not read its birth in /proc has a negative guess there. */
    int64_t born_tick = LOAD(segment.header->born_tick);
    if ((born_tick >= 0 && born_tick != process->born_tick) ||
        task_namespaces_differ(LOAD(segment.header->pid_namespace), process->pid_namespace) ||
        (known(place->slot) && LOAD(segment.header->ending) != ENDING_NONE)) {
        live_segment_close(&segment);
        return;
    }

    struct stacks *stacks = session_stacks(inside->session);
    if (stacks && process->segment.header)
        stacks_forget(stacks, process->pid);
    if (stacks)
        stacks_remember(stacks, process->pid);
    live_segment_close(&process->segment);
    process->segment = segment;
    process->segment_ns = place->made_ns;
}

static void offer_to_owner(struct inside *inside, const struct place *place)
{
    offer(inside, running_process_of(inside, place->own_pid), place);
    for (size_t i = 0; inside->namespaced && i < inside->processes.count; i++)
        offer(inside, &inside->processes.items[i], place);
}

static void search_files(struct inside *inside)
{
    DIR *entries = opendir(inside->session->folder.path);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        const char *cursor = entry->d_name;
        struct place place = {entry->d_name, number_scan(&cursor), UNKNOWN};
        if (place.own_pid > 0 && *cursor++ == '-' && known(place.made_ns = number_scan(&cursor)))
            offer_to_owner(inside, &place);
    }
    closedir(entries);
}

static int64_t commons_slots_taken(struct inside *inside)
{
    char path[PATH_MAX];
    if (inside->commons < 0)
        inside->commons = open_file(inside, COMMONS_NAME, path);
    int64_t taken = 0;
    if (pread(inside->commons, &taken, sizeof(taken), offsetof(struct commons, slots_taken)) < 0)
        return 0;
    return clamp64(taken, 0, COMMONS_SLOTS);
}

static void search_commons(struct inside *inside, int64_t taken)
{
    struct commons_tenant *added;
    while ((int64_t)inside->tenants.count < taken && (added = ARRAY_PUSH(&inside->tenants)))
        added->own_pid = UNKNOWN;

    FOR_EACH(tenant, &inside->tenants) {
        int64_t slot = tenant - inside->tenants.items;
        struct segment_header header;
        if (!known(tenant->own_pid) &&
            pread(inside->commons, &header, sizeof(header), commons_slot_offset(slot)) ==
                sizeof(header) &&
            header.magic == SEGMENT_MAGIC)
            *tenant = (struct commons_tenant){header.pid, header.started_ns};
        if (known(tenant->own_pid))
            offer_to_owner(inside,
                           &(struct place){COMMONS_NAME, tenant->own_pid, slot, tenant->made_ns});
    }
}

static bool has_changed(const struct stat *before, const struct stat *after)
{
    return before->st_size != after->st_size || before->st_mtim.tv_sec != after->st_mtim.tv_sec ||
           before->st_mtim.tv_nsec != after->st_mtim.tv_nsec;
}

void find_segments(struct inside *inside, int64_t now_ns)
{
    struct stat status;
    if (!inside->launched || now_ns < inside->next_search_ns)
        return;
    inside->next_search_ns =
        now_ns + (now_ns < inside->search_until_ns + NS_PER_S ? SEARCH_GAP_NS : PATIENCE_NS);
    if (stat(inside->session->folder.path, &status) != 0)
        return;

    int64_t taken = commons_slots_taken(inside);
    if (has_changed(&inside->folder_status, &status) || taken > (int64_t)inside->tenants.count)
        inside->search_until_ns = max64(inside->search_until_ns, now_ns + SETTLING_NS);
    inside->folder_status = status;

    /* The last search comes after that instant, however long we were kept from running. */
    if (inside->searched_ns > inside->search_until_ns)
        return;
    inside->searched_ns = now_ns;
    search_files(inside);
    search_commons(inside, taken);
}
