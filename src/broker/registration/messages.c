#include "broker/registration/messages.h"

#include "common/base/checksum.h"

static void add_identity(struct frame_writer *w, const struct registrant *self, int64_t id) {
    frame_add_text(w, "clusterName", self->config->cluster_name);
    frame_add_text(w, "brokerName", self->config->broker_name);
    frame_add_text(w, "brokerAddr", identity_address(self->identity));
    frame_add_int(w, "brokerId", id);
}

/* Only what goes into a route, which keeps a registration about half the size. */
static void write_topic(struct json_writer *w, const struct registrant *self, struct slice name) {
    struct topic_config topic;
    /* Registering a topic that was deleted meanwhile would bring its route back. */
    if (!topics_find(self->topics, name, &topic)) return;
    int64_t allowed = self->config->broker_permission;
    bool restricted = (allowed & PERM_READ) == 0 || (allowed & PERM_WRITE) == 0;
    json_key(w, name);
    json_begin_object(w, NULL);
    json_add(w, "topicName", name);
    json_add_int(w, "readQueueNums", topic.read_queues);
    json_add_int(w, "writeQueueNums", topic.write_queues);
    json_add_int(w, "perm", restricted ? topic.perm & allowed : topic.perm);
    json_add_int(w, "topicSysFlag", topic.sys_flag);
    json_end_object(w);
}

void messages_register(struct frame_writer *w, const struct registrant *self,
                       const struct data_version *version, const struct catalog_view *view,
                       size_t *next, size_t size_max) {
    struct claim claim = role_claim(self->role);
    struct data_version claimed = *version;
    claimed.state_version = claim.state_version;
    struct buf body = {0};
    struct json_writer json = {.out = &body};
    json_begin_object(&json, NULL);
    json_add_raw(&json, "filterServerList", SLICE("[]"));
    json_begin_object(&json, "topicConfigSerializeWrapper");
    data_version_write(&claimed, &json);
    json_begin_object(&json, "topicConfigTable");
    while (*next < view->count && body.size < size_max)
        write_topic(&json, self, view->items[(*next)++]->name);
    json_end_object(&json);
    json_end_object(&json);
    json_end_object(&json);

    add_identity(w, self, claim.broker_id);
    frame_add_text(w, "haServerAddr", identity_replication_address(self->identity));
    frame_add_text(w, "compressed", "false");
    frame_add_text(w, "enableActingMaster", "false");
    frame_add_int(w, "bodyCrc32", checksum_masked(buf_slice(&body)));
    frame_body(w);
    buf_add(w->out, buf_slice(&body));
    frame_end(w, 0);
    buf_free(&body);
}

void messages_unregister(struct frame_writer *w, const struct registrant *self) {
    add_identity(w, self, role_broker_id(self->role));
    frame_end(w, 0);
}

static bool read_address(const struct frame *reply, const char *key, char text[ADDRESS_TEXT_SIZE]) {
    struct address address;
    crk_error err;
    if (address_parse(frame_field(reply, key), &address, &err) != CRK_OK) return false;
    address_format(&address, text);
    return true;
}

bool messages_read_master(const struct frame *reply, struct master_addresses *master) {
    return read_address(reply, "masterAddr", master->rpc) &&
           read_address(reply, "haServerAddr", master->replication);
}
