#include "broker/replication/replication.h"

#include <stdlib.h>

#include "broker/replication/admission.h"
#include "broker/replication/ha_status.h"
#include "broker/replication/master.h"
#include "broker/replication/port.h"
#include "broker/replication/sources.h"
#include "broker/role.h"
#include "common/base/clock.h"
#include "common/base/log.h"

enum { DRAIN_TIMEOUT_MS = 3000, DRAIN_STEP_MS = 2, CLASSIC_REPORT_SIZE = 8 };

struct replication {
    struct replication_needs needs;
    struct source_needs source_needs;
    struct sources *sources;
    struct port *port;
    struct stop_hook stop;
};

static void on_stop(struct stop_hook *hook) {
    struct replication *r = CONTAINER_OF(hook, struct replication, stop);
    port_close(r->port);
    r->port = NULL;
    store_observe_appends(r->needs.store, NULL, NULL);
    sources_stop(r->sources);
}

struct replication *replication_create(const struct replication_needs *needs) {
    struct replication *r = mem_alloc(sizeof *r);
    r->needs = *needs;
    r->source_needs = (struct source_needs){
        .config = needs->config, .store = needs->store, .replicas = needs->replicas};
    r->sources = sources_create(&r->source_needs);
    r->stop.run = on_stop;
    return r;
}

void replication_free(struct replication *r) {
    if (r == NULL) return;
    CRK_ASSERT(r->port == NULL);
    sources_free(r->sources);
    free(r);
}

void replication_observe(struct replication *r, const struct slave_observer *observer) {
    r->source_needs.observer = *observer;
}

void replication_share_users(struct replication *r, struct access *access) {
    r->source_needs.access = access;
}

void replication_join_group(struct replication *r, const struct group_hooks *hooks) {
    r->source_needs.group = hooks;
}

void replication_fence(struct replication *r) {
    sources_fence(r->sources);
}

static void on_appended(void *context) {
    struct replication *r = context;
    sources_ring(r->sources);
}

static struct introduction introduce(void *context) {
    const struct replication_needs *needs = &((struct replication *)context)->needs;
    return introduction_for_replication(needs->config, role_broker_id(needs->role),
                                        identity_address(needs->identity));
}

static int admit(void *context, struct link *link, const struct acquaintance *peer,
                 crk_error *err) {
    struct replication *r = context;
    int status = admission_judge(r->needs.config, link, err);
    if (status == CRK_OK && peer->id == role_broker_id(r->needs.role))
        status = crk_fail(err, CRK_EINVAL, "both brokers have brokerId %jd", (intmax_t)peer->id);
    if (status == CRK_OK) status = sources_serve(r->sources, link, peer, err);
    if (status != CRK_OK) link_refuse(link, err->message);
    return status;
}

/* Apache's slave opens with its log's end. Text, read so, is far beyond any log. */
static int admit_classic(void *context, struct link *link, crk_error *err) {
    struct replication *r = context;
    int64_t report = (int64_t)load_be64(link_input(link).data);
    int64_t end = store_appended_offset(r->needs.store);
    if (r->source_needs.group != NULL)
        return crk_fail(err, CRK_EINVAL,
                        "it has no handshake, and enableDLegerCommitLog rules out Apache's stream");
    if (admission_judge_classic(r->needs.config, &link->peer, err) != CRK_OK) return err->code;
    if (report < 0 || report > end)
        return crk_fail(err, CRK_EPROTO,
                        "it is no slave, or one that has diverged: it reports offset %jd, and "
                        "this log ends at %jd",
                        (intmax_t)report, (intmax_t)end);
    link_consume(link, CLASSIC_REPORT_SIZE);
    return sources_serve_classic(r->sources, link, report, err);
}

int replication_listen(struct replication *r, crk_error *err) {
    const struct broker_config *config = r->needs.config;
    struct loop *loop = loops_at(r->needs.loops, 0);
    struct port_options options = {.timeout_ms = (uint64_t)config->ha_timeout_ms,
                                   .introduce = introduce,
                                   .admit = admit,
                                   .admit_stranger = admit_classic,
                                   .context = r};
    if (admission_check_config(config, err) != CRK_OK) return err->code;
    if (address_parse_host(slice_text(config->bind_address), &options.address, err) != CRK_OK)
        return err->code;
    options.address.port = config_ha_port(config);
    if (port_open(loop, &options, &r->port, err) != CRK_OK)
        return error_wrap(err, "the replication port, haListenPort");
    store_observe_appends(r->needs.store, on_appended, r);
    loop_on_stop(loop, &r->stop);
    return CRK_OK;
}

/* A slave that is far behind could not finish anyway. */
static bool is_drained(const struct replication_needs *needs) {
    int64_t end = store_appended_offset(needs->store);
    size_t near = replicas_in_sync(needs->replicas, end, config_in_sync_gap(needs->config));
    return replicas_held_offset(needs->replicas, near) >= end;
}

void replication_drain(struct replication *r) {
    uint64_t deadline_ms = clock_monotonic_ms() + DRAIN_TIMEOUT_MS;
    while (!is_drained(&r->needs)) {
        if (clock_monotonic_ms() >= deadline_ms) {
            log_warn("stopping although a slave lacks the end of the log");
            return;
        }
        bell_wait(NULL, -1, 0, DRAIN_STEP_MS);
    }
}

int replication_handle_info(void *service, struct request *request, crk_error *err) {
    (void)err;
    const struct replication_needs *needs = &((struct replication *)service)->needs;
    int64_t id = role_broker_id(needs->role);
    struct master_view view;
    master_look(needs->master, &view);
    struct frame_writer w;
    reply_begin(&w, request->loop, &request->reply_to, RESULT_OK, NULL);
    frame_add_text(&w, "clusterName", needs->config->cluster_name);
    frame_add_text(&w, "brokerName", needs->config->broker_name);
    frame_add_int(&w, "brokerId", id);
    frame_add_text(&w, "master", id == MASTER_BROKER_ID ? "true" : "false");
    frame_add_text(&w, "haServerAddr", identity_replication_address(needs->identity));
    frame_add_text(&w, "diverged", view.state == FOLLOW_DIVERGED ? "true" : "false");
    frame_add_int(&w, "minOffset", store_min_offset(needs->store));
    frame_add_int(&w, "maxOffset", store_appended_offset(needs->store));
    frame_end(&w, 0);
    return CRK_OK;
}

int replication_handle_status(void *service, struct request *request, crk_error *err) {
    (void)err;
    struct buf body = {0};
    ha_status_write(&((struct replication *)service)->needs, &body);
    reply_ok(request->loop, &request->reply_to, buf_slice(&body));
    buf_free(&body);
    return CRK_OK;
}
