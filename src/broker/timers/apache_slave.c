#include "broker/timers/apache_slave.h"

#include "broker/timers/apache_files.h"
#include "broker/timers/timers.h"
#include "common/base/clock.h"

int timers_handle_checkpoint(void *service, struct request *request, crk_error *err) {
    struct timer_position position;
    if (!timers_position(service, clock_wall_ms(), &position))
        return crk_fail(err, CRK_EBUSY, "this broker is not delivering timers");
    uint8_t check[TIMER_CHECK_USED_SIZE];
    timer_check_encode(check, position);
    reply_ok(request->loop, &request->reply_to, slice_of(check, sizeof check));
    return CRK_OK;
}

int timers_handle_metrics(void *service, struct request *request, crk_error *err) {
    (void)service;
    (void)err;
    reply_ok(request->loop, &request->reply_to,
             SLICE("{\"dataVersion\":{\"counter\":0,\"stateVersion\":0,\"timestamp\":0},"
                   "\"timingCount\":{}}"));
    return CRK_OK;
}
