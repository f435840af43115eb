#include <stdlib.h>

#include "admin/message_json.h"
#include "admin/message_search.h"

bool found_messages_add(struct found_messages *found, const char *broker, const char *address,
                        const struct record *record) {
    size_t size = record->bytes.size;
    if (found->count == FOUND_COUNT_MAX || found->bytes + size > FOUND_BYTES_MAX) {
        found->truncated = true;
        return false;
    }
    ARRAY_RESERVE(found->items, found->capacity, found->count + 1);
    struct found_message *m = &found->items[found->count++];
    *m = (struct found_message){.broker = mem_strdup(broker),
                                .address = mem_strdup(address),
                                .bytes = memcpy(mem_alloc(size), record->bytes.data, size)};
    found->bytes += size;
    crk_error err;
    int status = record_decode(slice_of(m->bytes, size), &m->record, &err);
    CRK_ASSERT(status == CRK_OK); /* These bytes were decoded once already. */
    return true;
}

bool found_messages_visit(void *found, const struct route_queue *queue,
                          const struct record *record) {
    return found_messages_add(found, queue->broker->name, queue->address, record);
}

static int compare_times(const void *left, const void *right) {
    const struct found_message *a = left, *b = right;
    if (a->record.store_ms != b->record.store_ms)
        return a->record.store_ms < b->record.store_ms ? -1 : 1;
    int order = strcmp(a->broker, b->broker);
    if (order != 0) return order;
    return (a->record.log_offset > b->record.log_offset) -
           (a->record.log_offset < b->record.log_offset);
}

static void found_message_free(struct found_message *m) {
    free(m->broker);
    free(m->address);
    free(m->bytes);
}

void found_messages_keep_newest(struct found_messages *found, size_t count_max) {
    if (found->count == 0) return;
    qsort(found->items, found->count, sizeof *found->items, compare_times);
    if (found->count <= count_max) return;
    size_t surplus = found->count - count_max;
    for (size_t i = 0; i < surplus; i++) {
        found->bytes -= found->items[i].record.bytes.size;
        found_message_free(&found->items[i]);
    }
    memmove(found->items, found->items + surplus, count_max * sizeof *found->items);
    found->count = count_max;
    found->truncated = true;
}

int64_t found_messages_add_oldest(struct found_messages *found, size_t count_max,
                                  const struct route_queue *queue, const struct record *record) {
    int64_t left_out_ms = INT64_MAX;
    while (found->count > 0 &&
           (found->count >= count_max || found->bytes + record->bytes.size > FOUND_BYTES_MAX)) {
        struct found_message *newest = &found->items[found->count - 1];
        found->truncated = true;
        if (record->store_ms >= newest->record.store_ms) return record->store_ms;
        left_out_ms = newest->record.store_ms;
        found->bytes -= newest->record.bytes.size;
        found_message_free(newest);
        found->count--;
    }
    if (!found_messages_visit(found, queue, record)) return record->store_ms;
    qsort(found->items, found->count, sizeof *found->items, compare_times);
    return left_out_ms;
}

void found_messages_free(struct found_messages *found) {
    for (size_t i = 0; i < found->count; i++) found_message_free(&found->items[i]);
    free(found->items);
    *found = (struct found_messages){0};
}

void found_messages_write_json(struct json_writer *w, const struct found_messages *found,
                               size_t body_max) {
    json_begin_array(w, "messages");
    for (size_t i = 0; i < found->count; i++)
        message_write_json(w, NULL, found->items[i].broker, &found->items[i].record, body_max);
    json_end_array(w);
    json_add_bool(w, "truncated", found->truncated);
    if (found->gap.code != CRK_OK) json_add_text(w, "warning", found->gap.message);
}
