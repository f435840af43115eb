#include "broker/replication/discovery.h"

#include <stdio.h>
#include <stdlib.h>

#include "broker/replication/memo.h"
#include "broker/replication/rpc.h"
#include "common/base/log.h"
#include "common/protocol/codes.h"
#include "common/protocol/json.h"

enum { NAMESRV_TIMEOUT_MS = 1000 };

static bool copy_address(struct slice text, char address[ADDRESS_TEXT_SIZE]) {
    struct address parsed;
    crk_error err;
    if (text.size >= ADDRESS_TEXT_SIZE || address_parse(text, &parsed, &err) != CRK_OK)
        return false;
    snprintf(address, ADDRESS_TEXT_SIZE, "%.*s", SLICE_ARG(text));
    return true;
}

static int read_node(const struct frame *reply, struct node *node, crk_error *err) {
    *node = (struct node){.kind = MASTER_APACHE};
    if (reply->code == RESULT_NOT_SUPPORTED) return CRK_OK;
    if (reply->code != RESULT_OK)
        return crk_fail(err, CRK_EBUSY, "result %d: %.*s", reply->code, SLICE_ARG(reply->remark));
    node->kind = MASTER_CROCKET;
    node->diverged = slice_is(frame_field(reply, "diverged"), "true");
    if (copy_address(frame_field(reply, "haServerAddr"), node->ha_address)) return CRK_OK;
    return crk_fail(err, CRK_EPROTO, "its reply has no valid haServerAddr");
}

int discovery_ask(const char *address, struct bell *bell, struct node *node, crk_error *err) {
    struct rpc rpc = {.code = REQ_GET_REPLICATION_INFO, .bell = bell};
    struct frame *reply;
    if (rpc_exchange(address, &rpc, &reply, err) != CRK_OK) return err->code;
    int status = read_node(reply, node, err);
    free(reply);
    return status == CRK_OK ? CRK_OK : error_wrap(err, "%s does not say what it is", address);
}

static void add_listed(const struct json *root, const char *group, struct members *slaves) {
    const struct json *data = json_get(json_get(root, "brokerAddrTable"), group);
    JSON_FOR_EACH (member, json_get(data, "brokerAddrs")) {
        int64_t id = json_int(member->key, MASTER_BROKER_ID);
        if (id > MASTER_BROKER_ID) members_add(slaves, id, json_text(member));
    }
}

static int ask_namesrv(const char *address, const char *group, struct members *slaves,
                       crk_error *err) {
    struct rpc rpc = {.code = REQ_GET_BROKER_CLUSTER_INFO, .timeout_ms = NAMESRV_TIMEOUT_MS};
    struct frame *reply;
    if (rpc_exchange(address, &rpc, &reply, err) != CRK_OK) return err->code;
    struct json *root;
    int status = json_parse(reply->body, &root, err);
    if (status == CRK_OK) {
        add_listed(root, group, slaves);
        json_free(root);
    }
    free(reply);
    return status;
}

void discovery_list_slaves(const struct broker_config *config, struct members *slaves) {
    struct address *namesrvs;
    size_t count;
    crk_error err;
    if (config->namesrv_addr[0] == '\0') return;
    if (address_parse_list(slice_text(config->namesrv_addr), &namesrvs, &count, &err) != CRK_OK)
        return; /* The registration reports it. */
    for (size_t i = 0; i < count; i++) {
        char text[ADDRESS_TEXT_SIZE];
        address_format(&namesrvs[i], text);
        if (ask_namesrv(text, config->broker_name, slaves, &err) != CRK_OK)
            log_debug("cannot list this broker's slaves: %s", err.message);
    }
    free(namesrvs);
}

bool discovery_recall_master(const char *store_root, struct master_addresses *master) {
    struct buf text = {0};
    crk_error err;
    if (memo_read(store_root, MEMO_MASTER, &text, &err) != CRK_OK) log_warn("%s", err.message);
    struct slice rest = buf_slice(&text), line;
    *master = (struct master_addresses){0};
    bool known = slice_split(&rest, '\n', &line) && copy_address(line, master->rpc);
    if (known && slice_split(&rest, '\n', &line)) copy_address(line, master->replication);
    buf_free(&text);
    return known;
}

int discovery_remember_master(const char *store_root, const struct master_addresses *master,
                              crk_error *err) {
    struct master_addresses known;
    if (discovery_recall_master(store_root, &known) && strcmp(known.rpc, master->rpc) == 0 &&
        strcmp(known.replication, master->replication) == 0)
        return CRK_OK;
    char *text = mem_printf("%s\n%s\n", master->rpc, master->replication);
    int status = memo_write(store_root, MEMO_MASTER, slice_text(text), err);
    free(text);
    return status;
}
