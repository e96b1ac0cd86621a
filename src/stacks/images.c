#include "stacks/images.h"

#include "linux/task.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

const char unknown_frame_label[] = "[unknown]";

struct image *images_of(struct images *images, int64_t pid)
{
    int64_t *index = map_at(&images->index_of_pid, pid, 0);
    if (index && known(*index))
        return &images->each.items[*index];
    struct image *image = index ? ARRAY_PUSH(&images->each) : NULL;
    images->out_of_memory |= !image;
    if (!image)
        return NULL;
    *index = image - images->each.items;
    *image = (struct image){.pid = pid, .threads = 1};
    return image;
}

static void add_mapping(struct images *images, struct image *image, struct mapping mapping)
{
    size_t kept = 0;
    FOR_EACH(earlier, &image->mappings) {
        if (earlier->start < mapping.start || earlier->end > mapping.end)
            image->mappings.items[kept++] = *earlier;
    }
    image->mappings.count = kept;
    struct mapping *added = mapping.path ? ARRAY_PUSH(&image->mappings) : NULL;
    images->out_of_memory |= !added;
    if (added)
        *added = mapping;
}

void images_map(struct images *images, int64_t pid, struct mapping mapping)
{
    struct image *image = images_of(images, pid);
    mapping.path = pool_intern(&images->paths, mapping.path, PATH_MAX);
    if (image)
        add_mapping(images, image, mapping);
}

static struct image *start_afresh(struct images *images, int64_t pid)
{
    struct image *image = images_of(images, pid);
    if (image) {
        ARRAY_FREE(&image->mappings);
        image->number = ++images->numbers;
        image->threads = 1;
    }
    return image;
}

void images_fork(struct images *images, int64_t parent_pid, int64_t pid)
{
    struct image *parent = images_of(images, parent_pid);
    if (!parent || parent_pid == pid) {
        if (parent)
            parent->threads++;
        return;
    }
    struct image inherited = *parent;
    struct image *child = start_afresh(images, pid);
    FOR_EACH(mapping, &inherited.mappings) {
        struct mapping *copy = child ? ARRAY_PUSH(&child->mappings) : NULL;
        images->out_of_memory |= !copy;
        if (copy)
            *copy = *mapping;
    }
}

void images_exec(struct images *images, int64_t pid)
{
    start_afresh(images, pid);
}

void images_exit(struct images *images, int64_t pid)
{
    struct image *image = images_of(images, pid);
    if (image && --image->threads == 0)
        ARRAY_FREE(&image->mappings);
}

/* A line is "START-END MODE OFFSET DEVICE INODE PATH". */
static void adopt_line(struct images *images, int64_t pid, char *line)
{
    struct mapping mapping = {0};
    mapping.start = strtoull(line, &line, 16);
    mapping.end = strtoull(line + 1, &line, 16);
    if (strlen(line) < sizeof(" r-xp ") || line[3] != 'x')
        return;
    mapping.offset = strtoull(line + sizeof(" r-xp"), &line, 16);
    line[strcspn(line, "\n")] = '\0';
    mapping.path = line + strcspn(line, "/[");
    images_map(images, pid, mapping);
}

void images_adopt(struct images *images, int64_t pid, int64_t threads)
{
    struct image *image = start_afresh(images, pid);
    if (image)
        image->threads = threads;
    FILE *file = fopen(task_path(pid, 0, "maps").text, "re");
    if (!file)
        return;
    char line[PATH_MAX + 128];
    while (fgets(line, sizeof(line), file))
        adopt_line(images, pid, line);
    fclose(file);
}

/* A process in a container may mean another file by the same path. */
static struct module *open_file(int64_t pid, const char *path)
{
    char theirs[PATH_MAX + sizeof(struct task_path)];
    snprintf(theirs, sizeof(theirs), "%s%s", task_path(pid, 0, "root").text, path);
    struct stat there;
    struct stat here;
    bool differs =
        stat(theirs, &there) == 0 &&
        (stat(path, &here) != 0 || here.st_ino != there.st_ino || here.st_dev != there.st_dev);
    return module_find(differs ? theirs : path, NULL, NULL);
}

static uint64_t symbols_address_at(const struct module *module, uint64_t offset)
{
    FOR_EACH(segment, &module->segments) {
        if (offset - segment->p_offset < segment->p_filesz)
            return offset - segment->p_offset + segment->p_vaddr;
    }
    return offset;
}

struct raw_frame image_frame(struct image *image, uint64_t address, bool is_return)
{
    for (size_t i = image->mappings.count; i-- > 0;) {
        struct mapping *mapping = &image->mappings.items[i];
        if (address - is_return < mapping->start || address - is_return >= mapping->end)
            continue;
        if (mapping->path[0] == '[')
            return (struct raw_frame){.label = mapping->path};
        if (mapping->path[0] != '/' || mapping->path[1] == '/')
            return (struct raw_frame){.label = "[generated code]"};
        if (!mapping->file)
            mapping->file = open_file(image->pid, mapping->path);
        if (!mapping->file)
            break;
        uint64_t offset = address - mapping->start + mapping->offset;
        return (struct raw_frame){.file = mapping->file,
                                  .address = symbols_address_at(mapping->file, offset),
                                  .is_return = is_return};
    }
    return (struct raw_frame){.label = unknown_frame_label};
}

void images_free(struct images *images)
{
    FOR_EACH(image, &images->each)
        ARRAY_FREE(&image->mappings);
    ARRAY_FREE(&images->each);
    map_free(&images->index_of_pid);
    pool_free(&images->paths);
}
