/* An ELF file whose last bytes are also a stack; else a perf map, a symbol and a journal. */
#include "fuzz/fuzz.h"

#include "stacks/namer.h"
#include "stacks/names.h"
#include "stacks/stacks.h"

#include <elf.h>
#include <fcntl.h>

#define CODE_START UINT64_C(0x10000)
#define STACK_START UINT64_C(0x70000000)

enum {
    STACK_WORDS = 64,
    WALKS = 8,
};

static void name_all(const void *bytes, size_t size)
{
    struct segment_image journal;
    if (!segment_image_of(&journal, bytes, size))
        return;
    struct profile profile = {0};
    struct stack_namer *namer = stack_namer_open(&journal, &profile);
    for (size_t id = 0; id < size; id += 8)
        stack_namer_get_sites(namer, (uint32_t)id);
    stack_namer_close(namer);
    profile_free(&profile);
}

static void walk_all(struct stacks *stacks, const uint8_t *data, size_t size)
{
    /* Odd words point into the code, and even ones into the stack. */
    uint32_t choices[STACK_WORDS] = {0};
    size_t taken = size < sizeof(choices) ? size : sizeof(choices);
    memcpy(choices, data + size - taken, taken);
    uint64_t words[STACK_WORDS];
    for (size_t i = 0; i < STACK_WORDS; i++)
        words[i] = choices[i] & 1 ? CODE_START + choices[i] / 2 % (size + 1)
                                  : STACK_START + choices[i] / 2 % STACK_WORDS * 8;

    for (size_t i = 0; i < WALKS; i++) {
        static struct walk walk;
        struct thread_snapshot snapshot = {
            getpid(), .registers = registers_at(STACK_START, words[i]),
            .bytes = (const char *)words, .size = sizeof(words), .replayed = true};
        if (i % 2)
            registers_set(&snapshot.registers, REGISTER_FP, words[i + WALKS]);
        stacks_walk(stacks, &snapshot, &walk);
        if (!walk.whole && walk.frames[walk.count - 1].text != &stack_cut_frame)
            abort();
        stacks_intern(stacks, &walk);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* A new file each time, since one is read only once. */
    bool is_elf = size >= SELFMAG && !memcmp(data, ELFMAG, SELFMAG);
    char path[64];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    int file = is_elf ? memfd_create("input", 0) : open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (is_elf)
        snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
    struct segment_writer journal;
    if (write(file, data, size) != (ssize_t)size || segment_create(&journal, NULL) != 0)
        abort();
    segment_publish(&journal);

    struct stacks *stacks = stacks_open(&journal);
    stacks_exec(stacks, getpid());
    stacks_map(stacks, getpid(),
               &(struct code_range){CODE_START, CODE_START + size + 1, .path = is_elf ? path : ""});
    walk_all(stacks, data, size);
    char *copy = calloc(1, journal.used + size + 1);
    segment_copy_out(&journal, copy, journal.used);
    name_all(copy, journal.used);
    stacks_close(stacks);
    segment_detach(&journal);

    if (!is_elf) {
        char name[256];
        *(char *)mempcpy(copy, data, size) = '\0';
        name_from_symbol(copy, size % 2, name, sizeof(name));
        name_all(copy, size);
        unlink(path);
    }
    free(copy);
    close(file);
    return 0;
}
