#include "client/consumer/share.h"

#include "common/protocol/json.h"

int share_find_seat(struct slice body, struct slice client_id, struct seat *seat, crk_error *err) {
    struct json *root;
    if (json_parse(body, &root, err) != CRK_OK) return error_wrap(err, "the list of members");
    *seat = (struct seat){0};
    bool found = false;
    JSON_FOR_EACH (member, json_get(root, "consumerIdList")) {
        int order = slice_compare(json_text(member), client_id);
        found |= order == 0;
        seat->index += order < 0;
        seat->count++;
    }
    json_free(root);
    return found ? CRK_OK : crk_fail(err, CRK_ENOTFOUND, "the broker does not list this member");
}

bool share_has_queue(enum allocate_strategy strategy, struct seat seat, size_t queue,
                     size_t queue_count) {
    if (strategy == ALLOCATE_CIRCLE) return queue % seat.count == seat.index;
    size_t each = queue_count / seat.count, spare = queue_count % seat.count;
    size_t first = seat.index * each + MIN(seat.index, spare);
    return queue >= first && queue < first + each + (seat.index < spare);
}
