#include "tally.h"

#include <inttypes.h>
#include <stdio.h>

#include "client/call.h"
#include "common/protocol/json_writer.h"

static const struct {
    const char *name;
    unsigned per_mille;
} quantiles[] = {{"p50", 500}, {"p90", 900}, {"p99", 990}, {"p999", 999}, {"max", 1000}};

void tally_message(struct tally *t, size_t body_size, uint64_t digest) {
    t->messages++;
    t->body_bytes += body_size;
    t->digest += digest;
}

void tally_mark(struct tally *t, uint64_t digest) {
    t->marked++;
    t->marked_digest += digest;
}

static const char *cause_of(int code) {
    if (code == CRK_ETIMEOUT) return "TIMEOUT";
    if (code == CRK_ENET) return "CONNECTION";
    if (code == CRK_ECORRUPT) return "DAMAGED";
    const char *name = call_result_name(code);
    return name != NULL ? name : "OTHER";
}

void tally_fail(struct tally *t, const char *cause, uint64_t count, const crk_error *err) {
    if (cause == NULL) cause = cause_of(err->code);
    size_t i = 0;
    while (i < t->cause_count && strcmp(t->failures[i].cause, cause) != 0) i++;
    if (i == t->cause_count) {
        CRK_ASSERT(i < TALLY_CAUSES_MAX);
        t->failures[t->cause_count++] = (struct failure){cause, 0, *err};
    }
    t->failures[i].count += count;
    t->failed += count;
}

static double seconds(const struct tally *t) {
    return (double)t->elapsed_ns / 1e9;
}

static double per_second(const struct tally *t, uint64_t amount) {
    return t->elapsed_ns > 0 ? (double)amount / seconds(t) : 0;
}

static double latency_ms(const struct tally *t, size_t quantile) {
    return (double)histogram_quantile(&t->latency_ns, quantiles[quantile].per_mille) / 1e6;
}

void tally_write_text(const struct tally *t, struct buf *out) {
    buf_printf(out, "messages    %" PRIu64 " in %.3f s\n", t->messages, seconds(t));
    buf_printf(out, "rate        %.0f a second, %.1f MiB/s of bodies\n", per_second(t, t->messages),
               per_second(t, t->body_bytes) / MIB);
    if (t->latency_ns.count > 0) {
        buf_add_text(out, "latency ms");
        for (size_t i = 0; i < ARRAY_SIZE(quantiles); i++)
            buf_printf(out, "  %s %.3f", quantiles[i].name, latency_ms(t, i));
        buf_add_text(out, "\n");
    }
    buf_printf(out, "digest      %016" PRIx64 "\n", t->digest);
    if (t->shows_marked)
        buf_printf(out, "marked      %" PRIu64 " with digest %016" PRIx64 "\n", t->marked,
                   t->marked_digest);
    buf_printf(out, "failed      %" PRIu64 "\n", t->failed);
    for (size_t i = 0; i < t->cause_count; i++) {
        buf_printf(out, "  %" PRIu64 " %s, first ", t->failures[i].count, t->failures[i].cause);
        json_quote(out, slice_text(t->failures[i].first.message)); /* It may be a broker's text. */
        buf_add_text(out, "\n");
    }
}

static void write_failures(const struct tally *t, struct json_writer *w) {
    json_begin_object(w, "failures");
    for (size_t i = 0; i < t->cause_count; i++) {
        json_begin_object(w, t->failures[i].cause);
        json_add_int(w, "count", (int64_t)t->failures[i].count);
        json_add_text(w, "first", t->failures[i].first.message);
        json_end_object(w);
    }
    json_end_object(w);
}

static void write_digest(uint64_t digest, struct json_writer *w) {
    char text[2 * sizeof digest + 1];
    snprintf(text, sizeof text, "%016" PRIx64, digest);
    json_add_text(w, "digest", text);
}

void tally_write_json(const struct tally *t, struct buf *out) {
    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    json_add_int(&w, "messages", (int64_t)t->messages);
    json_add_int(&w, "body_bytes", (int64_t)t->body_bytes);
    json_add_real(&w, "seconds", seconds(t));
    json_add_real(&w, "messages_per_second", per_second(t, t->messages));
    json_begin_object(&w, "latency_ms");
    for (size_t i = 0; i < ARRAY_SIZE(quantiles) && t->latency_ns.count > 0; i++)
        json_add_real(&w, quantiles[i].name, latency_ms(t, i));
    json_end_object(&w);
    write_digest(t->digest, &w);
    if (t->shows_marked) {
        json_begin_object(&w, "marked");
        json_add_int(&w, "messages", (int64_t)t->marked);
        write_digest(t->marked_digest, &w);
        json_end_object(&w);
    }
    json_add_int(&w, "failed", (int64_t)t->failed);
    write_failures(t, &w);
    json_end_object(&w);
    buf_add_text(out, "\n");
}
