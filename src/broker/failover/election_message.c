#include "broker/failover/election_message.h"

enum { FLAG_PRE_VOTE = 1, FLAG_GRANTED = 2 };

_Static_assert((int)ELECTION_MESSAGE_SIZE <= (int)ELECTION_MESSAGE_MAX, "hosts rely on the limit");

void election_message_encode(const struct election_message *message,
                             uint8_t bytes[ELECTION_MESSAGE_SIZE]) {
    bytes[0] = (uint8_t)message->kind;
    bytes[1] = (message->pre_vote ? FLAG_PRE_VOTE : 0) | (message->granted ? FLAG_GRANTED : 0);
    store_be64(bytes + 2, message->term);
}

int election_message_decode(struct slice bytes, struct election_message *message, crk_error *err) {
    struct cursor c = {.rest = bytes};
    uint8_t kind = cursor_u8(&c);
    *message = (struct election_message){.kind = ELECTION_UNKNOWN};
    if (kind > ELECTION_VOTE_REPLY) return CRK_OK;
    uint8_t flags = cursor_u8(&c);
    uint64_t term = cursor_be64(&c);
    if (c.failed || kind == ELECTION_UNKNOWN)
        return crk_fail(err, CRK_EPROTO, "an election message is malformed");
    if (term == 0 || term > ELECTION_TERM_MAX)
        return crk_fail(err, CRK_EPROTO, "an election message has the impossible term %ju",
                        (uintmax_t)term);
    *message = (struct election_message){.kind = kind,
                                         .term = term,
                                         .pre_vote = (flags & FLAG_PRE_VOTE) != 0,
                                         .granted = (flags & FLAG_GRANTED) != 0};
    return CRK_OK;
}
