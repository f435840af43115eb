#include "client/core/namespace.h"

#include "common/protocol/names.h"

static bool is_system_name(struct slice name) {
    static const char *const topics[] = {
        AUTO_CREATE_TOPIC,
        SCHEDULE_TOPIC,
        "BenchmarkTest",
        "CHECKPOINT_TOPIC",
        "OFFSET_MOVED_EVENT",
        "RMQ_SYS_TRACE_TOPIC",
        "RMQ_SYS_TRANS_HALF_TOPIC",
        "RMQ_SYS_TRANS_OP_HALF_TOPIC",
        "SELF_TEST_TOPIC",
        "TRANS_CHECK_MAX_TIME_TOPIC",
    };
    for (size_t i = 0; i < ARRAY_SIZE(topics); i++)
        if (slice_is(name, topics[i])) return true;
    return slice_starts_with(name, SLICE("rmq_sys_")) ||
           slice_starts_with(name, SLICE("CID_RMQ_SYS_"));
}

/* What stands before a namespace. */
static struct slice prefix_of(struct slice name) {
    if (slice_starts_with(name, SLICE(RETRY_TOPIC_PREFIX))) return SLICE(RETRY_TOPIC_PREFIX);
    return slice_starts_with(name, SLICE(DLQ_TOPIC_PREFIX)) ? SLICE(DLQ_TOPIC_PREFIX) : SLICE("");
}

static bool is_within(struct slice space, struct slice name) {
    return name.size > space.size && name.data[space.size] == '%' && slice_starts_with(name, space);
}

static struct slice join(const struct slice *parts, size_t count, char *room) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size_t taken = MIN(parts[i].size, NAMESPACE_NAME_SIZE - 1 - size);
        memcpy(room + size, parts[i].data, taken);
        size += taken;
    }
    room[size] = '\0';
    return slice_of(room, size);
}

struct slice namespace_wrap(struct slice space, struct slice name, char room[NAMESPACE_NAME_SIZE]) {
    if (space.size == 0 || name.size == 0 || is_system_name(name)) return name;
    struct slice prefix = prefix_of(name), rest = slice_skip(name, prefix.size);
    if (is_within(space, rest)) return name;
    struct slice parts[] = {prefix, space, SLICE("%"), rest};
    return join(parts, ARRAY_SIZE(parts), room);
}

struct slice namespace_strip(struct slice space, struct slice name,
                             char room[NAMESPACE_NAME_SIZE]) {
    if (space.size == 0) return name;
    struct slice prefix = prefix_of(name), rest = slice_skip(name, prefix.size);
    if (!is_within(space, rest)) return name;
    struct slice parts[] = {prefix, slice_skip(rest, space.size + 1)};
    return join(parts, ARRAY_SIZE(parts), room);
}
