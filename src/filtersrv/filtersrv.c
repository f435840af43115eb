#include "filtersrv/filtersrv.h"

#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/net/server.h"
#include "filtersrv/pool.h"

enum { DRAIN_TIMEOUT_MS = 1000 };

struct filtersrv {
    const struct filtersrv_config *config;
    struct loops *loops;
    struct server *server;
    struct pool pool;
};

static void on_request(void *context, struct conn *conn, const struct frame *frame) {
    struct request request = request_of(conn, frame);
    if (frame->code == SCRIPT_REQ_CHECK || frame->code == SCRIPT_REQ_RUN) {
        pool_handle(context, &request);
    } else {
        reply_not_supported(&request);
    }
}

static int listen_on_socket(struct filtersrv *f, crk_error *err) {
    char *path = mem_strdup(f->config->socket_path);
    int status = file_make_directories(dirname(path), err);
    free(path);
    if (status != CRK_OK) return status;
    mode_t mode = f->config->socket_access == SOCKET_ACCESS_GROUP ? 0660 : 0600;
    return server_listen_local(f->server, f->config->socket_path, mode, err);
}

static void filtersrv_free(struct filtersrv *f) {
    loops_stop(f->loops);
    server_free(f->server);
    loops_free(f->loops);
    free(f);
}

int filtersrv_start(const void *settings, void **service, crk_error *err) {
    struct loops *loops;
    if (loops_create(1, &loops, err) != CRK_OK) return err->code;
    signal(SIGCHLD, SIG_DFL); /* If inherited as ignored, workers would leave no exit status. */
    struct filtersrv *f = mem_alloc(sizeof *f);
    *f = (struct filtersrv){.config = settings, .loops = loops};
    f->pool = (struct pool){.loop = loops_at(loops, 0), .config = f->config};
    struct server_options options = {.bind_host = "",
                                     .handlers = {.request = on_request, .context = &f->pool}};
    f->server = server_create(loops, &options);
    if (listen_on_socket(f, err) != CRK_OK) {
        filtersrv_free(f);
        return error_wrap(err, "filterServerSocket");
    }
    loops_start(loops);
    *service = f;
    daemon_ready("The filter server boot success. socket %s", f->config->socket_path);
    return CRK_OK;
}

static void close_pool(void *pool) {
    pool_close(pool);
}

int filtersrv_stop(void *service, crk_error *err) {
    (void)err;
    struct filtersrv *f = service;
    unlink(f->config->socket_path); /* While we listen, so that it cannot be a successor's. */
    server_stop_reading(f->server);
    loop_call(f->pool.loop, close_pool, &f->pool);
    server_drain(f->server, DRAIN_TIMEOUT_MS);
    filtersrv_free(f);
    return CRK_OK;
}
