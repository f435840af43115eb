#include "broker/replication/roster.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "broker/replication/memo.h"

struct roster {
    const char *store_root;
    pthread_mutex_t lock;
    struct members members; /* As they are on disk. */
};

static void members_remove(struct members *members, size_t index) {
    members->count--;
    memmove(&members->at[index], &members->at[index + 1],
            (members->count - index) * sizeof *members->at);
}

/* The earliest whose id a later one has taken, or else the earliest. */
static size_t least_missed(const struct members *members) {
    for (size_t i = 0; i < members->count; i++)
        for (size_t later = i + 1; later < members->count; later++)
            if (members->at[later].id == members->at[i].id) return i;
    return 0;
}

bool members_add(struct members *members, int64_t id, struct slice address) {
    struct address parsed;
    crk_error err;
    if (address.size >= ADDRESS_TEXT_SIZE || address_parse(address, &parsed, &err) != CRK_OK)
        return false;
    for (size_t i = members->count; i-- > 0;) {
        if (!slice_is(address, members->at[i].address)) continue;
        if (members->at[i].id == id) return false;
        members_remove(members, i);
    }
    if (members->count == ARRAY_SIZE(members->at)) members_remove(members, least_missed(members));
    struct known_slave *member = &members->at[members->count++];
    member->id = id;
    snprintf(member->address, sizeof member->address, "%.*s", SLICE_ARG(address));
    return true;
}

static void members_parse(struct members *members, struct slice text) {
    struct slice line, word;
    int64_t id;
    while (slice_split(&text, '\n', &line))
        if (slice_split(&line, ' ', &word) && slice_to_i64(word, &id) &&
            slice_split(&line, ' ', &word))
            members_add(members, id, word);
}

int roster_load(const char *store_root, struct roster **roster, crk_error *err) {
    struct buf text = {0};
    int status = memo_read(store_root, MEMO_SLAVES, &text, err);
    if (status == CRK_OK) {
        *roster = mem_alloc(sizeof **roster);
        (*roster)->store_root = store_root;
        pthread_mutex_init(&(*roster)->lock, NULL);
        members_parse(&(*roster)->members, buf_slice(&text));
    }
    buf_free(&text);
    return status;
}

void roster_free(struct roster *roster) {
    if (roster == NULL) return;
    pthread_mutex_destroy(&roster->lock);
    free(roster);
}

void roster_get(struct roster *roster, struct members *members) {
    pthread_mutex_lock(&roster->lock);
    *members = roster->members;
    pthread_mutex_unlock(&roster->lock);
}

static int save(struct roster *roster, const struct members *members, crk_error *err) {
    struct buf text = {0};
    for (size_t i = 0; i < members->count; i++)
        buf_printf(&text, "%" PRId64 " %s\n", members->at[i].id, members->at[i].address);
    int status = members->count > 0
                     ? memo_write(roster->store_root, MEMO_SLAVES, buf_slice(&text), err)
                     : memo_remove(roster->store_root, MEMO_SLAVES, err);
    if (status == CRK_OK) roster->members = *members;
    buf_free(&text);
    return status;
}

int roster_set(struct roster *roster, const struct members *members, crk_error *err) {
    pthread_mutex_lock(&roster->lock);
    int status = save(roster, members, err);
    pthread_mutex_unlock(&roster->lock);
    return status;
}

static int on_joining(void *context, const struct acquaintance *slave, crk_error *err) {
    struct roster *roster = context;
    pthread_mutex_lock(&roster->lock);
    struct members members = roster->members;
    bool changed = members_add(&members, slave->id, slice_text(slave->address));
    int status = changed ? save(roster, &members, err) : CRK_OK;
    pthread_mutex_unlock(&roster->lock);
    return status;
}

struct slave_observer roster_observer(struct roster *roster) {
    return (struct slave_observer){on_joining, roster};
}
