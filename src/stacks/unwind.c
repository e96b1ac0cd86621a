#include "stacks/unwind.h"

#include <dwarf.h>
#include <string.h>

/* DWARF's numbers for registers. */
enum {
#if defined(__x86_64__)
    FRAME_REGISTER = 6,
    STACK_REGISTER = 7,
    RETURN_REGISTER = 16,
#else
    FRAME_REGISTER = 29,
    RETURN_REGISTER = 30,
    STACK_REGISTER = 31,
#endif
};

/* Pointer authentication signs the bits above these. */
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

/* The caller's stack pointer is a register plus `size`. What is saved lies at offsets from that. */
struct unwind_rule {
    bool is_last;
    bool from_frame_pointer;
    int64_t size;
    int64_t return_at; /* UNKNOWN while it is still in its register, as is the next. */
    int64_t frame_at;
};

static const struct unwind_rule by_frame_pointer = {false, true, 16, -8, -16};

/* False if the register is lost, or kept in a way that takes more than an offset to say. */
static bool find_saved(Dwarf_Frame *frame, int number, int64_t *offset)
{
    Dwarf_Op room[3];
    Dwarf_Op *steps;
    size_t count;
    *offset = UNKNOWN;
    if (dwarf_frame_register(frame, number, room, &steps, &count) != 0)
        return false;
    if (count == 0)
        return !steps;
    if (count > 2 || steps[0].atom != DW_OP_call_frame_cfa ||
        (count == 2 && steps[1].atom != DW_OP_plus_uconst))
        return false;
    *offset = count == 2 ? (int64_t)steps[1].number : 0;
    return true;
}

static struct unwind_rule read_rule(Dwarf_Frame *frame)
{
    struct unwind_rule rule = {0};
    Dwarf_Op *steps;
    size_t count;
    if (dwarf_frame_cfa(frame, &steps, &count) != 0 || count == 0)
        return by_frame_pointer;
    rule.is_last = !find_saved(frame, RETURN_REGISTER, &rule.return_at);
    find_saved(frame, FRAME_REGISTER, &rule.frame_at);
    if (count == 1 && steps->atom == DW_OP_bregx) {
        rule.from_frame_pointer = steps->number == FRAME_REGISTER;
        rule.is_last |= !rule.from_frame_pointer && steps->number != STACK_REGISTER;
        rule.size = (int64_t)steps->number2;
    } else if (steps->atom == DW_OP_breg0 + STACK_REGISTER && !rule.is_last) {
        /* The table of a PLT: its entries, once bound, have pushed nothing. */
        rule.size = (int64_t)steps->number;
    } else if (steps->atom == DW_OP_breg0 + FRAME_REGISTER) {
        /* GCC realigned the stack. It keeps a frame pointer, but not the caller's stack pointer. */
        return by_frame_pointer;
    } else {
        rule.is_last = true;
    }
    return rule;
}

static struct unwind_rule find_rule(struct module *file, uint64_t address)
{
    Dwarf_CFI *tables = file->tables;
    Dwarf_Frame *frame;
    if (!tables || dwarf_cfi_addrframe(tables, address, &frame) != 0)
        return by_frame_pointer;
    struct unwind_rule rule = read_rule(frame);
    free(frame);
    return rule;
}

static struct unwind_rule rule_for(struct unwinder *unwinder, const struct raw_frame *frame)
{
    if (!frame->file)
        return by_frame_pointer;
    uint64_t address = frame->address - frame->is_return;
    int64_t *index = map_at(&unwinder->index_of_address, (uintptr_t)frame->file, address);
    if (index && known(*index))
        return unwinder->rules.items[*index];
    struct unwind_rule rule = find_rule(frame->file, address);
    struct unwind_rule *kept = index ? ARRAY_PUSH(&unwinder->rules) : NULL;
    if (kept) {
        *kept = rule;
        *index = kept - unwinder->rules.items;
    }
    return rule;
}

static bool read_word(const struct stack_copy *copy, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - copy->registers.stack;
    if (copy->size < sizeof(*word) || offset > copy->size - sizeof(*word))
        return false;
    memcpy(word, copy->bytes + offset, sizeof(*word));
    return true;
}

/* Turns the registers into the caller's. */
static bool step(const struct unwind_rule *rule, const struct stack_copy *copy,
                 struct registers *registers)
{
    uint64_t top = (rule->from_frame_pointer ? registers->frame : registers->stack) + rule->size;
    if (rule->is_last || top < registers->stack)
        return false;
    registers->instruction = 0;
#if !defined(__x86_64__)
    registers->instruction = registers->link;
    registers->link = 0;
#endif
    if (known(rule->return_at) && !read_word(copy, top + rule->return_at, &registers->instruction))
        return false;
    /* In an epilogue the slot is already below the stack pointer, and the register is restored. */
    if (known(rule->frame_at))
        read_word(copy, top + rule->frame_at, &registers->frame);
    registers->stack = top;
    registers->instruction &= ADDRESS_MASK;
    return registers->instruction != 0;
}

size_t unwind(struct unwinder *unwinder, struct image *image, const struct stack_copy *copy,
              struct raw_frame *frames, size_t limit)
{
    struct registers registers = copy->registers;
    size_t count = 0;
    while (count < limit) {
        struct raw_frame frame = image_frame(image, registers.instruction, count > 0);
        if (count > 0 && frame.label == unknown_frame_label)
            break;
        frames[count++] = frame;
        struct unwind_rule rule = rule_for(unwinder, &frame);
        if (!step(&rule, copy, &registers))
            break;
    }
    return count;
}

void unwinder_free(struct unwinder *unwinder)
{
    map_free(&unwinder->index_of_address);
    ARRAY_FREE(&unwinder->rules);
}
