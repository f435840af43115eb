#include "broker/assign/route_cache.h"

#include <stdlib.h>

#include "broker/catalog/catalog.h"
#include "broker/config.h"
#include "common/net/security.h"
#include "common/protocol/codes.h"

/* Leaves time to try other NameServers within the three seconds that a client waits. */
enum { FETCH_TIMEOUT_MS = 1000 };

/* One loop's connections, each made when it is first needed. */
struct dialler {
    struct peer *peers[ADDRESS_LIST_MAX];
    size_t preferred, fetches;
    bool stopping;
};

struct route_cache {
    struct loops *loops;
    uint64_t lifetime_ms;
    struct address *name_servers;
    size_t name_server_count;
    struct catalog *routes; /* Each with the time at which it was fetched. */
    struct dialler diallers[LOOPS_MAX];
};

struct fetch {
    struct route_cache *cache;
    struct loop *loop;
    struct slice topic;
    size_t name_server, tries;
    route_callback *done;
    void *context;
};

struct route_cache *route_cache_create(const struct broker_config *config, struct loops *loops) {
    struct route_cache *cache = mem_alloc(sizeof *cache);
    cache->loops = loops;
    cache->lifetime_ms = (uint64_t)config->route_lifetime_ms;
    cache->routes = catalog_create(sizeof(uint64_t));
    struct slice list = slice_text(config->namesrv_addr);
    crk_error err; /* The setting has been checked. */
    if (list.size > 0)
        address_parse_list(list, &cache->name_servers, &cache->name_server_count, &err);
    return cache;
}

static void hang_up(void *context) {
    struct dialler *dialler = context;
    dialler->stopping = true;
    for (size_t i = 0; i < ARRAY_SIZE(dialler->peers); i++) {
        if (dialler->peers[i] != NULL) peer_free(dialler->peers[i]);
        dialler->peers[i] = NULL;
    }
    dialler->stopping = false;
}

void route_cache_stop(struct route_cache *cache) {
    for (size_t i = 0; i < loops_count(cache->loops); i++)
        loop_call(loops_at(cache->loops, i), hang_up, &cache->diallers[i]);
}

void route_cache_free(struct route_cache *cache) {
    catalog_free(cache->routes);
    free(cache->name_servers);
    free(cache);
}

static struct dialler *dialler_of(const struct fetch *fetch) {
    return &fetch->cache->diallers[loop_index(fetch->loop)];
}

static bool answer_from_cache(const struct fetch *fetch) {
    struct buf route = {0};
    bool found = catalog_find_json(fetch->cache->routes, fetch->topic, &route);
    if (found) fetch->done(fetch->context, buf_slice(&route), NULL);
    buf_free(&route);
    return found;
}

static void give_up(const struct fetch *fetch, const char *cause) {
    if (answer_from_cache(fetch)) return;
    crk_error err;
    error_set(&err, CRK_EBUSY, "cannot get the route of topic %.*s: %s", SLICE_ARG(fetch->topic),
              cause);
    fetch->done(fetch->context, SLICE_NONE, &err);
}

static void accept_route(const struct fetch *fetch, struct slice route) {
    struct catalog *routes = fetch->cache->routes;
    uint64_t now_ms = loop_now_ms(fetch->loop);
    if (route.size == 0)
        catalog_remove(routes, fetch->topic);
    else if (catalog_count(routes) < ROUTES_CACHED_MAX || catalog_find(routes, fetch->topic, NULL))
        catalog_put(routes, fetch->topic, route, &now_ms);
    dialler_of(fetch)->preferred = fetch->name_server;
    fetch->done(fetch->context, route, NULL);
}

static void ask(struct fetch *fetch);

static void on_reply(void *context, const struct frame *reply, const crk_error *err) {
    struct fetch *fetch = context;
    struct dialler *dialler = dialler_of(fetch);
    size_t count = fetch->cache->name_server_count;
    if (reply != NULL && (reply->code == RESULT_OK || reply->code == RESULT_TOPIC_NOT_EXIST)) {
        accept_route(fetch, reply->code == RESULT_OK ? reply->body : SLICE_NONE);
    } else if (++fetch->tries < count && !dialler->stopping) {
        fetch->name_server = (fetch->name_server + 1) % count;
        ask(fetch);
        return;
    } else {
        give_up(fetch, err != NULL ? err->message : "the NameServer refused the request");
    }
    dialler->fetches--;
    free(fetch);
}

static void ask(struct fetch *fetch) {
    struct peer **peer = &dialler_of(fetch)->peers[fetch->name_server];
    if (*peer == NULL) {
        *peer = peer_create(fetch->loop, &fetch->cache->name_servers[fetch->name_server], NULL);
        peer_secure(*peer, &security_get()->outgoing);
    }
    struct frame_writer w;
    peer_call(*peer, &w, REQ_GET_ROUTEINFO_BY_TOPIC, FETCH_TIMEOUT_MS, on_reply, fetch);
    frame_add(&w, "topic", fetch->topic);
    frame_end(&w, 0);
}

void route_cache_get(struct route_cache *cache, struct loop *loop, struct slice topic,
                     route_callback *done, void *context) {
    struct dialler *dialler = &cache->diallers[loop_index(loop)];
    struct fetch wanted = {cache, loop, topic, dialler->preferred, 0, done, context};
    uint64_t fetched_ms;
    if (catalog_find(cache->routes, topic, &fetched_ms) &&
        loop_now_ms(loop) < fetched_ms + cache->lifetime_ms && answer_from_cache(&wanted))
        return;
    if (cache->name_server_count == 0) {
        give_up(&wanted, "the broker has no namesrvAddr");
    } else if (dialler->fetches >= ROUTE_FETCHES_PER_LOOP_MAX) {
        give_up(&wanted, "too many requests await a NameServer");
    } else {
        struct fetch *fetch = mem_alloc(sizeof *fetch);
        *fetch = wanted;
        dialler->fetches++;
        ask(fetch);
    }
}
