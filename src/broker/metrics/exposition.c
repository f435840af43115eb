#include "broker/metrics/exposition.h"

#include <ctype.h>
#include <stdlib.h>

#include "common/base/table.h"
#include "common/base/utf8.h"

/* A sample that has a label twice spoils the whole scrape. */
static const char *const own_labels[] = {
    "cluster",       "consume_mode",  "consumer_group", "is_long_polling",
    "is_retry",      "is_system",     "language",       "le",
    "message_type",  "node_id",       "node_type",      "otel_metric_overflow",
    "processor",     "protocol_type", "replica",        "request_code",
    "response_code", "result",        "storage_medium", "storage_type",
    "topic",         "version",
};

void label_add(struct buf *labels, const char *name, struct slice value) {
    buf_add_u8(labels, ',');
    buf_add_text(labels, name);
    buf_add_text(labels, "=\"");
    while (value.size > 0) {
        uint32_t c = utf8_take(&value);
        if (c == '"' || c == '\\' || c == '\n') buf_add_u8(labels, '\\');
        if (c == '\n') c = 'n';
        if (c < ' ' || (c >= UTF16_HIGH_FIRST && c <= UTF16_LOW_LAST)) c = UTF8_REPLACEMENT;
        uint8_t *room = buf_reserve(labels, UTF8_SIZE_MAX);
        labels->size += (size_t)(utf8_put(room, c) - room);
    }
    buf_add_u8(labels, '"');
}

void label_add_flag(struct buf *labels, const char *name, bool value) {
    label_add(labels, name, slice_text(value ? "true" : "false"));
}

void label_add_lowered(struct buf *labels, const char *name, const char *value) {
    size_t from = labels->size;
    label_add(labels, name, slice_text(value));
    for (size_t i = from; i < labels->size; i++)
        labels->data[i] = (uint8_t)tolower(labels->data[i]);
}

static int check_name(struct slice name, crk_error *err) {
    bool valid = name.size > 0 && !isdigit(name.data[0]) && !slice_starts_with(name, SLICE("__"));
    for (size_t i = 0; i < name.size; i++) valid &= isalnum(name.data[i]) || name.data[i] == '_';
    if (!valid)
        return crk_fail(err, CRK_EINVAL,
                        "\"%.*s\" is no label name: use letters, digits and _, and begin with "
                        "neither a digit nor __",
                        SLICE_ARG(name));
    for (size_t i = 0; i < ARRAY_SIZE(own_labels); i++)
        if (slice_is(name, own_labels[i]))
            return crk_fail(err, CRK_EINVAL, "the broker sets the label %s itself", own_labels[i]);
    return CRK_OK;
}

static int add_pair(struct buf *labels, struct table *seen, struct slice pair, crk_error *err) {
    struct slice value = pair, name;
    slice_split(&value, ':', &name);
    name = slice_trim(name);
    value = slice_trim(value);
    if (value.size == 0)
        return crk_fail(err, CRK_EINVAL, "\"%.*s\" is not name:value", SLICE_ARG(pair));
    if (check_name(name, err) != CRK_OK) return err->code;
    if (table_put(seen, name, seen) != NULL)
        return crk_fail(err, CRK_EINVAL, "the label %.*s is given twice", SLICE_ARG(name));
    if (seen->count > EXTRA_LABELS_MAX)
        return crk_fail(err, CRK_EINVAL, "there may be at most %d labels", EXTRA_LABELS_MAX);
    char *text = slice_dup(name);
    label_add(labels, text, value);
    free(text);
    return CRK_OK;
}

int label_add_extra(struct buf *labels, struct slice text, crk_error *err) {
    struct table seen = {0};
    int status = CRK_OK;
    for (struct slice pair; status == CRK_OK && slice_split(&text, ',', &pair);)
        if (slice_trim(pair).size > 0) status = add_pair(labels, &seen, pair, err);
    table_free(&seen, NULL);
    return status;
}

int exposition_check_labels(struct slice text, crk_error *err) {
    struct buf labels = {0};
    int status = label_add_extra(&labels, text, err);
    buf_free(&labels);
    return status;
}

void exposition_begin(struct exposition *e, const char *name, const char *type, const char *help) {
    e->name = name;
    buf_printf(e->out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void begin_sample(struct exposition *e, const char *suffix, struct slice labels) {
    buf_add_text(e->out, e->name);
    buf_add_text(e->out, suffix);
    buf_add_u8(e->out, '{');
    buf_add(e->out, slice_skip(buf_slice(&e->common), 1));
    buf_add(e->out, labels);
}

static void end_sample(struct exposition *e, int64_t value) {
    buf_add_text(e->out, "} ");
    buf_add_decimal(e->out, value);
    buf_add_u8(e->out, '\n');
}

void exposition_sample(struct exposition *e, struct slice labels, int64_t value) {
    begin_sample(e, "", labels);
    end_sample(e, value);
}

/* A bound is a label, so it is spelt as Java spells it: queries name it. */
static void add_bound(struct buf *out, double bound) {
    buf_printf(out, ",le=\"%.15g%s\"", bound, bound == (double)(int64_t)bound ? ".0" : "");
}

void exposition_histogram(struct exposition *e, struct slice labels, const struct bounds *bounds,
                          const struct amounts *amounts, double unit) {
    uint64_t count = 0;
    for (size_t i = 0; i <= bounds->count; i++) {
        count += amounts->buckets[i];
        begin_sample(e, "_bucket", labels);
        if (i < bounds->count)
            add_bound(e->out, (double)bounds->upper[i] / unit);
        else
            buf_add_text(e->out, ",le=\"+Inf\"");
        end_sample(e, (int64_t)count);
    }
    begin_sample(e, "_count", labels);
    end_sample(e, (int64_t)count);
    begin_sample(e, "_sum", labels);
    buf_printf(e->out, "} %.15g\n", (double)amounts->volume.sum / unit);
}

void exposition_gauge(struct exposition *e, const char *name, struct slice labels, int64_t value,
                      const char *help) {
    exposition_begin(e, name, "gauge", help);
    exposition_sample(e, labels, value);
}
