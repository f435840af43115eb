#include "client/core/topic_route.h"

#include <stdlib.h>

struct block {
    struct topic_route route;
    struct task retirement;
    char topic[];
};

static int check_limits(const struct route *route, crk_error *err) {
    size_t addresses = 0;
    for (size_t i = 0; i < route->broker_count; i++) {
        size_t name_size = strlen(route->brokers[i].name);
        if (name_size == 0 || name_size > ROUTE_BROKER_NAME_MAX)
            return crk_fail(err, CRK_EPROTO, "bad route: a broker's name is not 1 to %d bytes long",
                            ROUTE_BROKER_NAME_MAX);
        addresses += MAX(route->brokers[i].member_count, 1);
    }
    if (addresses > ROUTE_ADDRESSES_MAX)
        return crk_fail(err, CRK_EPROTO, "bad route: more than %d brokers", ROUTE_ADDRESSES_MAX);
    return CRK_OK;
}

int topic_route_parse(struct slice topic, struct slice body, bool is_default,
                      struct topic_route **route, crk_error *err) {
    struct route parsed;
    if (route_parse(body, &parsed, err) != CRK_OK || check_limits(&parsed, err) != CRK_OK) {
        route_free(&parsed);
        return err->code = CRK_EPROTO;
    }
    if (is_default) route_limit_to_auto_created(&parsed);
    struct block *block = mem_alloc(sizeof *block + topic.size + 1);
    struct topic_route *made = &block->route;
    made->topic = slice_of(memcpy(block->topic, topic.data, topic.size), topic.size);
    made->route = parsed;
    made->writable = route_write_queues(&made->route, &made->writable_count);
    made->readable = route_read_queues(&made->route, &made->readable_count);
    made->is_default = is_default;
    atomic_init(&made->references, 1);
    int status =
        layout_make(&made->layout, &made->route, made->writable, made->writable_count, err);
    if (status == CRK_OK)
        *route = made;
    else
        topic_route_release(made);
    return status;
}

static bool brokers_equal(const struct route_broker *a, const struct route_broker *b) {
    if (strcmp(a->name, b->name) != 0 || strcmp(a->cluster, b->cluster) != 0 ||
        a->read_queues != b->read_queues || a->write_queues != b->write_queues ||
        a->perm != b->perm || a->member_count != b->member_count)
        return false;
    for (size_t i = 0; i < a->member_count; i++)
        if (a->members[i].id != b->members[i].id ||
            strcmp(a->members[i].address, b->members[i].address) != 0)
            return false;
    return true;
}

bool topic_route_equal(const struct topic_route *a, const struct topic_route *b) {
    if (a->is_default != b->is_default || a->route.broker_count != b->route.broker_count ||
        !slice_is(slice_text(a->route.order_layout), b->route.order_layout))
        return false;
    for (size_t i = 0; i < a->route.broker_count; i++)
        if (!brokers_equal(&a->route.brokers[i], &b->route.brokers[i])) return false;
    return true;
}

/* The count of references is no part of a route's value. */
static struct block *block_of(const struct topic_route *route) {
    return (struct block *)(uintptr_t)route; // NOLINT(performance-no-int-to-ptr)
}

const struct topic_route *topic_route_keep(const struct topic_route *route) {
    atomic_fetch_add_explicit(&block_of(route)->route.references, 1, memory_order_relaxed);
    return route;
}

void topic_route_release(const struct topic_route *route) {
    if (route == NULL) return;
    struct block *block = block_of(route);
    if (atomic_fetch_sub_explicit(&block->route.references, 1, memory_order_acq_rel) > 1) return;
    layout_free(&block->route.layout);
    free(block->route.writable);
    free(block->route.readable);
    route_free(&block->route.route);
    free(block);
}

static void release_retired(struct task *task) {
    topic_route_release(&CONTAINER_OF(task, struct block, retirement)->route);
}

void topic_route_retire(struct topic_route *route, struct loop *loop) {
    if (route == NULL) return;
    block_of(route)->retirement.run = release_retired;
    loop_post(loop, &block_of(route)->retirement);
}

const struct route_broker *topic_route_broker(const struct topic_route *route, struct slice name) {
    return route_find_broker(&route->route, name);
}
