#include "stacks/instruction.h"

#if defined(__x86_64__)

#include <string.h>

/*
 * What follows each opcode. m: ModRM. b, w, d: 1, 2 or 4 bytes. z: 2 or 4, by the operand's size.
 * v: 2, 4 or 8. B, Z: ModRM and then b or z. f: as those for `test`, else m. o: 8 bytes. e: 3.
 * p: it is a prefix. x: it is invalid, or an escape.
 */
static const char one_byte[] = "mmmmbzxxmmmmbzxxmmmmbzxxmmmmbzxx"
                               "mmmmbzpxmmmmbzpxmmmmbzpxmmmmbzpx"
                               "pppppppppppppppp................"
                               "xxxmppppzZbB....bbbbbbbbbbbbbbbb"
                               "BZxBmmmmmmmmmmmm..........x....."
                               "oooo....bz......bbbbbbbbvvvvvvvv"
                               "BBw.xxBZe.w..bx.mmmmxxx.mmmmmmmm"
                               "bbbbbbbbddxb....p.pp..ff......mm";
static const char two_bytes[] = "mmmmx.....x.xm.Bmmmmmmmmmmmmmmmm"
                                "mmmmxxxxmmmmmmmm......x.xxxxxxxx"
                                "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm"
                                "mmmmmmmmmmmmmmmmBBBBmmm.mmmmmmmm"
                                "ddddddddddddddddmmmmmmmmmmmmmmmm"
                                "...mBmxx...mBmmmmmmmmmmmmmBmmmmm"
                                "mmBmBBBm........mmmmmmmmmmmmmmmm"
                                "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm";

enum {
    RSP = 4,
    RBP = 5,
    R11 = 11,
    RIP = 16,
    NO_REGISTER,
    TWO_BYTES = 0x100, /* Added to the opcode. */
    VECTOR = 0x200,
};

struct parts {
    unsigned opcode;
    unsigned rex;
    unsigned reg;
    unsigned operand; /* The other register, if it is no memory. */
    unsigned base;    /* Of memory without an index. */
    int64_t displacement;
    int64_t immediate;
};

static int64_t take(const uint8_t **at, unsigned size)
{
    uint64_t value = 0;
    memcpy(&value, *at, size);
    *at += size;
    return size ? (int64_t)(value << (64 - 8 * size)) >> (64 - 8 * size) : 0;
}

static char take_opcode(const uint8_t **at, struct parts *parts)
{
    unsigned first = *(*at)++;
    unsigned map = 1;
    if (first == 0xc4 || first == 0xc5 || first == 0x62) {
        map = first == 0xc5 ? 1 : **at & 7;
        *at += first == 0xc5 ? 1 : first == 0xc4 ? 2 : 3;
    } else if (first != 0x0f) {
        parts->opcode = first;
        return one_byte[first];
    } else if (**at == 0x38 || **at == 0x3a) {
        map = *(*at)++ == 0x38 ? 2 : 3;
    }

    unsigned last = *(*at)++;
    parts->opcode = last + (first == 0x0f && map == 1 ? TWO_BYTES : VECTOR);
    if (map == 1)
        return two_bytes[last];
    return map == 3 ? 'B' : 'm';
}

static void take_modrm(const uint8_t **at, struct parts *parts)
{
    unsigned modrm = *(*at)++;
    unsigned mode = modrm >> 6;
    unsigned low = modrm & 7;
    parts->reg = (modrm >> 3 & 7) | (parts->rex & 4) << 1;
    if (mode == 3) {
        parts->operand = low | (parts->rex & 1) << 3;
        return;
    }

    bool has_sib = low == RSP;
    bool indexed = has_sib && ((**at >> 3 & 7) != RSP || (parts->rex & 2));
    if (has_sib)
        low = *(*at)++ & 7;
    bool baseless = mode == 0 && low == RBP;
    if (!has_sib && baseless)
        parts->base = RIP;
    else if (!indexed && !baseless)
        parts->base = low | (parts->rex & 1) << 3;
    parts->displacement = take(at, mode == 1 ? 1 : mode == 2 || baseless ? 4 : 0);
}

/* Returns the instruction's size, or 0. Reads up to twice the longest. */
static unsigned split(const uint8_t *code, struct parts *parts)
{
    const uint8_t *at = code;
    bool narrow = false;
    for (; one_byte[*at] == 'p' && at < code + 12; at++) {
        narrow |= *at == 0x66;
        parts->rex = (*at & 0xf0) == 0x40 ? *at : 0;
    }
    bool wide = parts->rex & 8;

    char form = take_opcode(&at, parts);
    if (form == 'x' || form == 'p')
        return 0;
    if (strchr("mBZf", form))
        take_modrm(&at, parts);
    if (form == 'f' && (parts->reg & 7) < 2)
        form = parts->opcode & 1 ? 'Z' : 'B';

    unsigned size = 0;
    if (form == 'b' || form == 'B')
        size = 1;
    else if (form == 'w' || form == 'e' || form == 'd')
        size = form == 'w' ? 2 : form == 'e' ? 3 : 4;
    else if (form == 'o' || (form == 'v' && wide))
        size = 8;
    else if (form == 'z' || form == 'Z' || form == 'v')
        size = narrow && !wide ? 2 : 4;
    parts->immediate = take(&at, size);
    return (unsigned)(at - code);
}

static bool find_flow(const struct parts *parts, uint64_t next, struct instruction *instruction)
{
    unsigned opcode = parts->opcode;
    if (opcode == 0xe8 || opcode == 0xe9 || opcode == 0xeb) {
        instruction->effect = opcode == 0xe8 ? EFFECT_CALL : EFFECT_JUMP;
        instruction->target = next + parts->immediate;
    } else if (opcode >> 4 == 7 || opcode >> 4 == (TWO_BYTES + 0x80) >> 4) {
        instruction->effect = EFFECT_BRANCH;
        instruction->target = next + parts->immediate;
    } else if (opcode == 0xff && (parts->reg == 2 || parts->reg == 4)) {
        instruction->effect = parts->reg == 2 ? EFFECT_CALL : EFFECT_JUMP;
        instruction->slot = parts->base == RIP ? next + parts->displacement : 0;
    } else if (opcode == 0xc2 || opcode == 0xc3 || opcode == TWO_BYTES + 0x0b || opcode == 0xf4) {
        instruction->effect = EFFECT_STOP;
    }
    return instruction->effect != EFFECT_NONE;
}

/* to = from + *amount */
static enum effect effect_of_move(unsigned to, unsigned from, int64_t *amount)
{
    if (to == RSP && from == RBP)
        return EFFECT_FROM_FP;
    if (to == RBP && from == RSP)
        return EFFECT_SET_FP;

    *amount = -*amount;
    if (to == RSP)
        return from == RSP ? EFFECT_GROW : EFFECT_DYNAMIC;
    if (to == R11 && (from == RSP || from == R11))
        return from == RSP ? EFFECT_LIMIT_FROM_SP : EFFECT_LOWER_LIMIT;
    return EFFECT_NONE;
}

static enum effect effect_of_arithmetic(const struct parts *parts, int64_t *amount)
{
    enum {
        ADD = 0,
        AND = 4,
        SUB = 5
    };

    switch (parts->opcode) {
    case 0x81:
    case 0x83:
        *amount = parts->reg == ADD ? parts->immediate : -parts->immediate;
        if (parts->reg == ADD || parts->reg == SUB)
            return effect_of_move(parts->operand, parts->operand, amount);
        return parts->reg == AND && parts->operand == RSP ? EFFECT_ALIGN : EFFECT_NONE;
    case 0x89:
        return effect_of_move(parts->operand, parts->reg, amount);
    case 0x8b:
        return effect_of_move(parts->reg, parts->operand, amount);
    case 0x8d:
        *amount = parts->displacement;
        return effect_of_move(parts->reg, parts->base, amount);
    case 0x01:
    case 0x21:
    case 0x29:
        return parts->operand == RSP ? EFFECT_DYNAMIC : EFFECT_NONE;
    case 0x03:
    case 0x23:
    case 0x2b:
        return parts->reg == RSP ? EFFECT_DYNAMIC : EFFECT_NONE;
    case 0x39:
        return parts->operand == RSP && parts->reg == R11 ? EFFECT_AT_LIMIT : EFFECT_NONE;
    default:
        return EFFECT_NONE;
    }
}

static void find_stack_effect(const struct parts *parts, struct instruction *instruction)
{
    unsigned opcode = parts->opcode;
    bool pushes = opcode >> 3 == 0x50 >> 3 || opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
                  (opcode == 0xff && parts->reg == 6);
    if (pushes || opcode >> 3 == 0x58 >> 3 || opcode == 0x8f || opcode == 0x9d) {
        instruction->effect = EFFECT_GROW;
        instruction->amount = pushes ? 8 : -8;
        instruction->fp_at = opcode == 0x50 + RBP && !(parts->rex & 1) ? 0 : UNKNOWN;
    } else if (opcode == 0xc9) { /* leave */
        instruction->effect = EFFECT_FROM_FP;
        instruction->amount = 8;
    } else if (parts->rex == 0x40 &&
               (opcode == 0xb0 + RSP ||
                (parts->operand == RSP &&
                 (opcode == 0x30 || opcode == 0x80)))) { /* GCC clears %spl with mov, xor or and. */
        instruction->effect = EFFECT_ALIGN;
        instruction->amount = 256;
    } else if (parts->rex & 8) {
        instruction->effect = effect_of_arithmetic(parts, &instruction->amount);
    }
}

bool instruction_decode(const uint8_t *code, size_t size, uint64_t address,
                        struct instruction *instruction)
{
    uint8_t padded[2 * INSTRUCTION_LIMIT_BYTES] = {0};
    memcpy(padded, code, size < INSTRUCTION_LIMIT_BYTES ? size : INSTRUCTION_LIMIT_BYTES);
    struct parts parts = {.operand = NO_REGISTER, .base = NO_REGISTER};
    *instruction = (struct instruction){split(padded, &parts), .fp_at = UNKNOWN, UNKNOWN};
    if (!instruction->size || instruction->size > size)
        return false;

    if (!find_flow(&parts, address + instruction->size, instruction))
        find_stack_effect(&parts, instruction);
    return true;
}

uint64_t instruction_stub_slot(const uint8_t *code, size_t size, uint64_t address)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    size_t at = size > sizeof(endbr64) && !memcmp(code, endbr64, sizeof(endbr64)) ? 4 : 0;
    struct instruction jump;
    bool decoded = instruction_decode(code + at, size - at, address + at, &jump);
    return decoded && jump.effect == EFFECT_JUMP ? jump.slot : 0;
}

bool instruction_ends_coroutine(const uint8_t code[INSTRUCTION_LIMIT_BYTES])
{
    /* mov %rbx, %rsp, and with shadow stacks an endbr64 before it */
    return !memcmp(code, "\x48\x89\xdc", 3) || !memcmp(code, "\xf3\x0f\x1e\xfa\x48\x89\xdc", 7);
}

bool instruction_goroutine_slots(const uint8_t code[INSTRUCTION_LIMIT_BYTES], int32_t *goroutine_at,
                                 int32_t *depth_at)
{
    /* It loads the goroutine into %rdi; or, if there is none, the other word into %rsi. */
    const uint8_t *first = memmem(code, INSTRUCTION_LIMIT_BYTES - 1, "\x48\x8b\x7c\x24", 4);
    if (first)
        *depth_at = first[4] - 8;
    else if (!memcmp(code, "\x48\x8b\x74\x24", 4) || !memcmp(code, "\x48\x8b\x34\x24", 4))
        *depth_at = code[2] == 0x74 ? code[4] : 0;
    else
        return false;
    *goroutine_at = *depth_at + 8;
    return true;
}

bool instruction_ends_signal(const uint8_t code[INSTRUCTION_LIMIT_BYTES])
{
    /* mov $SYS_rt_sigreturn to %rax or to %eax; syscall */
    return !memcmp(code, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9) ||
           !memcmp(code, "\xb8\x0f\0\0\0\x0f\x05", 7);
}

#endif
