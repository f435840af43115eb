#include "broker/metrics/monitor.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "broker/config.h"
#include "broker/metrics/scrape.h"
#include "common/base/log.h"
#include "http/health.h"
#include "store/syncs.h"

enum phase { STARTING, RUNNING, STOPPING };

struct monitor {
    struct http_server *metrics_server, *health_server;
    struct health health;
    _Atomic enum phase phase;
    pthread_rwlock_t in_use;  /* Read by whoever looks at `broker`. */
    pthread_mutex_t scraping; /* One at a time, as each copies every row of offsets. */
    struct monitored broker;
};

/* If it succeeds, `broker` lasts until `leave`. */
static int enter(struct monitor *m, crk_error *err) {
    if (m->phase == RUNNING) {
        pthread_rwlock_rdlock(&m->in_use);
        if (m->phase == RUNNING) return CRK_OK;
        pthread_rwlock_unlock(&m->in_use);
    }
    return crk_fail(err, CRK_EBUSY, "%s",
                    m->phase == STOPPING ? "the broker is stopping"
                                         : "the broker is starting: it recovers its store first");
}

static void leave(struct monitor *m) {
    pthread_rwlock_unlock(&m->in_use);
}

static int test_live(void *context, crk_error *err) {
    struct monitor *m = context;
    if (enter(m, err) != CRK_OK) return CRK_OK; /* Killing it now would only begin it again. */
    int status = health_test_loops(m->broker.loops, err);
    leave(m);
    return status;
}

static int test_ready(void *context, crk_error *err) {
    struct monitor *m = context;
    if (enter(m, err) != CRK_OK) return err->code;
    int status = readiness_test(&m->broker, err);
    leave(m);
    return status;
}

static void answer_scrape(struct monitor *m, struct http_reply *reply) {
    crk_error err;
    pthread_mutex_lock(&m->scraping);
    if (enter(m, &err) == CRK_OK) {
        reply->content_type = "text/plain; version=0.0.4; charset=utf-8";
        scrape_write(&m->broker, &reply->body);
        leave(m);
    } else {
        http_reply_text(reply, HTTP_UNAVAILABLE, err.message);
    }
    pthread_mutex_unlock(&m->scraping);
}

static void handle(void *context, const struct http_request *request, struct http_reply *reply) {
    struct monitor *m = context;
    if (health_answer(&m->health, request, reply)) return;
    if (strcmp(request->path, "/metrics") != 0)
        http_reply_text(reply, HTTP_NOT_FOUND, "this port serves /metrics, /healthz and /readyz");
    else if (http_require_method(request, "GET", reply))
        answer_scrape(m, reply);
}

static void time_sync(uint64_t elapsed_us) {
    series_add_one(&(struct series_key){.kind = SERIES_SYNCS}, elapsed_us);
}

static int open_metrics(struct monitor *m, const struct broker_config *config, crk_error *err) {
    if (config->metrics_exporter != METRICS_PROM) {
        if (config->metrics_exporter != METRICS_DISABLE)
            log_warn("no metrics are exported: of metricsExporterType, only PROM is supported");
        return CRK_OK;
    }
    const char *host = config->metrics_host[0] != '\0' ? config->metrics_host : config->broker_ip1;
    struct http_options options = {
        .host = host, .port = (uint16_t)config->metrics_port, .handle = handle, .context = m};
    int status = http_start(&options, &m->metrics_server, err);
    if (status == CRK_OK) log_info("serving /metrics on %s, port %d", host, options.port);
    if (status != CRK_OK)
        return error_wrap(err, "metricsPromExporterHost and metricsPromExporterPort");
    rpc_time_replies(true);
    store_time_syncs(time_sync);
    return CRK_OK;
}

static int open_health(struct monitor *m, const struct broker_config *config, crk_error *err) {
    struct http_options options = {.host = config->bind_address,
                                   .port = (uint16_t)config->health_port,
                                   .handle = health_handle,
                                   .context = &m->health};
    if (options.port == 0 || http_start(&options, &m->health_server, err) == CRK_OK) return CRK_OK;
    return error_wrap(err, "healthPort");
}

int monitor_open(const struct broker_config *config, struct monitor **monitor, crk_error *err) {
    struct monitor *m = mem_alloc(sizeof *m);
    m->health = (struct health){test_live, test_ready, m};
    pthread_rwlock_init(&m->in_use, NULL);
    pthread_mutex_init(&m->scraping, NULL);
    if (open_metrics(m, config, err) != CRK_OK || open_health(m, config, err) != CRK_OK) {
        monitor_close(m);
        return err->code;
    }
    *monitor = m;
    return CRK_OK;
}

void monitor_attach(struct monitor *monitor, const struct monitored *broker) {
    monitor->broker = *broker;
    monitor->phase = RUNNING;
}

void monitor_detach(struct monitor *monitor) {
    monitor->phase = STOPPING;
    pthread_rwlock_wrlock(&monitor->in_use);
    pthread_rwlock_unlock(&monitor->in_use);
}

void monitor_close(struct monitor *monitor) {
    http_stop(monitor->metrics_server);
    http_stop(monitor->health_server);
    rpc_time_replies(false);
    store_time_syncs(NULL);
    pthread_rwlock_destroy(&monitor->in_use);
    pthread_mutex_destroy(&monitor->scraping);
    free(monitor);
}
