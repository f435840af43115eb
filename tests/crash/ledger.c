#include "ledger.h"

#include <stdio.h>
#include <sys/mman.h>

#include "unit.h"

struct ledger *ledger_create(void) {
    struct ledger *ledger =
        mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CRK_ASSERT(ledger != MAP_FAILED);
    for (int i = 0; i < WRITERS_MAX; i++) ledger->histories[i].writer = i;
    return ledger;
}

void ledger_free(struct ledger *ledger) {
    munmap(ledger, sizeof *ledger);
}

void ledger_note_power_cut(struct ledger *ledger) {
    for (int i = 0; i < WRITERS_MAX; i++)
        ledger->histories[i].acknowledged = ledger->histories[i].durable;
}

struct deed *history_add(struct history *history, enum action action, int name, int queue) {
    CRK_ASSERT(history->count < HISTORY_MAX);
    struct deed *deed = &history->deeds[history->count];
    uint64_t id = ++history->id_count * WRITERS_MAX + (uint64_t)history->writer;
    *deed = (struct deed){.action = action, .name = name, .queue = queue, .id = id};
    history->count++;
    return deed;
}

void outcome_apply(struct outcome *outcome, const struct deed *deed) {
    if (deed->refused) return;
    if (deed->action == ACTION_SEND)
        outcome->ends[deed->name][deed->queue]++;
    else
        outcome->values[deed->name] = deed->action == ACTION_PUT ? deed->id : 0;
    if (deed->action == ACTION_DELETE && name_kind(deed->name) == META_TOPIC)
        memset(outcome->ends[deed->name], 0, sizeof outcome->ends[deed->name]);
}

enum meta_kind name_kind(int name) {
    return name < TOPICS_PER_WRITER ? META_TOPIC : META_GROUP;
}

struct slice name_text(const struct history *history, int name, char text[NAME_SIZE]) {
    snprintf(text, NAME_SIZE, "%s-%d-%d", name_kind(name) == META_TOPIC ? "topic" : "group",
             history->writer, name);
    return slice_text(text);
}

struct slice message_body(uint64_t id, uint8_t body[BODY_SIZE_MAX]) {
    uint64_t seed = id;
    size_t size = sizeof id + unit_random_below(&seed, BODY_SIZE_MAX - sizeof id);
    memset(body, (int)(id % 256), size);
    store_be64(body, id);
    return slice_of(body, size);
}

struct slice message_key(uint64_t id, char text[NAME_SIZE]) {
    snprintf(text, NAME_SIZE, "key-%ju", (uintmax_t)id);
    return slice_text(text);
}
