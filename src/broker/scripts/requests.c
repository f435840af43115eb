/* requests.c: uploading, listing and deleting scripts. */
#include <stdlib.h>

#include "broker/commit_wait.h"
#include "broker/scripts/internal.h"
#include "common/base/log.h"

/* An update that waits for mqfiltersrv to check its source. */
struct upload {
    struct scripts *scripts;
    struct loop *loop;
    struct reply_to reply_to;
    struct slice name, source;
    uint8_t text[];
};

static void upload_free(struct upload *upload) {
    scripts_end_trial(upload->scripts);
    free(upload);
}

static int store_upload(const struct upload *upload, const struct script_answer *answer,
                        crk_error *err) {
    if (answer->outcome == SCRIPT_UNAVAILABLE)
        return crk_fail(err, CRK_EBUSY, "mqfiltersrv cannot check the script: %.*s",
                        SLICE_ARG(answer->cause));
    if (answer->outcome != SCRIPT_ANSWERED)
        return crk_fail(err, CRK_EINVAL, "script '%.*s' does not load: %.*s",
                        SLICE_ARG(upload->name), SLICE_ARG(answer->cause));
    struct scripts *scripts = upload->scripts;
    int64_t end = 0;
    if (library_put(scripts->library, upload->name, upload->source, &end, err) != CRK_OK)
        return err->code;
    log_info("updated the filter script %.*s", SLICE_ARG(upload->name));
    commit_wait_reply(scripts->needs.commit_wait, upload->loop, &upload->reply_to, end);
    return CRK_OK;
}

static void on_checked(void *context, const struct frame *reply, const crk_error *failure) {
    struct upload *upload = context;
    struct script_answer answer;
    crk_error err;
    if (scripts_read_answer(reply, failure, 0, &answer, &err) != CRK_OK ||
        store_upload(upload, &answer, &err) != CRK_OK)
        reply_error(upload->loop, &upload->reply_to, &err);
    upload_free(upload);
}

int scripts_handle_update(void *service, struct request *request, crk_error *err) {
    struct slice name = frame_field(request->frame, "name"), source = request->frame->body;
    if (script_check_name(name, err) != CRK_OK || script_check_source(source, err) != CRK_OK ||
        scripts_begin_trial(service, err) != CRK_OK)
        return err->code;
    struct upload *upload = mem_alloc(sizeof *upload + name.size + source.size);
    *upload = (struct upload){service, request->loop, request->reply_to, name, source};
    uint8_t *room = upload->text;
    slice_relocate(&upload->name, &room);
    slice_relocate(&upload->source, &room);
    struct script_request check = {.name = SCRIPT_TRIAL_NAME, .source = source};
    int status = scripts_call(service, request->loop, &check, on_checked, upload, err);
    if (status != CRK_OK) upload_free(upload);
    return status;
}

int scripts_handle_list(void *service, struct request *request, crk_error *err) {
    struct scripts *scripts = service;
    struct buf body = {0};
    int status = library_list(scripts->library, frame_field(request->frame, "name"), &body, err);
    if (status == CRK_OK) reply_ok(request->loop, &request->reply_to, buf_slice(&body));
    buf_free(&body);
    return status;
}

int scripts_handle_delete(void *service, struct request *request, crk_error *err) {
    struct scripts *scripts = service;
    struct slice name = frame_field(request->frame, "name");
    int64_t end = 0;
    if (script_check_name(name, err) != CRK_OK ||
        library_delete(scripts->library, name, &end, err) != CRK_OK)
        return err->code;
    log_info("deleted the filter script %.*s", SLICE_ARG(name));
    commit_wait_reply(scripts->needs.commit_wait, request->loop, &request->reply_to, end);
    return CRK_OK;
}
