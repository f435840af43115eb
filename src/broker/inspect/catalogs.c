/* All topics, or all groups: in pages for a caller that asks so, since they may not fit a frame.
 * The caller starts again when dataVersion changes. */
#include "broker/catalog/catalog.h"
#include "broker/export/export.h"
#include "broker/groups/groups.h"
#include "broker/inspect/internal.h"
#include "broker/topics/topics.h"

enum { PAGE_COUNT_MAX = 2000, PAGE_BYTES_MAX = 4 * MIB };

static int read_page(const struct lookup *l, const char *first_key, const char *count_key,
                     struct catalog_page *page, crk_error *err) {
    struct args a = {l->frame, err, CRK_OK};
    page->first = (size_t)args_int(&a, first_key, 0, INT32_MAX);
    int64_t count = args_int_or(&a, count_key, 1, INT32_MAX, PAGE_COUNT_MAX);
    page->count_max = (size_t)MIN(count, PAGE_COUNT_MAX);
    page->bytes_max = PAGE_BYTES_MAX;
    return a.status;
}

static void add_page(const struct lookup *l, const char *total_key, const struct catalog_page *page,
                     struct buf *body) {
    frame_add_int(l->reply, total_key, (int64_t)page->total);
    frame_body(l->reply);
    buf_add(l->reply->out, buf_slice(body));
    buf_free(body);
}

static int report_topics(const struct lookup *l, crk_error *err) {
    const struct inspector *in = l->service;
    struct catalog_page page;
    struct buf body = {0};
    if (read_page(l, "topicSeq", "maxTopicNum", &page, err) != CRK_OK) return err->code;
    topics_write_page(in->topics, &page, &body);
    add_page(l, "totalTopicNum", &page, &body);
    return CRK_OK;
}

int inspect_handle_topics(void *service, struct request *request, crk_error *err) {
    struct inspector *in = service;
    if (frame_field(request->frame, "topicSeq").size == 0)
        return export_handle_listing(in->export, request, err);
    return inspect_run(in, request, report_topics, err);
}

static int report_groups(const struct lookup *l, crk_error *err) {
    const struct inspector *in = l->service;
    struct catalog_page page;
    struct buf body = {0};
    if (read_page(l, "groupSeq", "maxGroupNum", &page, err) != CRK_OK) return err->code;
    groups_write_page(in->groups, &page, &body);
    add_page(l, "totalGroupNum", &page, &body);
    return CRK_OK;
}

int inspect_handle_groups(void *service, struct request *request, crk_error *err) {
    struct inspector *in = service;
    if (frame_field(request->frame, "groupSeq").size == 0)
        return export_handle_listing(in->export, request, err);
    return inspect_run(in, request, report_groups, err);
}
