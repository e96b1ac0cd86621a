/* The meter's table and its control words. */
#include "fuzz/fuzz.h"

#include "meter/table.h"
#include "meter/words.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct command_table table = {0};
    command_table_load(&table, fuzz_file(data, size), &error);
    command_table_free(&table);

    char *line = strndup((const char *)data, size);
    struct enabling enabling = ENABLING_DEFAULTS;
    struct orders orders = {0};
    if (line && words_parse(line, &enabling, &orders, &error) < 0 &&
        (enabling.clear || enabling.ticks != 1))
        abort();
    ARRAY_FREE(&orders);
    free(line);
    return 0;
}
