#include "show.h"

#include <errno.h>
#include <iconv.h>

#include "../output.h"
#include "common/protocol/properties.h"

void show_properties(struct slice properties) {
    struct slice key, value;
    print("{");
    for (bool first = true; properties_next(&properties, &key, &value); first = false)
        print("%s%.*s=%.*s", first ? "" : ", ", SLICE_ARG(key), SLICE_ARG(value));
    print("}");
}

void show_queue(struct slice topic, const char *broker, int32_t queue_id) {
    print("MessageQueue [topic=%.*s, brokerName=%s, queueId=%d]", SLICE_ARG(topic), broker,
          queue_id);
}

void show_send_result(struct slice topic, const struct sent_message *sent) {
    print("SendResult [sendStatus=%s, msgId=%s, offsetMsgId=%s, messageQueue=",
          send_status_name(sent->status), sent->unique_key, sent->offset_id);
    show_queue(topic, sent->broker, sent->queue_id);
    print(", queueOffset=%jd, recallHandle=null]\n", (intmax_t)sent->queue_offset);
}

int check_send_status(const struct sent_message *sent, crk_error *err) {
    if (sent->status == RESULT_OK) return CRK_OK;
    return crk_fail(err, sent->status, "the broker has the message, but answered %s",
                    send_status_name(sent->status));
}

struct slice text_or_null(struct slice text) {
    return text.size > 0 ? text : SLICE("null");
}

static bool open_converter(const char *charset, iconv_t *converter) {
    *converter = iconv_open("UTF-8", charset);
    return (intptr_t)*converter != -1;
}

int charset_check(const char *charset, crk_error *err) {
    iconv_t converter;
    if (charset == NULL) return CRK_OK;
    if (!open_converter(charset, &converter))
        return crk_fail(err, CRK_EINVAL, "\"%s\" is no character set that iconv -l lists", charset);
    iconv_close(converter);
    return CRK_OK;
}

void show_body(struct slice body, const char *charset) {
    iconv_t converter;
    if (charset == NULL || slice_is_nocase(slice_text(charset), "UTF-8") ||
        !open_converter(charset, &converter)) {
        print_bytes(body);
        return;
    }
    while (body.size > 0) {
        char room[4 * KIB], *to = room, *from;
        memcpy(&from, &body.data, sizeof from); /* iconv only reads it. */
        size_t from_left = body.size, to_left = sizeof room;
        bool bad = iconv(converter, &from, &from_left, &to, &to_left) == SIZE_MAX && errno != E2BIG;
        print_bytes(slice_of(room, sizeof room - to_left));
        if (bad) print("\xEF\xBF\xBD");
        body = slice_skip(body, MIN(body.size - from_left + bad, body.size));
    }
    iconv_close(converter);
}

void warn_of_gap(const struct found_messages *found) {
    if (found->gap.code != CRK_OK) print_problem("%s", found->gap.message);
}
