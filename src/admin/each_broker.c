#include "admin/each_broker.h"

int each_broker(struct remoting *r, const struct route *brokers, broker_visitor *visit,
                void *context, crk_error *err) {
    size_t failures = 0;
    for (size_t i = 0; i < brokers->broker_count; i++) {
        const struct route_broker *broker = &brokers->brokers[i];
        crk_error failure;
        if (broker->member_count == 0 ||
            visit(r, broker, broker->members[0].address, context, &failure) == CRK_OK ||
            failures++ > 0)
            continue;
        *err = failure;
        error_wrap(err, "broker %s", broker->name);
    }
    if (failures > 1) return error_wrap(err, "%zu brokers failed; the first", failures);
    return failures > 0 ? err->code : CRK_OK;
}
