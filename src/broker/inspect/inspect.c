/* The service, and the reports about clients. */
#include <stdlib.h>

#include "broker/clients/clients.h"
#include "broker/inspect/internal.h"

struct inspector *inspector_create(const struct inspector *needs) {
    struct inspector *inspector = mem_alloc(sizeof *inspector);
    *inspector = *needs;
    return inspector;
}

void inspector_free(struct inspector *inspector) {
    free(inspector);
}

int inspect_run(struct inspector *inspector, struct request *request, lookup_function *function,
                crk_error *err) {
    return readers_look_up_cold(inspector->readers, request, function, inspector, err);
}

struct json_writer inspect_begin(const struct lookup *lookup) {
    struct json_writer w = {.out = lookup->reply->out};
    frame_body(lookup->reply);
    json_begin_object(&w, NULL);
    return w;
}

static int report_producers(const struct lookup *l, crk_error *err) {
    (void)err;
    const struct inspector *in = l->service;
    struct json_writer w = inspect_begin(l);
    clients_write_producers(in->clients, &w, "data");
    json_end_object(&w);
    return CRK_OK;
}

int inspect_handle_producers(void *service, struct request *request, crk_error *err) {
    return inspect_run(service, request, report_producers, err);
}

static int report_subscription(const struct lookup *l, crk_error *err) {
    const struct inspector *in = l->service;
    struct args a = {l->frame, err, CRK_OK};
    struct slice group = args_text(&a, "group"), topic = args_text(&a, "topic");
    if (a.status != CRK_OK) return a.status;
    struct json_writer w = inspect_begin(l);
    json_add(&w, "group", group);
    clients_write_subscription(in->clients, group, topic, &w, "subscriptionData");
    json_add(&w, "topic", topic);
    json_end_object(&w);
    return CRK_OK;
}

int inspect_handle_subscription(void *service, struct request *request, crk_error *err) {
    return inspect_run(service, request, report_subscription, err);
}
