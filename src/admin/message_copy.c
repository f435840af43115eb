#include "admin/message_copy.h"

#include <stdio.h>
#include <stdlib.h>

#include "admin/message_json.h"
#include "common/protocol/properties.h"

enum { KEPT_SYS_FLAGS = SYS_FLAG_COMPRESSED | SYS_FLAG_CODEC_MASK | SYS_FLAG_MULTI_TAGS };

static void build_properties(struct buf *out, const struct record *record,
                             const struct copy_target *target, struct slice id) {
    const struct slice dropped[] = {
        /* What would hold the copy back. */
        SLICE("DELAY"), SLICE("TRAN_MSG"), SLICE("TIMER_DELAY_SEC"), SLICE("TIMER_DELAY_MS"),
        SLICE("TIMER_DELIVER_MS"),
        /* What an earlier stay or delivery left. */
        SLICE("REAL_TOPIC"), SLICE("REAL_QID"), SLICE("TIMER_ENQUEUE_MS"),
        SLICE("TIMER_DEQUEUE_MS"), SLICE("TIMER_ROLL_TIMES"), SLICE("TIMER_OUT_MS"),
        SLICE("RECONSUME_TIME"), SLICE("MAX_RECONSUME_TIMES"), SLICE("POP_CK"),
        SLICE("1ST_POP_TIME"), SLICE("MIN_OFFSET"), SLICE("MAX_OFFSET"),
        SLICE("CONSUME_START_TIME"), PROPERTY_TRAILER,
        /* What is set below. */
        PROPERTY_UNIQUE_KEY, PROPERTY_WAIT, PROPERTY_RETRY_TOPIC, SLICE("ORIGIN_GROUP")};
    properties_add_except(out, record->properties, dropped, ARRAY_SIZE(dropped));
    properties_add(out, PROPERTY_UNIQUE_KEY, id);
    properties_add(out, PROPERTY_WAIT, SLICE("true"));
    if (target->origin_topic.size > 0)
        properties_add(out, PROPERTY_RETRY_TOPIC, target->origin_topic);
    if (target->origin_group.size > 0)
        properties_add(out, SLICE("ORIGIN_GROUP"), target->origin_group);
}

int admin_copy_send(struct remoting *r, const struct record *record,
                    const struct copy_target *target, struct sent_message *sent, crk_error *err) {
    char room[MESSAGE_ID_SIZE_MAX];
    struct slice id = message_user_id(record, room);
    struct buf properties = {0};
    build_properties(&properties, record, target, id);
    struct send_header header = {.group = target->producer_group,
                                 .topic = target->topic,
                                 .properties = buf_slice(&properties),
                                 .sys_flag = record->sys_flag & KEPT_SYS_FLAGS,
                                 .flag = record->flag,
                                 .born_ms = record->born_ms};
    struct call_field fields[SEND_FIELD_COUNT];
    send_fill_fields(fields, &header, target->queue);
    struct call call = {.code = REQ_SEND_MESSAGE_V2, CALL_FIELDS(fields), .body = record->body};
    struct frame *reply;
    int status = admin_send_call(r, &call, target->queue, sent, &reply, err);
    if (status == CRK_OK)
        snprintf(sent->unique_key, sizeof sent->unique_key, "%.*s", SLICE_ARG(id));
    free(reply);
    buf_free(&properties);
    return status;
}

int admin_message_resend(struct remoting *r, const struct record *record, struct sent_message *sent,
                         crk_error *err) {
    struct admin_sender sender;
    int status =
        admin_sender_open(r, record->topic, (struct queue_choice){.id = ANY_QUEUE}, &sender, err);
    if (status == CRK_OK) {
        struct copy_target target = {.producer_group = SLICE(ADMIN_PRODUCER_GROUP),
                                     .topic = record->topic,
                                     .queue = admin_sender_any_queue(&sender),
                                     .origin_topic =
                                         properties_get(record->properties, PROPERTY_RETRY_TOPIC)};
        status = admin_copy_send(r, record, &target, sent, err);
    }
    admin_sender_close(&sender);
    return status;
}
