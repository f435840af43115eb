#include "failover.h"

#include "../output.h"
#include "admin/clusters.h"

int failover_visit_groups(const struct invocation *in, const char *name, group_visitor *visit,
                          crk_error *err) {
    struct route all;
    if (clusters_fetch_brokers(in->remoting, flag_text(in, 'c'), &all, err) != CRK_OK)
        return err->code;
    struct failures failures = {0};
    int status = CRK_OK;
    if (name != NULL) status = crk_fail(err, CRK_ENOTFOUND, "no broker %s is registered", name);
    for (const struct route_broker *g = all.brokers; g < all.brokers + all.broker_count; g++) {
        if (name == NULL)
            failures_note(&failures, visit(in, g, err), g->name, err);
        else if (strcmp(g->name, name) == 0)
            status = visit(in, g, err);
    }
    route_free(&all);
    return name != NULL ? status : failures_verdict(&failures, "broker groups", err);
}

char *failover_named_member(const struct invocation *in) {
    const char *list = flag_text(in, 'a');
    return slice_dup(slice_of(list, strcspn(list, ";")));
}

intmax_t field_number(const struct json *object, const char *key) {
    return json_int(json_get(object, key), -1);
}

struct slice field_text(const struct json *object, const char *key) {
    struct slice value = json_text(json_get(object, key));
    return value.size > 0 ? value : SLICE("-");
}
