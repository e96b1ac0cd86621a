/* Reads .eh_frame, as far as it takes to follow the stack pointer and the frame pointer. */
#include "linux/object.h"
#include "runtime/stacks/unwind.h"

#include <string.h>

#if defined(__x86_64__)
#define FP_REGISTER 6
#define SP_REGISTER 7
#else
#define FP_REGISTER 29
#define SP_REGISTER 31
#endif

enum {
    LARGEST_WRAPPER_BYTES = 320,
    REMEMBERED_ROWS = 4,
    UNTRACEABLE = 1, /* As a slot, which is otherwise 0 or negative. */
    /* Encodings of pointers. */
    UNSIGNED_4 = 0x03,
    RELATIVE_SIGNED_4 = 0x1b,
    INDEXED_SIGNED_4 = 0x3b,
};

/* DWARF's call frame instructions. The last three carry an operand in their low six bits. */
enum {
    NOP = 0x00,
    ADVANCE_1 = 0x02,
    ADVANCE_2,
    ADVANCE_4,
    OFFSET_EXTENDED,
    RESTORE_EXTENDED,
    UNDEFINED,
    SAME_VALUE,
    IN_REGISTER,
    REMEMBER,
    RECALL,
    BASE,
    BASE_REGISTER,
    BASE_OFFSET,
    BASE_EXPRESSION,
    EXPRESSION,
    OFFSET_SIGNED,
    TOGGLE_SIGNING = 0x2d,
    ARGUMENTS_SIZE,
    ADVANCE = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0,
};

struct row {
    int64_t base_register;
    int64_t base_offset;
    int64_t return_slot;
    int64_t fp_slot;
};

struct machine {
    const uint8_t *at;
    uintptr_t location;
    int64_t code_unit;
    int64_t data_unit;
    int64_t return_register;
    struct row row;
    struct row initial;
    size_t remembered_count;
    struct row remembered[REMEMBERED_ROWS];
};

static int64_t read_fixed(struct machine *machine, size_t size)
{
    uint32_t value = 0;
    memcpy(&value, machine->at, size);
    machine->at += size;
    return (int32_t)value;
}

static int64_t read_number(struct machine *machine, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = *machine->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80 && shift < 63);
    return (int64_t)(is_signed && byte & 0x40 ? value | UINT64_MAX << shift : value);
}

static void skip_block(struct machine *machine)
{
    int64_t size = read_number(machine, false);
    machine->at += size;
}

static void set_slot(struct machine *machine, int64_t number, int64_t slot)
{
    if (number == machine->return_register)
        machine->row.return_slot = slot;
    else if (number == FP_REGISTER)
        machine->row.fp_slot = slot;
}

/* An instruction whose first operand is a register that is being saved or restored. */
static void place_register(struct machine *machine, unsigned instruction, int64_t number)
{
    int64_t slot = UNTRACEABLE;
    if (instruction == OFFSET || instruction == OFFSET_EXTENDED || instruction == OFFSET_SIGNED)
        slot = read_number(machine, instruction == OFFSET_SIGNED) * machine->data_unit;
    else if (instruction == RESTORE || instruction == RESTORE_EXTENDED)
        slot = number == FP_REGISTER ? machine->initial.fp_slot : machine->initial.return_slot;
    else if (instruction == SAME_VALUE)
        slot = 0;
    else if (instruction == IN_REGISTER)
        read_number(machine, false);
    else if (instruction == EXPRESSION)
        skip_block(machine);
    set_slot(machine, number, slot);
}

static bool execute(struct machine *machine)
{
    unsigned byte = *machine->at++;
    unsigned instruction = byte & RESTORE ? byte & RESTORE : byte;
    switch (instruction) {
    case ADVANCE:
        machine->location += (byte - ADVANCE) * machine->code_unit;
        return true;

    case ADVANCE_1:
    case ADVANCE_2:
    case ADVANCE_4:
        machine->location += read_fixed(machine, 1U << (byte - ADVANCE_1)) * machine->code_unit;
        return true;

    case OFFSET:
    case RESTORE:
        place_register(machine, instruction, byte - instruction);
        return true;

    case OFFSET_EXTENDED:
    case OFFSET_SIGNED:
    case RESTORE_EXTENDED:
    case UNDEFINED:
    case SAME_VALUE:
    case IN_REGISTER:
    case EXPRESSION:
        place_register(machine, instruction, read_number(machine, false));
        return true;

    case REMEMBER:
        if (machine->remembered_count == REMEMBERED_ROWS)
            return false;
        machine->remembered[machine->remembered_count++] = machine->row;
        return true;

    case RECALL:
        if (!machine->remembered_count)
            return false;
        machine->row = machine->remembered[--machine->remembered_count];
        return true;

    case BASE:
    case BASE_REGISTER:
    case BASE_OFFSET:
        if (instruction != BASE_OFFSET)
            machine->row.base_register = read_number(machine, false);
        if (instruction != BASE_REGISTER)
            machine->row.base_offset = read_number(machine, false);
        return true;

    case BASE_EXPRESSION:
        machine->row.base_register = UNKNOWN;
        skip_block(machine);
        return true;

    case ARGUMENTS_SIZE:
        read_number(machine, false);
        return true;

    default:
        return instruction == NOP || instruction == TOGGLE_SIGNING;
    }
}

static bool run(struct machine *machine, const uint8_t *end, uintptr_t pc)
{
    while (machine->at < end && machine->location <= pc) {
        if (!execute(machine))
            return false;
    }
    return true;
}

/* Whether the entries that share this header have the form that compilers give them. */
static bool read_augmentation(struct machine *machine, const char *letters)
{
    static const uint8_t pointer_bytes[] = {8, 0, 2, 4, 8, 0, 0, 0};
    struct machine data = *machine;
    read_number(&data, false);
    skip_block(machine);
    for (const char *letter = letters + 1; *letter == 'P' || *letter == 'L' || *letter == 'R';
         letter++) {
        uint8_t encoding = *data.at++;
        if (*letter == 'R')
            return encoding == RELATIVE_SIGNED_4;
        if (*letter == 'P')
            data.at += pointer_bytes[encoding % COUNT_OF(pointer_bytes)];
    }
    return false;
}

static bool run_header(struct machine *machine, const uint8_t *header)
{
    machine->at = header;
    int64_t size = read_fixed(machine, 4);
    const uint8_t *end = machine->at + size;
    const char *letters = (const char *)machine->at + 5; /* Past its kind and version. */
    if (size <= 0 || *letters != 'z')
        return false;

    machine->at = (const uint8_t *)letters + strlen(letters) + 1;
    machine->code_unit = read_number(machine, false);
    machine->data_unit = read_number(machine, true);
    machine->return_register = read_number(machine, false);
    if (!read_augmentation(machine, letters) || !run(machine, end, UINTPTR_MAX))
        return false;
    machine->initial = machine->row;
    return true;
}

/* The entry of the last function that starts at or before `pc`, or NULL. */
static const uint8_t *find_entry(uintptr_t pc)
{
    struct index {
        uint8_t version;
        uint8_t encodings[3];
        int32_t entries_at;
        uint32_t count;
        struct {
            int32_t start;
            int32_t entry;
        } rows[];
    };
    static const uint8_t expected[] = {RELATIVE_SIGNED_4, UNSIGNED_4, INDEXED_SIGNED_4};
    struct loaded_object object;
    if (!object_find(pc, &object) || !object.frame_index)
        return NULL;

    const struct index *index = (const void *)object.frame_index;
    if (index->version != 1 || memcmp(index->encodings, expected, sizeof(expected)) != 0)
        return NULL;

    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if ((uintptr_t)index + index->rows[middle].start <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? object.frame_index + index->rows[low - 1].entry : NULL;
}

static struct unwind_rule rule_of(const struct row *row, int64_t function_bytes)
{
    const int64_t word = sizeof(uintptr_t);
    if ((row->base_register != SP_REGISTER && row->base_register != FP_REGISTER) ||
        (uint64_t)row->base_offset >> 24 || row->return_slot >= 0 || row->fp_slot > 0 ||
        min64(row->return_slot, row->fp_slot) < INT16_MIN * word)
        return (struct unwind_rule){0};

    return (struct unwind_rule){
        .frame_bytes = row->base_offset,
        .flags = UNWIND_USABLE | (row->base_register == FP_REGISTER ? UNWIND_FROM_FP : 0) |
                 (function_bytes <= LARGEST_WRAPPER_BYTES ? UNWIND_MAY_WRAP : 0),
        .return_slot = (int16_t)(row->return_slot / word),
        .fp_slot = (int16_t)(row->fp_slot / word),
    };
}

struct unwind_rule unwind_read_rule(uintptr_t pc, uintptr_t *function)
{
    pc--; /* A call that never returns can be a function's last instruction. */
    *function = 0;
    struct machine entry = {.at = find_entry(pc)};
    int64_t size = entry.at ? read_fixed(&entry, 4) : 0;
    if (size <= 0)
        return (struct unwind_rule){0};

    const uint8_t *body = entry.at;
    struct machine machine = {0};
    if (!run_header(&machine, body - read_fixed(&entry, 4)))
        return (struct unwind_rule){0};

    uintptr_t start = (uintptr_t)entry.at;
    start += read_fixed(&entry, 4);
    int64_t function_bytes = read_fixed(&entry, 4);
    skip_block(&entry);
    machine.at = entry.at;
    machine.location = start;
    if (pc - start >= (uint64_t)function_bytes || !run(&machine, body + size, pc))
        return (struct unwind_rule){0};
    *function = start;
    return rule_of(&machine.row, function_bytes);
}
