#include "meter/bpf/exits.h"

#include "base/array.h"
#include "base/map.h"
#include "meter/bpf/instruction.h"

#include <errno.h>
#include <unistd.h>

#define NOT_ALL_CODE "its code seems to hold data, or instructions that Sojourn does not know"

enum {
    X86_LOCK_PREFIX = 0xf0
};

struct search {
    const struct program_file *file;
    uint64_t entry;
    struct exits *exits;
    struct map decoded;      /* The addresses of instructions. */
    ARRAY(uint64_t) targets; /* Addresses that must prove to be among them. */
    struct error *error;
};

static int add_exit(struct search *search, uint64_t address, bool is_return)
{
    struct exits *exits = search->exits;
    /* Two probes on one instruction fire in no set order, and no time lies between them. */
    if (address == search->entry)
        return 0;
    if (exits->count == EXIT_LIMIT)
        return FAIL(search->error, E2BIG, "it has over %d ways out", EXIT_LIMIT);
    exits->items[exits->count++] = (struct exit){address, is_return};
    return 0;
}

static int note_flow(struct search *search, struct code_range range, uint64_t address,
                     const struct instruction *instruction)
{
    uint64_t target = instruction->target;
    if (instruction->flow == FLOW_ONWARD)
        return 0;
    if (instruction->flow == FLOW_RETURN)
        return add_exit(search, address, true);

    /* A jump to the entry looks like a new call, so the time until then is taken first. */
    if (instruction->flow == FLOW_JUMP && target != search->entry &&
        (target - range.start < range.size || (known(program_file_offset(search->file, target)) &&
                                               program_file_range(search->file, target, &range))))
        return ARRAY_APPEND(&search->targets, target)
                   ? 0
                   : FAIL(search->error, ENOMEM, "out of memory");
    /* With a frame it is a switch, which stays inside. */
    return program_file_is_frameless(search->file, address) ? add_exit(search, address, false) : 0;
}

static int decode(struct search *search, struct code_range range, const uint8_t *code)
{
    struct instruction instruction;
    bool takes_own_address = false;
    bool has_computed_jump = false;
    for (uint64_t at = 0; at < range.size; at += instruction.bytes) {
        uint64_t address = range.start + at;
        if (!instruction_decode(code + at, range.size - at, address, &instruction))
            return FAIL(search->error, EINVAL, NOT_ALL_CODE);
        /* glibc jumps over that prefix while a program has one thread. */
        if (!map_put(&search->decoded, address, 0, true) ||
            (code[at] == X86_LOCK_PREFIX && !map_put(&search->decoded, address + 1, 0, true)))
            return FAIL(search->error, ENOMEM, "out of memory");
        int result = note_flow(search, range, address, &instruction);
        if (result < 0)
            return result;
        has_computed_jump |= instruction.flow == FLOW_COMPUTED_JUMP;
        takes_own_address |= instruction.flow == FLOW_ONWARD && instruction.target > range.start &&
                             instruction.target - range.start < range.size;
    }
    /* If not to jump there, then to read from there. */
    return takes_own_address && !has_computed_jump ? FAIL(search->error, EINVAL, NOT_ALL_CODE) : 0;
}

static bool is_decoded(const struct search *search, uint64_t address)
{
    return known(map_get(&search->decoded, address, 0));
}

static int reach(struct search *search, uint64_t address)
{
    struct code_range range;
    if (is_decoded(search, address))
        return 0;
    if (!program_file_range(search->file, address, &range))
        return FAIL(search->error, EINVAL,
                    "it is not in the file's unwind table (Go's functions never are)");

    int64_t offset = program_file_offset(search->file, range.start);
    bool is_new = !is_decoded(search, range.start) && known(offset) &&
                  range.size <= (uint64_t)search->file->status.st_size;
    uint8_t *code = is_new ? malloc(range.size) : NULL;
    int result = 0;
    if (code && pread(search->file->descriptor, code, range.size, offset) == (ssize_t)range.size)
        result = decode(search, range, code);
    free(code);
    return result < 0 || is_decoded(search, address) ? result
                                                     : FAIL(search->error, EINVAL, NOT_ALL_CODE);
}

int exits_find(const struct program_file *file, uint64_t entry, struct exits *exits,
               struct error *error)
{
    if (instruction_problem)
        return FAIL(error, ENOSYS, "%s", instruction_problem);
    struct search search = {file, entry, exits, .error = error};
    exits->count = 0;
    int result = reach(&search, entry);
    for (size_t i = 0; result == 0 && i < search.targets.count; i++)
        result = reach(&search, search.targets.items[i]);
    map_free(&search.decoded);
    ARRAY_FREE(&search.targets);
    bool returns = false;
    for (size_t i = 0; i < exits->count; i++)
        returns |= exits->items[i].is_return;
    if (result == 0 && !returns)
        return FAIL(error, EINVAL, "it is empty, never returns, or only jumps to another function");
    return result;
}
