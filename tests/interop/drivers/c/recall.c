#include "driver.h"

COMMAND(timer, recall) {
    json_add_bool(&c->result, NULL, true);
    return crk_producer_recall(c->actor->producer, arg_text(c, "topic"), arg_text(c, "handle"));
}
