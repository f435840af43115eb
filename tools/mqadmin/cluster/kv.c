/* kv.c: the commands about the NameServers' keys and values. */
#include "admin/kv.h"

#include "../command.h"
#include "../output.h"
#include "client/route.h"

static void write_key(const struct invocation *in) {
    json_add_text(json_out(), "namespace", flag_text(in, 's'));
    json_add_text(json_out(), "key", flag_text(in, 'k'));
}

static int update_kv(const struct invocation *in, crk_error *err) {
    write_key(in);
    int status = admin_kv_put(in->remoting, flag_slice(in, 's'), flag_slice(in, 'k'),
                              flag_slice(in, 'v'), err);
    if (status == CRK_OK) print("create or update kv config to namespace success.\n");
    return status;
}

static const struct flag update_flags[] = {
    {'s', "namespace", FLAG_TEXT, "The namespace.", .required = true},
    {'k', "key", FLAG_TEXT, "The key.", .required = true},
    {'v', "value", FLAG_TEXT, "The value.", .required = true},
};

const struct command update_kv_config_command = {
    "updateKvConfig", "Sets a key on every NameServer.", update_kv, COMMAND_FLAGS(update_flags),
    .example = "-s teams -k orders -v payments"};

static int delete_kv(const struct invocation *in, crk_error *err) {
    write_key(in);
    int status = admin_kv_delete(in->remoting, flag_slice(in, 's'), flag_slice(in, 'k'), err);
    if (status == CRK_OK) print("delete kv config from namespace success.\n");
    return status;
}

static const struct flag delete_flags[] = {
    {'s', "namespace", FLAG_TEXT, "The namespace.", .required = true},
    {'k', "key", FLAG_TEXT, "The key.", .required = true},
};

const struct command delete_kv_config_command = {
    "deleteKvConfig", "Deletes a key from every NameServer.", delete_kv,
    COMMAND_FLAGS(delete_flags), .example = "-s teams -k orders"};

/* A NameServer stores any text, and every producer of the topic would then fail on it. */
static int check_order_conf(struct slice conf, crk_error *err) {
    if (conf.size == 0) return crk_fail(err, CRK_EINVAL, "-m put needs -v");
    struct slice entry;
    while (slice_split(&conf, ';', &entry)) {
        struct slice count = entry, name = SLICE_NONE;
        int64_t queues;
        if (!slice_split(&count, ':', &name) || name.size == 0 ||
            slice_trim(name).size != name.size || !slice_to_i64(count, &queues) || queues < 0 ||
            queues > ROUTE_QUEUES_MAX)
            return crk_fail(err, CRK_EINVAL, "-v: \"%.*s\" is not like broker-a:8",
                            SLICE_ARG(entry));
    }
    return CRK_OK;
}

static int get_order_conf(struct remoting *r, struct slice topic, crk_error *err) {
    struct buf conf = {0};
    int status = admin_kv_get(r, KV_ORDER_SPACE, topic, &conf, err);
    if (status == RESULT_QUERY_NOT_FOUND)
        error_set(err, status, "topic %.*s has no orderConf", SLICE_ARG(topic));
    if (status == CRK_OK) {
        print("get orderConf success. topic=[%.*s], orderConf=[%s]\n", SLICE_ARG(topic),
              buf_text(&conf));
        json_add(json_out(), "orderConf", buf_slice(&conf));
    }
    buf_free(&conf);
    return status;
}

static int put_order_conf(struct remoting *r, struct slice topic, struct slice conf,
                          crk_error *err) {
    int status = check_order_conf(conf, err);
    if (status == CRK_OK) status = admin_kv_put(r, KV_ORDER_SPACE, topic, conf, err);
    if (status != CRK_OK) return status;
    print("update orderConf success. topic=[%.*s], orderConf=[%.*s]\n", SLICE_ARG(topic),
          SLICE_ARG(conf));
    json_add(json_out(), "orderConf", conf);
    return CRK_OK;
}

static int update_order_conf(const struct invocation *in, crk_error *err) {
    struct slice topic = flag_slice(in, 't'), method = flag_slice(in, 'm');
    json_add(json_out(), "topic", topic);
    if (slice_is(method, "get")) return get_order_conf(in->remoting, topic, err);
    if (slice_is(method, "put"))
        return put_order_conf(in->remoting, topic, flag_slice(in, 'v'), err);
    if (!slice_is(method, "delete"))
        return crk_fail(err, CRK_EINVAL, "-m: \"%.*s\" is none of get, put and delete",
                        SLICE_ARG(method));
    int status = admin_kv_delete(in->remoting, KV_ORDER_SPACE, topic, err);
    if (status == CRK_OK) print("delete orderConf success. topic=[%.*s]\n", SLICE_ARG(topic));
    return status;
}

static const struct flag order_flags[] = {
    {'t', "topic", FLAG_TEXT, "The topic.", .required = true},
    {'m', "method", FLAG_TEXT, "get, put or delete.", .required = true},
    {'v', "orderConf", FLAG_TEXT, .help = "For put: each broker's name and number of queues."},
};

const struct command update_order_conf_command = {
    "updateOrderConf",
    "Shows or fixes the queues over which an ordered topic's keys are spread.",
    update_order_conf,
    COMMAND_FLAGS(order_flags),
    .details = "It takes effect if the NameServers have orderMessageEnable=true.",
    .example = "-t orders -m put -v 'broker-a:8;broker-b:8'\n-t orders -m get"};
