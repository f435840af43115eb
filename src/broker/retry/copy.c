#include "broker/retry/copy.h"

#include <stdio.h>

#include "common/protocol/properties.h"

enum { NUMBER_SIZE = sizeof "-2147483648" };

static struct slice format_number(char text[NUMBER_SIZE], int32_t number) {
    return slice_of(text, (size_t)snprintf(text, NUMBER_SIZE, "%d", number));
}

/* The first failure sets these, and later ones keep them. */
static struct relay_edit set_once(const struct record *failed, struct slice key,
                                  struct slice value) {
    struct slice present = properties_get(failed->properties, key);
    return (struct relay_edit){key, present.size > 0 ? present : value};
}

int retry_copy_add(struct relay *relay, const struct record *failed,
                   const struct retry_target *target, crk_error *err) {
    bool delayed = target->level > 0;
    char id[MESSAGE_ID_SIZE_MAX], level[NUMBER_SIZE], queue[NUMBER_SIZE];
    size_t id_size = message_id_format(id, &failed->store_host, failed->log_offset);
    const struct relay_edit edits[] = {
        set_once(failed, PROPERTY_RETRY_TOPIC, failed->topic),
        set_once(failed, SLICE("ORIGIN_MESSAGE_ID"), slice_of(id, id_size)),
        {PROPERTY_DELAY_LEVEL, delayed ? format_number(level, target->level) : SLICE_NONE},
        {PROPERTY_REAL_TOPIC, delayed ? target->topic : SLICE_NONE},
        {PROPERTY_REAL_QUEUE, delayed ? format_number(queue, target->queue_id) : SLICE_NONE},
        /* These have had their effect. They would have it again if a tool resent the copy. */
        {SLICE("TRAN_MSG"), SLICE_NONE},
        {SLICE("TIMER_DELAY_SEC"), SLICE_NONE},
        {SLICE("TIMER_DELAY_MS"), SLICE_NONE},
        {SLICE("TIMER_DELIVER_MS"), SLICE_NONE},
        {SLICE("TIMER_ENQUEUE_MS"), SLICE_NONE},
        {SLICE("TIMER_DEQUEUE_MS"), SLICE_NONE},
        {SLICE("TIMER_ROLL_TIMES"), SLICE_NONE},
        {PROPERTY_TIMER_SLOT, SLICE_NONE},
        {PROPERTY_TIMER_DUE, SLICE_NONE},
    };
    struct record copy = *failed;
    copy.topic = delayed ? SLICE(SCHEDULE_TOPIC) : target->topic;
    copy.queue_id = delayed ? target->level - 1 : target->queue_id;
    copy.sys_flag &= ~SYS_FLAG_TRANSACTION_MASK;
    copy.prepared_offset = 0;
    if (copy.reconsume_times < INT32_MAX) copy.reconsume_times++;
    return relay_add(relay, &copy, edits, ARRAY_SIZE(edits), false, err);
}
