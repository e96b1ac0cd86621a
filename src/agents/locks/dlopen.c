/*
 * A library that is opened with RTLD_DEEPBIND calls libc's locks directly, so its waits go unseen.
 *
 * dlopen searches for a file on behalf of whoever called it. So ours must end in a jump, whatever
 * the compiler's options, and is written in assembly.
 */
#include "agents/interpose.h"
#include "runtime/locks/locks.h"

DEFINE_NEXT(dlopen)

__attribute__((used)) void *note_dlopen(const char *path, int flags);

void *note_dlopen(const char *path, int flags)
{
    if (path && (flags & RTLD_DEEPBIND) && !(flags & RTLD_NOLOAD))
        sjp_locks_bypassed();
    return (void *)next_dlopen();
}

__asm__(".pushsection .text\n"
        ".globl dlopen\n"
        ".type dlopen, %function\n"
        ".p2align 4\n"
        "dlopen:\n"
        ".cfi_startproc\n"
#ifdef __x86_64__
        "endbr64\n"
        "sub $24, %rsp\n"
        ".cfi_def_cfa_offset 32\n"
        "mov %rdi, (%rsp)\n"
        "mov %rsi, 8(%rsp)\n"
        "call note_dlopen\n"
        "mov (%rsp), %rdi\n"
        "mov 8(%rsp), %rsi\n"
        "add $24, %rsp\n"
        ".cfi_def_cfa_offset 8\n"
        "jmp *%rax\n"
#else
        "hint 34\n" /* bti c */
        "stp x0, x1, [sp, -32]!\n"
        ".cfi_def_cfa_offset 32\n"
        "str x30, [sp, 16]\n"
        ".cfi_offset x30, -16\n"
        "bl note_dlopen\n"
        "mov x16, x0\n"
        "ldr x30, [sp, 16]\n"
        ".cfi_restore x30\n"
        "ldp x0, x1, [sp], 32\n"
        ".cfi_def_cfa_offset 0\n"
        "br x16\n"
#endif
        ".cfi_endproc\n"
        ".size dlopen, . - dlopen\n"
        ".popsection");
