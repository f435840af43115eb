#include "shared.h"

#include <errno.h>
#include <stdio.h>

#include "../output.h"
#include "admin/clusters.h"

enum { SECRET_SIZE_MAX = KIB };

static int change_one(struct remoting *r, const char *address, const struct call *call,
                      const char *done, crk_error *err) {
    int status = remoting_ask(r, address, call, NULL, err);
    if (status != CRK_OK) return status;
    print("%s %s success.\n", done, address);
    json_add_text(json_out(), NULL, address);
    return CRK_OK;
}

int access_change(const struct invocation *in, const struct call *call, const char *done,
                  crk_error *err) {
    json_begin_array(json_out(), "brokers");
    if (flag_given(in, 'b')) return change_one(in->remoting, flag_text(in, 'b'), call, done, err);
    struct route cluster;
    if (clusters_fetch_brokers(in->remoting, flag_text(in, 'c'), &cluster, err) != CRK_OK)
        return err->code;
    struct failures failures = {0};
    for (size_t i = 0; i < cluster.broker_count; i++) {
        for (size_t j = 0; j < cluster.brokers[i].member_count; j++) {
            const char *address = cluster.brokers[i].members[j].address;
            failures_note(&failures, change_one(in->remoting, address, call, done, err), address,
                          err);
        }
    }
    route_free(&cluster);
    return failures_verdict(&failures, "brokers", err);
}

int entries_fetch(struct remoting *r, const char *address, const struct call *call,
                  struct entries *found, crk_error *err) {
    *found = (struct entries){0};
    snprintf(found->address, sizeof found->address, "%s", address);
    struct document *d = &found->document;
    int status = remoting_ask(r, address, call, &d->reply, err);
    if (status != CRK_OK || d->reply->body.size == 0) return status;
    if (json_parse(d->reply->body, &d->root, err) != CRK_OK) return call_malformed(err);
    found->first = d->root->type == JSON_OBJECT ? d->root : json_first(d->root);
    return CRK_OK;
}

int entries_find(const struct invocation *in, const struct call *call, struct entries *found,
                 crk_error *err) {
    if (flag_given(in, 'b'))
        return entries_fetch(in->remoting, flag_text(in, 'b'), call, found, err);
    *found = (struct entries){0};
    struct route cluster;
    if (clusters_fetch_brokers(in->remoting, flag_text(in, 'c'), &cluster, err) != CRK_OK)
        return err->code;
    int status = crk_fail(err, CRK_ENOTFOUND, "cluster %s has no master", flag_text(in, 'c'));
    for (size_t i = 0; i < cluster.broker_count && found->first == NULL; i++) {
        const char *address = route_broker_master(&cluster.brokers[i]);
        if (address == NULL) continue;
        document_free(&found->document);
        status = entries_fetch(in->remoting, address, call, found, err);
        if (status != CRK_OK) break;
    }
    route_free(&cluster);
    return status;
}

static int read_first_line(const char *path, struct buf *line, crk_error *err) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (file == NULL) return crk_fail(err, CRK_EIO, "cannot open %s: %s", path, strerror(errno));
    for (int c; line->size <= SECRET_SIZE_MAX && (c = getc(file)) != EOF && c != '\n';)
        buf_add_u8(line, (uint8_t)c);
    if (file != stdin) fclose(file);
    if (line->size > 0 && line->size <= SECRET_SIZE_MAX) {
        if (slice_starts_with(buf_slice(line), SLICE("\xEF\xBB\xBF"))) buf_drop_front(line, 3);
        while (line->size > 0 && line->data[line->size - 1] <= ' ') line->size--;
        if (line->size > 0 && memchr(line->data, '\0', line->size) == NULL) return CRK_OK;
    }
    return crk_fail(err, CRK_EINVAL, "the first line of %s must have 1 to %d bytes of UTF-8", path,
                    SECRET_SIZE_MAX);
}

int secret_read(const struct invocation *in, char letter, const char *file_flag, struct buf *secret,
                crk_error *err) {
    if (flag_given(in, letter) && flag_given(in, file_flag))
        return crk_fail(err, CRK_EINVAL, "give either -%c or --%s", letter, file_flag);
    if (flag_given(in, file_flag)) return read_first_line(flag_text(in, file_flag), secret, err);
    buf_add(secret, flag_slice(in, letter));
    return CRK_OK;
}

const char *cell_text(struct buf *room, const struct json *value, const char *absent) {
    if (value == NULL) return absent;
    room->size = 0;
    if (value->type != JSON_ARRAY) {
        buf_add(room, json_text(value));
        return buf_text(room);
    }
    buf_add_u8(room, '[');
    JSON_FOR_EACH (item, value)
        buf_printf(room, "%.*s%s", SLICE_ARG(json_text(item)), item->next != NULL ? ", " : "");
    buf_add_u8(room, ']');
    return buf_text(room);
}
