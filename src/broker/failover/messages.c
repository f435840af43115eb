#include "broker/failover/messages.h"

enum kind { KIND_STATUS = 1, KIND_HELLO, KIND_GREETING, KIND_RECORD };

enum {
    FLAG_SUSPECT = 1 << 0,
    FLAG_DAMAGED = 1 << 1,
    FLAG_STREAMING = 1 << 2,
    FLAG_HEARS_MASTER = 1 << 3,
    FLAG_OPENING = 1 << 4,
};

static void require(struct cursor *in, bool condition) {
    if (!condition) in->failed = true;
}

static struct cursor begin(struct slice bytes, enum kind kind) {
    struct cursor in = {.rest = bytes};
    require(&in, cursor_u8(&in) == kind);
    return in;
}

static void add_number(struct buf *out, int64_t number) {
    buf_add_be64(out, (uint64_t)number);
}

static int64_t take_number(struct cursor *in) {
    uint64_t number = cursor_be64(in);
    require(in, number <= (uint64_t)MESSAGE_NUMBER_MAX);
    return in->failed ? 0 : (int64_t)number;
}

static void add_member(struct buf *out, int member) {
    buf_add_u8(out, (uint8_t)(member + 1));
}

static int take_member(struct cursor *in) {
    int member = cursor_u8(in) - 1;
    require(in, member < MEMBERS_MAX);
    return member;
}

static void add_nonce(struct buf *out, struct nonce nonce) {
    buf_add_be64(out, nonce.incarnation);
    buf_add_be64(out, nonce.count);
}

static struct nonce take_nonce(struct cursor *in) {
    struct nonce nonce;
    nonce.incarnation = cursor_be64(in);
    nonce.count = cursor_be64(in);
    return nonce;
}

static void add_address(struct buf *out, const char *address) {
    buf_add_be16(out, (uint16_t)strlen(address));
    buf_add_text(out, address);
}

/* Addresses end up in logs and replies, so only printable ones pass. */
static void take_address(struct cursor *in, char address[ADDRESS_TEXT_SIZE]) {
    size_t size = cursor_be16(in);
    require(in, size < ADDRESS_TEXT_SIZE);
    struct slice text = cursor_take(in, size);
    for (size_t i = 0; i < text.size; i++) {
        require(in, text.data[i] > ' ' && text.data[i] <= '~');
        address[i] = (char)text.data[i];
    }
    address[text.size] = '\0';
}

static unsigned flag_if(bool set, unsigned flag) {
    return set ? flag : 0;
}

static void add_status_flags(struct buf *out, const struct member_status *s) {
    unsigned flags = flag_if(s->suspect, FLAG_SUSPECT) | flag_if(s->damaged, FLAG_DAMAGED) |
                     flag_if(s->streaming, FLAG_STREAMING) |
                     flag_if(s->hears_master, FLAG_HEARS_MASTER) |
                     flag_if(s->opening, FLAG_OPENING);
    buf_add_be16(out, (uint16_t)flags);
}

static void take_status_flags(struct cursor *in, struct member_status *s) {
    unsigned flags = cursor_be16(in);
    s->suspect = (flags & FLAG_SUSPECT) != 0;
    s->damaged = (flags & FLAG_DAMAGED) != 0;
    s->streaming = (flags & FLAG_STREAMING) != 0;
    s->hears_master = (flags & FLAG_HEARS_MASTER) != 0;
    s->opening = (flags & FLAG_OPENING) != 0;
}

void member_status_encode(const struct member_status *status, struct buf *out) {
    buf_add_u8(out, KIND_STATUS);
    add_nonce(out, status->nonce);
    add_nonce(out, status->echo);
    buf_add_be64(out, status->sequence);
    add_number(out, status->term);
    buf_add_u8(out, (uint8_t)status->state);
    add_number(out, status->promise);
    add_number(out, status->position.epoch);
    add_number(out, status->position.end);
    add_number(out, status->confirm);
    add_status_flags(out, status);
    buf_add_u8(out, status->resignations);
    add_member(out, status->successor);
    buf_add_be64(out, status->fenced_by);
    buf_add_be64(out, status->appointee);
    add_address(out, status->addresses.rpc);
    add_address(out, status->addresses.replication);
}

static enum member_state take_state(struct cursor *in) {
    uint8_t state = cursor_u8(in);
    require(in, state <= MEMBER_FAILED);
    return in->failed ? MEMBER_FAILED : (enum member_state)state;
}

int member_status_decode(struct slice bytes, struct member_status *status, crk_error *err) {
    struct cursor in = begin(bytes, KIND_STATUS);
    status->nonce = take_nonce(&in);
    status->echo = take_nonce(&in);
    status->sequence = cursor_be64(&in);
    status->term = take_number(&in);
    status->state = take_state(&in);
    status->promise = take_number(&in);
    status->position.epoch = take_number(&in);
    status->position.end = take_number(&in);
    status->confirm = take_number(&in);
    take_status_flags(&in, status);
    status->resignations = cursor_u8(&in);
    status->successor = take_member(&in);
    status->fenced_by = cursor_be64(&in);
    status->appointee = cursor_be64(&in);
    take_address(&in, status->addresses.rpc);
    take_address(&in, status->addresses.replication);
    require(&in, status->nonce.incarnation != 0 && status->position.epoch <= status->promise);
    return in.failed ? crk_fail(err, CRK_EPROTO, "a member's status is malformed") : CRK_OK;
}

void member_hello_encode(const struct member_hello *hello, struct buf *out) {
    buf_add_u8(out, KIND_HELLO);
    add_member(out, hello->from);
    add_number(out, hello->promise);
    add_nonce(out, hello->nonce);
}

int member_hello_decode(struct slice bytes, struct member_hello *hello, crk_error *err) {
    struct cursor in = begin(bytes, KIND_HELLO);
    hello->from = take_member(&in);
    hello->promise = take_number(&in);
    hello->nonce = take_nonce(&in);
    require(&in, hello->from != MEMBER_NONE);
    return in.failed ? crk_fail(err, CRK_EPROTO, "a follower's hello is malformed") : CRK_OK;
}

void member_greeting_encode(const struct member_greeting *greeting, struct buf *out) {
    buf_add_u8(out, KIND_GREETING);
    add_nonce(out, greeting->echo);
    add_number(out, greeting->end);
    epochs_encode(&greeting->epochs, out);
}

int member_greeting_decode(struct slice bytes, struct member_greeting *greeting, crk_error *err) {
    struct cursor in = begin(bytes, KIND_GREETING);
    greeting->echo = take_nonce(&in);
    greeting->end = take_number(&in);
    epochs_decode(&greeting->epochs, &in);
    require(&in, greeting->epochs.count > 0);
    require(&in, epochs_last(&greeting->epochs).start <= greeting->end);
    return in.failed ? crk_fail(err, CRK_EPROTO, "the master's greeting is malformed") : CRK_OK;
}

void member_record_encode(const struct member_record *record, struct buf *out) {
    buf_add_u8(out, KIND_RECORD);
    add_number(out, record->promise);
    add_number(out, record->spent_term);
    buf_add_be16(out, (uint16_t)(flag_if(record->suspect, FLAG_SUSPECT) |
                                 flag_if(record->damaged, FLAG_DAMAGED)));
    epochs_encode(&record->epochs, out);
}

int member_record_decode(struct slice bytes, struct member_record *record, crk_error *err) {
    struct cursor in = begin(bytes, KIND_RECORD);
    record->promise = take_number(&in);
    record->spent_term = take_number(&in);
    unsigned flags = cursor_be16(&in);
    record->suspect = (flags & FLAG_SUSPECT) != 0;
    record->damaged = (flags & FLAG_DAMAGED) != 0;
    epochs_decode(&record->epochs, &in);
    require(&in, epochs_last(&record->epochs).epoch <= record->promise);
    if (!in.failed) return CRK_OK;
    return crk_fail(err, CRK_ECORRUPT, "the record of epochs is damaged, or of a later version");
}
