#include "broker/import/pending.h"

#include <stdio.h>

#include "broker/import/json_file.h"
#include "broker/topics/topics.h"
#include "common/base/log.h"

enum { DELAY_LEVELS_MAX = 1024 };

static int64_t count_from(const struct queue *queue, int64_t cursor) {
    return MAX(queue_max_offset(queue) - MAX(cursor, queue_min_offset(queue)), 0);
}

/* Without a readable file every message counts, which the warning's "up to" allows. */
static int64_t count_delayed(struct store *store, const char *root) {
    struct json_file file = {.path = mem_printf("%s/config/delayOffset.json", root)};
    crk_error err;
    if (json_file_load(&file, &err) == CRK_OK) json_file_parse(&file, "offsetTable");
    const struct json *cursors = json_get(file.root, "offsetTable");
    int64_t count = 0;
    for (int32_t level = 1; level <= DELAY_LEVELS_MAX; level++) {
        char key[32];
        snprintf(key, sizeof key, "%d", level);
        count += count_from(store_find_queue(store, SLICE("SCHEDULE_TOPIC_XXXX"), level - 1),
                            json_int(json_get(cursors, key), 0));
    }
    json_file_free(&file);
    return count;
}

static int64_t count_halves(struct store *store, struct offsets *offsets) {
    struct offset_key key = {SLICE("CID_RMQ_SYS_TRANS"), SLICE("RMQ_SYS_TRANS_HALF_TOPIC"),
                             TOPIC_GENERATION_BUILT_IN, 0};
    int64_t cursor = 0;
    offsets_find(offsets, &key, &cursor);
    return count_from(store_find_queue(store, key.topic, 0), cursor);
}

static void warn_of(int64_t count, const char *kind) {
    if (count == 0) return;
    log_warn("the store holds up to %jd pending %s messages, which Crocket does not deliver yet: "
             "hand it back to Apache RocketMQ before they expire",
             (intmax_t)count, kind);
}

void pending_warn(struct store *store, const char *store_root, struct offsets *offsets) {
    warn_of(count_delayed(store, store_root), "delayed");
    /* Which of them have fired is known only to Apache's timer wheel. */
    warn_of(count_from(store_find_queue(store, SLICE("rmq_sys_wheel_timer"), 0), 0), "timer");
    warn_of(count_halves(store, offsets), "half (transactional)");
}
