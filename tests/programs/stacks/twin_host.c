/*
 * Loads, enters and unloads each library that is named, and prints where its variables are.
 * "-" waits for a byte with none loaded. "jit" enters the next from generated code, and prints
 * where.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Calls its argument, and keeps a frame pointer. */
static int (*generate(void))(int (*)(void))
{
#if defined(__x86_64__)
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#else
    static const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif
    char *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof(code));
    __builtin___clear_cache(page, page + sizeof(code));
    return (int (*)(int (*)(void)))page;
}

int main(int count, char **words)
{
    int (*generated)(int (*)(void)) = NULL;
    for (int i = 1; i < count; i++) {
        char byte;
        if (!strcmp(words[i], "-") && (write(1, "ready\n", 6) != 6 || read(0, &byte, 1) != 1))
            return 1;
        if (!strcmp(words[i], "jit"))
            generated = generate();
        if (*words[i] != '/')
            continue;

        void *library = dlopen(words[i], RTLD_NOW);
        int (*enter)(void) = library ? (int (*)(void))dlsym(library, "enter") : NULL;
        if (!enter)
            return 1;
        dprintf(1, "%p\n", generated ? (void *)generated : dlsym(library, "twin_counters"));
        if (generated)
            generated(enter);
        else
            enter();
        dlclose(library);
    }
    return 0;
}
