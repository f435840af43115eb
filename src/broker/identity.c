#include "broker/identity.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/base/worker.h"
#include "common/net/address.h"
#include "common/protocol/codes.h"

enum { RETRY_FIRST_MS = 100, RETRY_MAX_MS = 2000 };

struct identity {
    struct address advertised;
    char address[ADDRESS_TEXT_SIZE], replication_address[ADDRESS_TEXT_SIZE];
    struct host host; /* Written once, before `resolved` is set. */
    atomic_bool resolved;
    pthread_mutex_t lock;
    crk_error cause; /* Of the latest failed look-up. Under `lock`. */
    struct chore *resolver;
    uint64_t retry_ms;
};

static bool resolve(struct identity *identity) {
    crk_error cause;
    if (host_resolve(&identity->advertised, &identity->host, &cause) == CRK_OK) {
        atomic_store_explicit(&identity->resolved, true, memory_order_release);
        return true;
    }
    pthread_mutex_lock(&identity->lock);
    identity->cause = cause;
    pthread_mutex_unlock(&identity->lock);
    return false;
}

static uint64_t resolve_again(void *context) {
    struct identity *identity = context;
    if (!resolve(identity)) {
        identity->retry_ms = MIN(identity->retry_ms * 2, RETRY_MAX_MS);
        return identity->retry_ms;
    }
    char text[ADDRESS_TEXT_SIZE];
    log_info("brokerIP1 now resolves, to %s: sends are accepted",
             host_format(&identity->host, text));
    return CHORE_IDLE;
}

static struct address checked_address(const char *host, int64_t port) {
    struct address address;
    crk_error err;
    int status = address_parse_host(slice_text(host), &address, &err);
    CRK_ASSERT(status == CRK_OK); /* It passed when the settings were loaded. */
    address.port = (uint16_t)port;
    return address;
}

struct identity *identity_create(const struct broker_config *config) {
    struct identity *identity = mem_alloc(sizeof *identity);
    pthread_mutex_init(&identity->lock, NULL);
    int64_t port = config->advertised_port > 0 ? config->advertised_port : config->listen_port;
    identity->advertised = checked_address(config->broker_ip1, port);
    address_format(&identity->advertised, identity->address);
    struct address replication = checked_address(config->broker_ip2, config_ha_port(config));
    address_format(&replication, identity->replication_address);
    if (resolve(identity)) return identity;
    log_warn("sends are refused until brokerIP1 resolves: %s", identity->cause.message);
    identity->retry_ms = RETRY_FIRST_MS;
    identity->resolver = chore_start("resolve-self", resolve_again, identity);
    chore_request(identity->resolver, RETRY_FIRST_MS);
    return identity;
}

void identity_free(struct identity *identity) {
    chore_free(identity->resolver);
    pthread_mutex_destroy(&identity->lock);
    free(identity);
}

const char *identity_address(const struct identity *identity) {
    return identity->address;
}

const char *identity_replication_address(const struct identity *identity) {
    return identity->replication_address;
}

int identity_store_host(struct identity *identity, struct host *host, crk_error *err) {
    if (atomic_load_explicit(&identity->resolved, memory_order_acquire)) {
        *host = identity->host;
        return CRK_OK;
    }
    pthread_mutex_lock(&identity->lock);
    error_set(err, RESULT_SERVICE_NOT_AVAILABLE, "brokerIP1 has no address yet: %s",
              identity->cause.message);
    pthread_mutex_unlock(&identity->lock);
    return RESULT_SERVICE_NOT_AVAILABLE;
}
