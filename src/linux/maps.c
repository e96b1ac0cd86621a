#include "linux/maps.h"

#include "linux/task.h"

#include <stdlib.h>
#include <string.h>

void maps_open(struct maps *maps, int64_t pid, int64_t tid)
{
    maps->file = fopen(task_path(pid, tid, "maps").text, "re");
}

/* A line is "START-END MODE OFFSET DEVICE INODE PATH". */
static bool parse_line(char *line, struct code_range *range)
{
    range->start = strtoull(line, &line, 16);
    range->end = strtoull(line + (*line == '-'), &line, 16);
    if (strlen(line) < sizeof(" r-xp ") || line[3] != 'x')
        return false;

    range->offset = strtoull(line + strlen(" r-xp "), &line, 16);
    line += strspn(line, " ");
    range->inode = strtoull(line + strcspn(line, " "), &line, 10);
    line[strcspn(line, "\n")] = '\0';
    range->path = line + strspn(line, " ");
    return true;
}

bool maps_next(struct maps *maps, struct code_range *range)
{
    while (maps->file && fgets(maps->line, sizeof(maps->line), maps->file)) {
        if (parse_line(maps->line, range))
            return true;
    }

    if (maps->file)
        fclose(maps->file);
    maps->file = NULL;
    return false;
}
