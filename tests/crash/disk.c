#include "disk.h"

#include <stdlib.h>

#include "common/base/table.h"
#include "journal.h"
#include "store/log/segments.h"
#include "unit.h"

enum { SECTOR_SIZE = 512, SECTORS_PER_PAGE = 8 };

enum fate { DIRTY, DURABLE, DROPPED };

struct change {
    enum fate fate;
    uint64_t luck; /* Decides what a power cut does to it. The halves of a rename share it. */
    /* Of a file: */
    int64_t begin, end, file_size;
    const uint8_t *data; /* NULL for zeros. */
    /* Of a directory: */
    struct slice name;
    struct node *target; /* NULL for a removal. */
};

struct node {
    struct node *parent, *next;
    bool is_directory;
    struct table children;
    int64_t size, durable_size, size_max;
    struct change *changes;
    size_t count, capacity;
};

struct disk {
    struct node *root, *nodes;
    uint64_t seed;
    uint64_t data_percent, name_percent; /* How much of what is dirty reaches the disk. */
    int64_t sectors_per_tear;
};

static struct node *node_new(struct disk *disk, struct node *parent, bool is_directory) {
    struct node *node = mem_alloc(sizeof *node);
    *node = (struct node){.parent = parent, .next = disk->nodes, .is_directory = is_directory};
    return disk->nodes = node;
}

static void add_change(struct node *node, struct change change) {
    CRK_ASSERT(node != NULL);
    ARRAY_RESERVE(node->changes, node->capacity, node->count + 1);
    node->changes[node->count++] = change;
}

struct place {
    struct node *directory, *node; /* `node` is NULL if nothing has the name. */
    struct slice name;
};

static struct place resolve(const struct disk *disk, const char *path) {
    struct place place = {.directory = disk->root, .node = disk->root};
    for (struct slice rest = slice_text(path), name; slice_split(&rest, '/', &name);) {
        if (name.size == 0 || slice_is(name, ".")) continue;
        CRK_ASSERT(place.node != NULL);
        place = (struct place){.directory = place.node, .name = name};
        place.node = slice_is(name, "..") ? place.directory->parent
                                          : table_get(&place.directory->children, name);
    }
    return place;
}

/* An open file goes by the name that it was opened under, even if it has lost that since. */
static struct node *last_bearer(struct place place) {
    for (size_t i = place.directory->count; place.node == NULL && i-- > 0;) {
        const struct change *change = &place.directory->changes[i];
        if (slice_equal(change->name, place.name)) place.node = change->target;
    }
    CRK_ASSERT(place.node != NULL);
    return place.node;
}

static void set_name(struct table *names, struct slice name, struct node *target) {
    if (target != NULL)
        table_put(names, name, target);
    else
        table_remove(names, name);
}

static void bind_name(struct place place, struct node *target, uint64_t luck) {
    set_name(&place.directory->children, place.name, target);
    if (target != NULL) target->parent = place.directory;
    add_change(place.directory,
               (struct change){.luck = luck, .name = place.name, .target = target});
}

static void change_file(struct node *file, const struct file_call *call, uint64_t luck) {
    int64_t begin = call->offset, end = begin + call->size, old_size = file->size;
    file->size = call->op == FILE_OP_RESIZE ? end : MAX(old_size, end);
    file->size_max = MAX(file->size_max, file->size);
    if (call->op == FILE_OP_RESERVE) begin = end = 0;
    if (call->op == FILE_OP_RESIZE) { /* Zeroes what it cuts off. */
        begin = file->size;
        end = old_size;
    }
    add_change(file, (struct change){DIRTY, luck, begin, end, file->size, .data = call->data});
}

static void sync_node(struct node *node, bool failed) {
    if (failed && node->is_directory) return;
    for (size_t i = node->count; i-- > 0 && node->changes[i].fate == DIRTY;)
        node->changes[i].fate = failed ? DROPPED : DURABLE;
    if (!failed) node->durable_size = node->size;
}

static void replay(struct disk *disk, const struct file_call *call, bool failed) {
    struct place place = resolve(disk, call->path);
    uint64_t luck = unit_random(&disk->seed);
    switch (call->op) {
    case FILE_OP_CREATE:
    case FILE_OP_MAKE_DIRECTORY:
        if (place.node == NULL)
            bind_name(place, node_new(disk, place.directory, call->op != FILE_OP_CREATE), luck);
        break;
    case FILE_OP_RENAME:
        bind_name(place, NULL, luck);
        bind_name(resolve(disk, call->new_path), place.node, luck);
        break;
    case FILE_OP_REMOVE: bind_name(place, NULL, luck); break;
    case FILE_OP_SYNC:
    case FILE_OP_SYNC_DIRECTORY: sync_node(last_bearer(place), failed); break;
    case FILE_OP_SYNC_ALL:
        for (struct node *node = disk->nodes; node != NULL; node = node->next)
            sync_node(node, failed);
        break;
    default: change_file(last_bearer(place), call, luck); break;
    }
}

static bool survives(const struct change *change, int64_t part, uint64_t percent) {
    uint64_t luck = change->luck + (uint64_t)part;
    return change->fate == DURABLE || (change->fate == DIRTY && unit_random(&luck) % 100 < percent);
}

static int64_t surviving_size(const struct disk *disk, const struct node *file) {
    for (size_t i = file->count; i-- > 0 && file->changes[i].fate == DIRTY;)
        if (survives(&file->changes[i], -1, disk->data_percent)) return file->changes[i].file_size;
    return file->durable_size;
}

/* Writing a sector back takes all earlier changes to it along. `counts` gets the number of changes
 * that each sector has seen. */
static void surviving_content(const struct disk *disk, const struct node *file, size_t *counts,
                              uint8_t *image) {
    for (size_t i = 0; i < file->count; i++) {
        const struct change *c = &file->changes[i];
        for (int64_t at = c->begin; at < c->end; at += SECTOR_SIZE - at % SECTOR_SIZE)
            if (survives(c, at / SECTOR_SIZE / disk->sectors_per_tear, disk->data_percent))
                counts[at / SECTOR_SIZE] = i + 1;
    }
    for (size_t i = 0; i < file->count; i++) {
        const struct change *c = &file->changes[i];
        for (int64_t at = c->begin, size; at < c->end; at += size) {
            size = MIN(SECTOR_SIZE - at % SECTOR_SIZE, c->end - at);
            if (i >= counts[at / SECTOR_SIZE]) continue;
            if (c->data != NULL)
                memcpy(image + at, c->data + (at - c->begin), (size_t)size);
            else
                memset(image + at, 0, (size_t)size);
        }
    }
}

static void restore_file(const struct disk *disk, const struct node *node, const char *path) {
    int64_t size = surviving_size(disk, node);
    size_t *counts = mem_alloc(((size_t)node->size_max / SECTOR_SIZE + 1) * sizeof *counts);
    uint8_t *image = mem_alloc((size_t)node->size_max + 1);
    surviving_content(disk, node, counts, image);
    if (strcmp(strrchr(path, '/') + 1, OPEN_MARKER_NAME) == 0) image[0] = '-'; /* Another boot. */
    struct file file;
    crk_error err;
    require_ok(file_open(&file, path, FILE_CREATE, &err), &err);
    require_ok(file_resize(&file, size, &err), &err);
    for (int64_t begin = 0, end; begin < size; begin = end + SECTOR_SIZE) { /* Holes stay holes. */
        for (end = begin; end < size && counts[end / SECTOR_SIZE] > 0;) end += SECTOR_SIZE;
        struct slice run = slice_of(image + begin, (size_t)(MIN(end, size) - begin));
        require_ok(file_write(&file, run, begin, &err), &err);
    }
    file_close(&file);
    free(image);
    free(counts);
}

static void restore_directory(const struct disk *disk, const struct node *node, const char *path) {
    struct table names = {0};
    crk_error err;
    require_ok(file_make_directories(path, &err), &err);
    for (const struct change *c = node->changes; c != NULL && c < node->changes + node->count; c++)
        if (survives(c, 0, disk->name_percent)) set_name(&names, c->name, c->target);
    TABLE_FOR_EACH (entry, &names) {
        const struct node *child = entry->value;
        char *child_path = mem_printf("%s/%.*s", path, SLICE_ARG(entry->key));
        (child->is_directory ? restore_directory : restore_file)(disk, child, child_path);
        free(child_path);
    }
    table_free(&names, NULL);
}

static void disk_init(struct disk *disk, uint64_t seed) {
    static const uint64_t percents[] = {0, 0, 20, 50, 50, 80, 95, 100};
    *disk = (struct disk){.seed = seed};
    disk->data_percent = percents[unit_random_below(&disk->seed, ARRAY_SIZE(percents))];
    disk->name_percent = percents[unit_random_below(&disk->seed, ARRAY_SIZE(percents))];
    disk->sectors_per_tear = unit_random_below(&disk->seed, 3) == 0 ? SECTORS_PER_PAGE : 1;
    disk->root = node_new(disk, NULL, true);
}

static void disk_free(struct disk *disk) {
    for (struct node *node = disk->nodes, *next; node != NULL; node = next) {
        next = node->next;
        table_free(&node->children, NULL);
        free(node->changes);
        free(node);
    }
}

void disk_cut_power(const char *home, uint64_t seed) {
    char *journal_path = mem_printf("%s/journal", home), *root = mem_printf("%s/disk", home);
    struct buf journal = {0};
    struct disk disk;
    struct file_call call;
    bool failed;
    crk_error err;
    require_ok(file_load(journal_path, GIB, &journal, &err), &err);
    disk_init(&disk, seed);
    for (struct slice rest = buf_slice(&journal); journal_next(&rest, &call, &failed);)
        replay(&disk, &call, failed);
    require_ok(file_remove_tree(root, &err), &err);
    restore_directory(&disk, disk.root, root);
    journal_reset(home);
    disk_free(&disk);
    buf_free(&journal);
    free(root);
    free(journal_path);
}
