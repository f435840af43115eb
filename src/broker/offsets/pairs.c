/* Which groups have offsets in which topics. */
#include <stdlib.h>

#include "broker/offsets/internal.h"
#include "broker/topics/topics.h"

static bool add_pair(void *context, struct slice topic, struct slice group,
                     struct offset_row *row) {
    struct offset_pairs *pairs = context;
    ARRAY_RESERVE(pairs->items, pairs->capacity, pairs->count + 1);
    pairs->items[pairs->count++] =
        (struct offset_key){slice_of(slice_dup(group), group.size),
                            slice_of(slice_dup(topic), topic.size), row->generation, 0};
    return false;
}

static void pair_free(const struct offset_key *pair) {
    free((void *)pair->group.data);
    free((void *)pair->topic.data);
}

static int compare_pairs(const void *left, const void *right) {
    const struct offset_key *a = left, *b = right;
    int order = slice_compare(a->group, b->group);
    return order != 0 ? order : slice_compare(a->topic, b->topic);
}

struct offset_pairs offsets_list_pairs(struct offsets *offsets, struct slice topic,
                                       struct slice group) {
    struct offset_pairs pairs = {0};
    offset_table_visit(offsets->table, topic, group, add_pair, &pairs);
    size_t kept = 0;
    for (size_t i = 0; i < pairs.count; i++) {
        struct topic_config config;
        if (topics_find(offsets->topics, pairs.items[i].topic, &config) &&
            config.generation == pairs.items[i].topic_generation)
            pairs.items[kept++] = pairs.items[i];
        else
            pair_free(&pairs.items[i]);
    }
    pairs.count = kept;
    if (kept > 1) qsort(pairs.items, kept, sizeof *pairs.items, compare_pairs);
    return pairs;
}

void offset_pairs_free(struct offset_pairs *pairs) {
    for (size_t i = 0; i < pairs->count; i++) pair_free(&pairs->items[i]);
    free(pairs->items);
}
