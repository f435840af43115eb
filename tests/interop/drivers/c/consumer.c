/* What can be asked of a consumer of any area, by its name. */
#include "driver.h"

COMMAND(consumer, subscribe) {
    return subscribe_from_args(c);
}

COMMAND(consumer, unsubscribe) {
    return crk_consumer_unsubscribe(c->actor->consumer, arg_text(c, "topic"));
}

COMMAND(consumer, assignment) {
    crk_queues *queues;
    crk_status status = crk_consumer_assignment(c->actor->consumer, &queues);
    json_begin_array(&c->result, NULL);
    for (size_t i = 0; i < crk_queues_count(queues); i++)
        json_add_int(&c->result, NULL, crk_queue_id(crk_queues_at(queues, i)));
    json_end_array(&c->result);
    crk_queues_free(queues);
    return status;
}

COMMAND(consumer, startAgain) {
    return crk_consumer_start(c->actor->consumer);
}
