/* Run by the build: writes a recording without rows, as the bytes of a C initializer. */
#include "store/tables.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    /* Each table takes a page, and most tables stay empty. */
    static const char small_pages[] = "PRAGMA page_size = 1024";
    sqlite3 *database = NULL;
    sqlite3_int64 size = 0;
    unsigned char *bytes = NULL;
    if (sqlite3_open(":memory:", &database) == SQLITE_OK &&
        sqlite3_exec(database, small_pages, NULL, NULL, NULL) == SQLITE_OK &&
        tables_create(database) == SQLITE_OK)
        bytes = sqlite3_serialize(database, "main", &size, 0);
    if (!bytes)
        fprintf(stderr, "cannot make a blank recording: %s\n", sqlite3_errmsg(database));

    FILE *file = bytes && argc == 2 ? fopen(argv[1], "we") : NULL;
    for (sqlite3_int64 i = 0; file && i < size; i++)
        fprintf(file, "%d,%s", bytes[i], i % 32 == 31 ? "\n" : "");

    sqlite3_free(bytes);
    sqlite3_close(database);
    return !file || fclose(file) != 0;
}
