/* journal.h: the records of the revive topic, in Apache's form. A checkpoint lists messages that
 * were handed out, and an ack some of them that are done with; see docs/store.md.
 * Thread: a journal belongs to one thread at a time. */
#ifndef CROCKET_BROKER_POP_JOURNAL_H
#define CROCKET_BROKER_POP_JOURNAL_H

#include "broker/pop/sources.h"
#include "broker/relay/relay.h"
#include "common/protocol/json.h"

enum { REVIVE_QUEUE_ORDERED = 999 };
/* Keeps sums of times far from overflow. About 140 years. */
#define POP_TIME_MAX_MS (INT64_C(1) << 42)

enum note_type { NOTE_CHECKPOINT, NOTE_ACK };

/* What one record says. An ack belongs to the checkpoint that agrees from `group` to `pop_ms`. */
struct note {
    enum note_type type;
    struct slice group, topic;
    int32_t queue_id, revive_queue;
    int64_t start, pop_ms;
    int64_t deadline_ms; /* When the messages are visible again; 0 in the ack of a revival. */
    int64_t offsets[POP_COUNT_MAX];
    size_t count;
    uint32_t acked; /* Of a checkpoint: a bit for each offset. */
    bool suspend;   /* Of a checkpoint: the retry is not counted. */
    bool by_apache; /* It came as a timer, so its ack may be just behind it. */
};

/* Set the first three and zero the rest. */
struct journal {
    struct slice topic, broker_name;
    struct relay relay;
    struct buf body, properties;
};

void journal_free(struct journal *journal);

/* Adds the record to the relay's batch. */
int journal_add(struct journal *journal, const struct note *note, crk_error *err);
/* Appends the batch without heeding back-pressure, as consuming must go on when sends cannot.
 * The records are in effect once `*end` is readable. */
int journal_append(struct journal *journal, int64_t *end, crk_error *err);
void journal_discard(struct journal *journal);

/* `note` borrows from the record and from `*json`, which the caller frees even on failure. */
int note_parse(const struct record *record, struct note *note, struct json **json, crk_error *err);

#endif
