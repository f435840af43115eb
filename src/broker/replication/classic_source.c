/* A frame is the offset (8 bytes), a length (4) and so many bytes of the log; an empty one is a
 * heartbeat. The slave sends nothing but the end of its log (8), which is 0 while that is empty. */
#include "broker/replication/classic_source.h"

#include "broker/config.h"
#include "broker/replication/pace.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "store/feed.h"

enum {
    REPORT_SIZE = 8,
    FRAME_BODY_MAX = 4 * MIB - KIB, /* A whole frame must fit the slave's buffer of 4 MiB. */
    MAGIC_AT = 4,
    BLANK_SIZE = 8,
    RECORD_START_SIZE = RECORD_LOG_OFFSET_AT + 8,
};

struct stream {
    const struct source_needs *needs;
    struct link *link;
    struct store_feed *feed;
    struct replica *replica;
    struct pace pace;
    int64_t next; /* The offset to send from. */
};

static bool begins_record(struct slice bytes, int64_t offset) {
    if (bytes.size >= BLANK_SIZE && load_be32(bytes.data + MAGIC_AT) == RECORD_MAGIC_BLANK)
        return true;
    return bytes.size >= RECORD_START_SIZE &&
           (int64_t)load_be64(bytes.data + RECORD_LOG_OFFSET_AT) == offset;
}

/* The stream has no way to compare logs. But our frames end where records do, and so does a log
 * that Apache has recovered, so a slave that ends anywhere else was copying some other log. */
static int check_start(struct stream *s, crk_error *err) {
    struct log_extent extent;
    if (s->next < store_min_offset(s->needs->store))
        return crk_fail(err, CRK_ENOTFOUND,
                        "retention has passed this slave, whose log ends at %jd: stop it and empty "
                        "its store",
                        (intmax_t)s->next);
    if (store_feed_bytes(s->feed, s->next, RECORD_START_SIZE, &extent, err) != CRK_OK)
        return err->code;
    if (extent.bytes.size == 0 || begins_record(extent.bytes, s->next)) return CRK_OK;
    return crk_fail(err, CRK_EPROTO,
                    "this slave's log ends at %jd, inside one of our records: restart it, and if "
                    "that does not help it has diverged and needs an empty store",
                    (intmax_t)s->next);
}

static void add_frame_header(struct stream *s, size_t body_size) {
    buf_add_be64(&s->link->out, (uint64_t)s->next);
    buf_add_be32(&s->link->out, (uint32_t)body_size);
}

static int send_frame(struct stream *s, int64_t end, crk_error *err) {
    struct log_extent extent;
    size_t size = (size_t)MIN(end - s->next, FRAME_BODY_MAX);
    if (store_feed_bytes(s->feed, s->next, size, &extent, err) != CRK_OK) return err->code;
    CRK_ASSERT(extent.bytes.size > 0);
    add_frame_header(s, extent.bytes.size);
    s->next += (int64_t)extent.bytes.size;
    replica_sent(s->replica, s->next, clock_monotonic_ms());
    return link_send_extent(s->link, &extent, err);
}

/* A run of whole records, with the segment's padding if they reach it. */
static int send_batch(struct stream *s, crk_error *err) {
    struct log_extent records;
    size_t size = (size_t)MIN(s->needs->config->ha_batch_size, MIB);
    int status = store_feed_records(s->feed, s->next, size, &records, err);
    while (status == CRK_OK && s->next < records.next_offset)
        status = send_frame(s, records.next_offset, err);
    return status;
}

/* Waits up to `wait_ms` for reports, or for the log to grow. */
static int take_reports(struct stream *s, uint64_t wait_ms, crk_error *err) {
    if (link_wait(s->link, wait_ms, err) != CRK_OK) return err->code;
    while (link_input(s->link).size >= REPORT_SIZE) {
        int64_t report = (int64_t)load_be64(link_input(s->link).data);
        link_consume(s->link, REPORT_SIZE);
        if (replica_acknowledge(s->replica, report, err) != CRK_OK) return err->code;
    }
    return CRK_OK;
}

static bool has_news(const struct stream *s) {
    return s->next < store_appended_offset(s->needs->store);
}

static int rest(struct stream *s, crk_error *err) {
    store_feed_release(s->feed);
    uint64_t now_ms = clock_monotonic_ms();
    uint64_t due_ms = s->link->spoke_ms + (uint64_t)s->needs->config->ha_heartbeat_ms;
    if (now_ms >= due_ms) {
        add_frame_header(s, 0);
        return link_send(s->link, err) == CRK_OK ? take_reports(s, 0, err) : err->code;
    }
    bell_arm(s->link->bell);
    return take_reports(s, has_news(s) ? 0 : due_ms - now_ms, err);
}

static int step(struct stream *s, crk_error *err) {
    if (!has_news(s)) return rest(s, err);
    if (send_batch(s, err) != CRK_OK) return err->code;
    int64_t end = store_appended_offset(s->needs->store);
    if (s->next == end) return rest(s, err);
    uint64_t pause_ms = pace_step(&s->pace, s->next, end, clock_monotonic_ms());
    if (pause_ms > 0) bell_wait(s->link->bell, -1, 0, pause_ms);
    return take_reports(s, 0, err);
}

static int join(struct stream *s, crk_error *err) {
    struct replica_facts facts = {.id = REPLICA_CLASSIC_ID,
                                  .peer = s->link->peer,
                                  .state = REPLICA_COPYING,
                                  .start = s->next};
    s->replica = replicas_join(s->needs->replicas, &facts, clock_monotonic_ms());
    if (s->replica == NULL)
        return crk_fail(err, CRK_EBUSY, "there are %d replicas already", REPLICAS_MAX);
    s->pace = pace_begin(config_in_sync_gap(s->needs->config), s->next,
                         store_appended_offset(s->needs->store), clock_monotonic_ms());
    log_limited(LOG_LEVEL_INFO, "the Apache slave at %s is copying from offset %jd", s->link->name,
                (intmax_t)s->next);
    return CRK_OK;
}

int classic_source_run(const struct source_needs *needs, struct link *link, int64_t first_report,
                       crk_error *err) {
    /* An empty slave takes any start, so it gets the whole history, not the last segment alone. */
    struct stream s = {.needs = needs,
                       .link = link,
                       .feed = store_feed_create(needs->store),
                       .next = first_report > 0 ? first_report : store_min_offset(needs->store)};
    int status = first_report > 0 ? check_start(&s, err) : CRK_OK;
    if (status == CRK_OK) status = join(&s, err);
    while (status == CRK_OK) status = step(&s, err);
    replica_leave(s.replica, clock_monotonic_ms());
    store_feed_free(s.feed);
    return status;
}
