/* name_servers.c: whether each NameServer answers, and knows the brokers that the others know. */
#include <stdlib.h>

#include "admin/doctor/exam.h"
#include "admin/document.h"

static const struct json *brokers_in(const struct document *view) {
    return json_get(view->root, "brokerAddrTable");
}

static bool fetch_view(struct exam *e, const char *address, struct document *view) {
    crk_error err;
    struct call call = {.code = REQ_GET_BROKER_CLUSTER_INFO};
    if (document_fetch(e->remoting, address, &call, view, &err) == CRK_OK) return true;
    exam_problem(e, "nameserver-unreachable", mem_printf("NameServer %s", address),
                 mem_printf("It does not answer: %s. A client that reaches no NameServer reports "
                            "\"No route info\".",
                            err.message),
                 mem_strdup("Check that mqnamesrv runs there, that this is its listenPort (9876 by "
                            "default), and that no firewall is in the way."));
    return false;
}

static void compare_views(struct exam *e, const struct document *full, const struct document *view,
                          const char *address) {
    JSON_FOR_EACH (broker, brokers_in(full)) {
        char *name = slice_dup(json_text(broker->key));
        if (json_get(brokers_in(view), name) == NULL)
            exam_problem(
                e, "no-route", mem_printf("NameServer %s", address),
                mem_printf("It does not know broker %s, although another NameServer does. Clients "
                           "that happen to ask this one miss that broker's queues, or report \"No "
                           "route info\".",
                           name),
                mem_printf("List every NameServer in namesrvAddr of each broker, and restart %s. "
                           "If it is listed, that broker's log says why it cannot register.",
                           name));
        free(name);
    }
}

bool exam_name_servers(struct exam *e) {
    size_t count = remoting_name_server_count(e->remoting);
    struct document *views = mem_alloc(count * sizeof *views);
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any |= fetch_view(e, remoting_name_server(e->remoting, i), &views[i]);
    for (size_t i = 0; i < count; i++)
        for (size_t other = 0; other < count && views[i].root != NULL; other++)
            if (other != i)
                compare_views(e, &views[other], &views[i], remoting_name_server(e->remoting, i));
    for (size_t i = 0; i < count; i++) document_free(&views[i]);
    free(views);
    return any;
}
