#include "broker/failover/peers.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_valid_id(struct slice id) {
    for (size_t i = 0; i < id.size; i++)
        if (!isalnum(id.data[i]) && id.data[i] != '_' && id.data[i] != '.') return false;
    return id.size > 0 && id.size < PEER_ID_SIZE;
}

/* Host names may hold hyphens, so the first one ends the id. */
static int parse_peer(struct slice text, struct group_peer *peer, crk_error *err) {
    struct slice address = text, id;
    slice_split(&address, '-', &id);
    if (address.size == 0)
        return crk_fail(err, CRK_EINVAL, "\"%.*s\" is not of the form id-host:port",
                        SLICE_ARG(text));
    if (!is_valid_id(id))
        return crk_fail(err, CRK_EINVAL,
                        "the id \"%.*s\" is not 1 to %d letters, digits, dots or underscores",
                        SLICE_ARG(id), PEER_ID_SIZE - 1);
    snprintf(peer->id, sizeof peer->id, "%.*s", SLICE_ARG(id));
    if (address_parse(address, &peer->address, err) != CRK_OK)
        return error_wrap(err, "member %s", peer->id);
    return CRK_OK;
}

static int check_distinct(const struct group_peer *a, const struct group_peer *b, crk_error *err) {
    if (strcmp(a->id, b->id) == 0) return crk_fail(err, CRK_EINVAL, "%s is listed twice", a->id);
    if (a->address.port == b->address.port && strcmp(a->address.host, b->address.host) == 0)
        return crk_fail(err, CRK_EINVAL, "%s and %s have the same address", a->id, b->id);
    return CRK_OK;
}

static int add_peer(struct peers *peers, struct slice text, crk_error *err) {
    if (peers->count == PEERS_MAX)
        return crk_fail(err, CRK_EINVAL, "a group has 3 or 5 members, not more");
    struct group_peer *peer = &peers->at[peers->count];
    if (parse_peer(text, peer, err) != CRK_OK) return err->code;
    for (int i = 0; i < peers->count; i++)
        if (check_distinct(&peers->at[i], peer, err) != CRK_OK) return err->code;
    peers->count++;
    return CRK_OK;
}

static int compare_ids(const void *a, const void *b) {
    return strcmp(((const struct group_peer *)a)->id, ((const struct group_peer *)b)->id);
}

static bool take_broker_ids_from_ids(struct peers *peers) {
    for (int i = 0; i < peers->count; i++) {
        int64_t number;
        if (!slice_to_i64(slice_text(peers->at[i].id + 1), &number) || number >= INT32_MAX ||
            !isalpha((uint8_t)peers->at[i].id[0]) ||
            peers_find_broker_id(peers, number + 1) != PEERS_NONE)
            return false;
        peers->at[i].broker_id = number + 1;
    }
    return true;
}

int peers_parse(struct slice text, struct peers *peers, crk_error *err) {
    *peers = (struct peers){.self = PEERS_NONE, .preferred = PEERS_NONE};
    for (struct slice part; slice_split(&text, ';', &part);) {
        part = slice_trim(part);
        if (part.size > 0 && add_peer(peers, part, err) != CRK_OK) return err->code;
    }
    if (peers->count != 3 && peers->count != 5)
        return crk_fail(err, CRK_EINVAL, "a group has 3 or 5 members, not %d", peers->count);
    qsort(peers->at, (size_t)peers->count, sizeof peers->at[0], compare_ids);
    if (!take_broker_ids_from_ids(peers))
        for (int i = 0; i < peers->count; i++) peers->at[i].broker_id = i + 1;
    return CRK_OK;
}

static int find_named(const struct peers *peers, const char *key, const char *id, int *member,
                      crk_error *err) {
    char ids[PEERS_IDS_SIZE];
    *member = peers_find(peers, slice_text(id));
    if (*member != PEERS_NONE || id[0] == '\0') return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "%s: \"%s\" is not among the ids of dLegerPeers (%s)", key, id,
                    peers_format_ids(peers, ids));
}

int peers_from_config(const struct broker_config *config, struct peers *peers, crk_error *err) {
    const char *missing = config->group_name[0] == '\0'      ? "dLegerGroup"
                          : config->group_peers[0] == '\0'   ? "dLegerPeers"
                          : config->group_self_id[0] == '\0' ? "dLegerSelfId"
                                                             : NULL;
    if (missing != NULL)
        return crk_fail(err, CRK_EINVAL, "enableDLegerCommitLog needs %s", missing);
    if (peers_parse(slice_text(config->group_peers), peers, err) != CRK_OK)
        return error_wrap(err, "dLegerPeers");
    if (find_named(peers, "dLegerSelfId", config->group_self_id, &peers->self, err) != CRK_OK)
        return err->code;
    return find_named(peers, "preferredLeaderId", config->preferred_id, &peers->preferred, err);
}

int peers_find(const struct peers *peers, struct slice id) {
    for (int i = 0; i < peers->count; i++)
        if (slice_is(id, peers->at[i].id)) return i;
    return PEERS_NONE;
}

int peers_find_broker_id(const struct peers *peers, int64_t broker_id) {
    for (int i = 0; i < peers->count; i++)
        if (peers->at[i].broker_id == broker_id) return i;
    return PEERS_NONE;
}

const char *peers_format_ids(const struct peers *peers, char text[PEERS_IDS_SIZE]) {
    char *end = text;
    for (int i = 0; i < peers->count; i++) {
        if (i > 0) *end++ = ';';
        end = stpcpy(end, peers->at[i].id);
    }
    *end = '\0';
    return text;
}
