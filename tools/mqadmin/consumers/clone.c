/* The command that copies one group's offsets to another. */
#include "../command.h"
#include "../output.h"
#include "admin/connections.h"
#include "admin/each_broker.h"
#include "admin/offsets.h"
#include "common/protocol/names.h"

static const struct flag flags[] = {
    {'s', "srcGroup", FLAG_TEXT, "The group whose offsets are copied.", .required = true},
    {'d', "destGroup", FLAG_TEXT, "The group that gets them.", .required = true},
    {'t', "topic", FLAG_TEXT, "The topic.", .required = true},
    {'o', "offline", FLAG_BOOL, .help = "Has no effect: the source need not be online."},
};

struct clone {
    struct reset_spec from, to;
    size_t copied;
};

static int clone_on(struct remoting *r, const struct route_broker *broker, const char *address,
                    void *context, crk_error *err) {
    struct clone *clone = context;
    if (route_broker_master(broker) == NULL)
        return crk_fail(err, CRK_ENOTFOUND, "it has no master");
    for (int32_t id = 0; id < broker->read_queues; id++) {
        int64_t offset;
        clone->from.queue_id = clone->to.queue_id = id;
        if (admin_offset_query(r, address, &clone->from, &offset, err) != CRK_OK) return err->code;
        if (offset == OFFSET_ABSENT) continue;
        if (admin_offset_commit(r, address, &clone->to, offset, err) != CRK_OK) return err->code;
        clone->copied++;
        struct json_writer *w = json_out();
        json_begin_object(w, NULL);
        json_add_text(w, "brokerName", broker->name);
        json_add_int(w, "queueId", id);
        json_add_int(w, "offset", offset);
        json_end_object(w);
    }
    return CRK_OK;
}

static void warn_if_online(struct remoting *r, const struct route *route, struct slice group) {
    struct group_connections connections;
    crk_error ignored;
    if (admin_consumers_find(r, route, group, &connections, &ignored) == CRK_OK)
        print_problem("warning: group %.*s is online, and its members may overwrite these offsets",
                      SLICE_ARG(group));
    group_connections_free(&connections);
}

static int clone_group_offset(const struct invocation *in, crk_error *err) {
    struct slice topic = flag_slice(in, 't');
    struct clone clone = {{.topic = topic, .group = flag_slice(in, 's')},
                          {.topic = topic, .group = flag_slice(in, 'd')},
                          0};
    struct route route = {0};
    if (name_check_group(clone.to.group, err) != CRK_OK ||
        route_fetch(in->remoting, topic, &route, err) != CRK_OK)
        return err->code;
    warn_if_online(in->remoting, &route, clone.to.group);
    json_begin_array(json_out(), "queues");
    int status = each_broker(in->remoting, &route, clone_on, &clone, err);
    json_end_array(json_out());
    route_free(&route);
    if (status != CRK_OK) return status;
    if (clone.copied == 0)
        return crk_fail(err, CRK_ENOTFOUND, "group %s has no offsets in topic %s",
                        flag_text(in, 's'), flag_text(in, 't'));
    print("clone group offset success. srcGroup[%s], destGroup=[%s], topic[%s]\n",
          flag_text(in, 's'), flag_text(in, 'd'), flag_text(in, 't'));
    return CRK_OK;
}

const struct command clone_group_offset_command = {
    "cloneGroupOffset",
    "Copy a group's offsets in one topic to another group.",
    clone_group_offset,
    COMMAND_FLAGS(flags),
    .example = "-s billing -d billing-v2 -t Orders",
    .details =
        "Create the destination with updateSubGroup first, and start its consumers afterwards."};
