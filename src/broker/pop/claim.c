/* claim.c: reading a pop's messages, and making them that pop's alone. */
#include "broker/config.h"
#include "broker/metrics/traffic.h"
#include "broker/pop/pop_internal.h"
#include "common/base/clock.h"
#include "common/base/log.h"

/* Leaves room for the header and for the receipts of retries. */
enum { BODY_SIZE_MAX = FRAME_SIZE_MAX - 64 * KIB };

void pop_plan(struct pop *pop, struct store_reader *reader) {
    struct pops *pops = pop->pops;
    uint64_t turn = pops->on_loop[loop_index(pop->loop)].turn++;
    pop_sources_list(&pops->needs, &pop->scope, reader, turn, &pop->sources);
    pop->portions = mem_resize(pop->portions, pop->sources.count + 1, sizeof *pop->portions);
    for (size_t i = 0; i < pop->sources.count; i++) {
        struct portion *portion = &pop->portions[i];
        *portion = (struct portion){0};
        portion->blocked = pop->scope.ordered &&
                           !ordered_may_pop(pops->ordered, &pop->sources.items[i].key,
                                            pop->attempt_id, clock_wall_ms(), &portion->turn);
    }
    pop->overtaken = false;
    pop->revive_queue = pop->scope.ordered
                            ? REVIVE_QUEUE_ORDERED
                            : (int32_t)(turn % (uint64_t)reviver_queue_count(pops->reviver));
}

static int read_portion(struct pop *pop, size_t index, struct store_reader *reader,
                        size_t bytes_max, crk_error *err) {
    struct read_result result;
    int status = pop_source_read(&pop->scope, &pop->sources.items[index], reader,
                                 pop->count_max - pop->count, bytes_max, &result, err);
    if (status != CRK_OK) return status;
    if (pop->count > 0 && pop->raw.size + result.bytes > BODY_SIZE_MAX) return CRK_OK;
    for (size_t i = 0; i < result.count; i++) {
        struct record record;
        if (record_decode(result.records[i], &record, err) != CRK_OK) return err->code;
        buf_add(&pop->raw, result.records[i]);
        pop->offsets[pop->count] = record.queue_offset;
        pop->ends[pop->count++] = pop->raw.size;
    }
    pop->portions[index].count = result.count;
    pop->portions[index].next = result.next_offset;
    if (result.stopped && pop->undecided.queue == NULL)
        pop->undecided = (struct script_wait){.queue = pop->sources.items[index].queue,
                                              .offset = result.next_offset};
    return CRK_OK;
}

int pop_read(struct pop *pop, struct store_reader *reader, crk_error *err) {
    size_t budget = (size_t)MIN(pop->pops->needs.config->pull_bytes_in_memory, BODY_SIZE_MAX);
    pop->count = pop->raw.size = 0;
    pop->undecided.queue = NULL;
    pop_scope_begin_scan(&pop->scope, reader);
    bool out_of_time = false;
    for (size_t i = 0; i < pop->sources.count; i++) {
        const struct pop_source *source = &pop->sources.items[i];
        struct portion *portion = &pop->portions[i];
        portion->next = source->offset;
        portion->first = pop->count;
        portion->count = 0;
        if (!source->exists || portion->blocked || out_of_time || pop->count == pop->count_max ||
            pop->raw.size >= budget || source->offset >= queue_max_offset(source->queue))
            continue;
        int status = read_portion(pop, i, reader, budget - pop->raw.size, err);
        out_of_time = pop_scope_scan_is_late(&pop->scope);
        /* Messages in hand are not given up for a longer search on another thread. */
        if (status != CRK_OK && !(status == CRK_EBUSY && out_of_time && pop->count > 0))
            return status;
    }
    if (out_of_time && pop->count == 0 && !store_reader_may_block(reader))
        return crk_fail(err, CRK_EBUSY, "the scan is too long for an event loop");
    return CRK_OK;
}

/* The broker keeps a popping group's position, so it follows a reset as soon as it looks. */
static bool is_still_next(const struct pop *pop, const struct pop_source *source) {
    struct offsets *offsets = pop->pops->needs.offsets;
    int64_t stored = -1, instead;
    offsets_find(offsets, &source->key, &stored);
    struct fence_pull pull = {.now_ms = loop_now_ms(pop->loop), .offset = stored};
    return stored == source->stored &&
           (stored < 0 || offsets_admit_pull(offsets, &source->key, &pull, &instead));
}

static int hand_out(struct pop *pop, const struct pop_source *source, const struct portion *portion,
                    crk_error *err) {
    const int64_t *offsets = &pop->offsets[portion->first];
    if (pop->scope.ordered) {
        struct ordered_pop batch = {pop->attempt_id,   pop->pop_ms,
                                    pop->invisible_ms, offsets,
                                    portion->count,    (int)pop_kind_of(source->key.topic)};
        return ordered_hand_out(pop->pops->ordered, &source->key, &portion->turn, &batch,
                                &pop->count_info, err);
    }
    struct note note = {.type = NOTE_CHECKPOINT,
                        .group = source->key.group,
                        .topic = source->key.topic,
                        .queue_id = source->key.queue_id,
                        .revive_queue = pop->revive_queue,
                        .start = source->offset,
                        .pop_ms = pop->pop_ms,
                        .deadline_ms = pop->pop_ms + pop->invisible_ms,
                        .count = portion->count};
    memcpy(note.offsets, offsets, portion->count * sizeof *offsets);
    struct journal *journal = &pop->pops->on_loop[loop_index(pop->loop)].journal;
    int64_t end;
    if (journal_add(journal, &note, err) != CRK_OK || journal_append(journal, &end, err) != CRK_OK)
        return err->code;
    pop->log_end = end;
    return CRK_OK;
}

static void begin_info(struct buf *info, const struct pop_source *source) {
    buf_printf(info, "%s%d %d ", info->size > 0 ? ";" : "", (int)pop_kind_of(source->key.topic),
               source->key.queue_id);
}

static void add_to_reply(struct pop *pop, const struct pop_source *source,
                         const struct portion *portion) {
    begin_info(&pop->start_info, source);
    buf_add_decimal(&pop->start_info, source->offset);
    begin_info(&pop->offset_info, source);
    struct buf receipt = {0};
    size_t size_before = pop->body.size;
    for (size_t i = portion->first; i < portion->first + portion->count; i++) {
        if (i > portion->first) buf_add_u8(&pop->offset_info, ',');
        buf_add_decimal(&pop->offset_info, pop->offsets[i]);
        receipt.size = 0;
        if (source->kind != POP_KIND_TOPIC)
            buf_printf(&receipt, "%jd %jd %jd %d %d %s %d %jd", (intmax_t)source->offset,
                       (intmax_t)pop->pop_ms, (intmax_t)pop->invisible_ms, pop->revive_queue,
                       (int)source->kind, pop->pops->needs.config->broker_name,
                       source->key.queue_id, (intmax_t)pop->offsets[i]);
        size_t start = i > 0 ? pop->ends[i - 1] : 0;
        pop_render(&pop->body, &pop->scope, source,
                   slice_of(pop->raw.data + start, pop->ends[i] - start), buf_slice(&receipt));
    }
    buf_free(&receipt);
    pop->claimed += portion->count;
    traffic_count_served(source->key.group, source->queue, portion->next, portion->count,
                         pop->body.size - size_before);
}

static int claim_portion(struct pop *pop, struct pop_source *source, const struct portion *portion,
                         crk_error *err) {
    struct offsets *offsets = pop->pops->needs.offsets;
    if (!source->exists || portion->blocked || portion->next == source->stored) return CRK_OK;
    if (!is_still_next(pop, source)) return CRK_EBUSY;
    offsets_note_served(offsets, &source->key, source->stored, portion->next);
    /* First, so that a table with no room refuses the pop before anything is handed out. */
    if (source->stored != source->offset &&
        offsets_commit(offsets, &source->key, source->offset, err) != CRK_OK)
        return err->code;
    if (portion->count > 0) {
        int status = hand_out(pop, source, portion, err);
        if (status != CRK_OK) return status;
        add_to_reply(pop, source, portion);
    }
    source->offset = portion->next;
    if (pop->scope.ordered && portion->count > 0) return CRK_OK; /* Its acks move the offset. */
    return offsets_commit(offsets, &source->key, portion->next, err);
}

/* A group that has been given messages must not lose its first offsets, or it would begin again at
 * the queues' ends. So the reply waits for them as it does for the checkpoints. */
static void save_first_offsets(struct pop *pop) {
    bool any = false;
    for (size_t i = 0; i < pop->sources.count; i++) {
        const struct pop_source *source = &pop->sources.items[i];
        any |= source->exists && source->stored < 0 && !pop->portions[i].blocked;
    }
    crk_error err;
    int64_t end;
    if (!any || pop->claimed == 0) return;
    if (offsets_save(pop->pops->needs.offsets, &end, &err) == CRK_OK)
        pop->log_end = end;
    else
        log_limited(LOG_LEVEL_WARN, "%s", err.message); /* Consuming goes on without a disk. */
}

int pop_claim(struct pop *pop, crk_error *err) {
    pop->pop_ms = clock_wall_ms();
    for (size_t i = 0; i < pop->sources.count; i++) {
        int status = claim_portion(pop, &pop->sources.items[i], &pop->portions[i], err);
        if (status == CRK_EBUSY) pop->overtaken = true;
        if (status == CRK_OK || status == CRK_EBUSY) continue;
        if (pop->claimed == 0) return status;
        log_limited(LOG_LEVEL_WARN, "a pop by group %.*s was cut short: %s",
                    SLICE_ARG(pop->scope.group), err->message);
        break;
    }
    save_first_offsets(pop);
    return CRK_OK;
}
