/* Commands on consumer offsets. */
#include <stdlib.h>

#include "admin/offsets.h"
#include "command.h"
#include "output.h"

static const struct flag reset_flags[] = {
    {'g', "group", FLAG_TEXT, "The consumer group.", .required = true},
    {'t', "topic", FLAG_TEXT, "The topic.", .required = true},
    {'s', "timestamp", FLAG_TIME, "Resume at the first message stored at this time or later.",
     .required = true},
    {'f', "force", FLAG_BOOL, "With false, brokers that reset through clients only go back.",
     .initial = "true"},
    {'c', "cluster", FLAG_TEXT, "Only the brokers of this cluster.", .required = false},
    {'b', "broker", FLAG_TEXT, "Only this broker, as host:port.", .required = false},
    {'q', "queue", FLAG_INT, "Only this queue of that broker.", .needs = 'b', .max = INT32_MAX},
    {'o', "offset", FLAG_INT, "Resume that queue at this offset, whatever the time.", .needs = 'q',
     .max = INT64_MAX},
};

static int reset_on(const struct invocation *in, const char *name, const char *address,
                    int32_t queue_count, crk_error *err) {
    if (address == NULL) return crk_fail(err, CRK_ENOTFOUND, "it has no master");
    struct reset_spec spec = {.topic = flag_slice(in, 't'),
                              .group = flag_slice(in, 'g'),
                              .queue_id = flag_given(in, 'q') ? (int32_t)flag_number(in, 'q')
                                                              : RESET_ALL_QUEUES,
                              .offset = flag_given(in, 'o') ? flag_number(in, 'o') : RESET_BY_TIME,
                              .time_ms = flag_number(in, 's'),
                              .force = flag_number(in, 'f')};
    struct queue_offsets moved = {0};
    int status = admin_offsets_reset(in->remoting, address, queue_count, &spec, &moved, err);
    for (size_t i = 0; i < moved.count; i++)
        print("%-40s  %-40d  %jd\n", name, moved.items[i].queue_id,
              (intmax_t)moved.items[i].offset);
    free(moved.items);
    return status;
}

static bool passes(const struct invocation *in, char letter, const char *value) {
    return !flag_given(in, letter) || (value != NULL && slice_is(flag_slice(in, letter), value));
}

static int reset_on_route(const struct invocation *in, const struct route *route, crk_error *err) {
    struct failures failures = {0};
    for (size_t i = 0; i < route->broker_count; i++) {
        const struct route_broker *broker = &route->brokers[i];
        const char *master = route_broker_master(broker);
        if (!passes(in, 'c', broker->cluster) || !passes(in, 'b', master)) continue;
        int status = reset_on(in, broker->name, master, broker->read_queues, err);
        failures_note(&failures, status, broker->name, err);
    }
    if (failures.attempts > 0) return failures_verdict(&failures, "brokers", err);
    return crk_fail(err, CRK_ENOTFOUND, "no such master has topic %s", flag_text(in, 't'));
}

static int reset_offset_by_time(const struct invocation *in, crk_error *err) {
    struct route route = {0};
    bool one_queue = flag_given(in, 'q');
    if (!one_queue && route_fetch(in->remoting, flag_slice(in, 't'), &route, err) != CRK_OK)
        return err->code;
    print("%-40s  %-40s  %s\n", "#brokerName", "#queueId", "#offset");
    int status = one_queue ? reset_on(in, flag_text(in, 'b'), flag_text(in, 'b'), 0, err)
                           : reset_on_route(in, &route, err);
    route_free(&route);
    return status;
}

const struct command reset_offset_by_time_command = {
    "resetOffsetByTime", "Move a group's offsets to a time, or to an exact offset.",
    reset_offset_by_time, COMMAND_FLAGS(reset_flags)};
