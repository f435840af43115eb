#include "broker/writes.h"

#include "broker/role.h"

/* Every client tries another broker after this result. */
static int refuse_message(void *role, struct request *request, crk_error *err) {
    (void)request;
    return role_refuse(role, RESULT_SERVICE_NOT_AVAILABLE, err);
}

static int refuse_verdict(void *role, struct request *request, crk_error *err) {
    (void)request;
    return role_refuse(role, RESULT_SLAVE_NOT_AVAILABLE, err);
}

static int refuse_change(void *role, struct request *request, crk_error *err) {
    (void)request;
    return role_refuse(role, RESULT_SYSTEM_ERROR, err);
}

/* Apache's admin library deletes a topic on masters and slaves alike, and gives up at a refusal. */
static int leave_to_master(void *role, struct request *request, crk_error *err) {
    (void)role, (void)err;
    struct frame_writer w;
    reply_begin(&w, request->loop, &request->reply_to, RESULT_OK,
                "this broker is a slave: it deletes the topic when its master does");
    frame_end(&w, 0);
    return CRK_OK;
}

request_handler *writes_stand_in(int32_t code) {
    switch (code) {
    case REQ_SEND_MESSAGE:
    case REQ_SEND_MESSAGE_V2:
    case REQ_SEND_BATCH_MESSAGE:
    case REQ_SEND_REPLY_MESSAGE:
    case REQ_SEND_REPLY_MESSAGE_V2:
    case REQ_CONSUMER_SEND_MSG_BACK:
    case REQ_POP_MESSAGE:
    case REQ_ACK_MESSAGE:
    case REQ_BATCH_ACK_MESSAGE:
    case REQ_CHANGE_MESSAGE_INVISIBLETIME: return refuse_message;
    case REQ_END_TRANSACTION:
    case REQ_RECALL_MESSAGE: return refuse_verdict;
    case REQ_RESUME_CHECK_HALF_MESSAGE:
    case REQ_INVOKE_BROKER_TO_RESET_OFFSET:
    case REQ_CLONE_GROUP_OFFSET:
    case REQ_PURGE_DEAD_LETTERS:
    case REQ_LIST_PENDING_TIMERS:
    case REQ_LIST_OPEN_TRANSACTIONS:
    case REQ_SET_MESSAGE_REQUEST_MODE:
    case REQ_UPDATE_FILTER_SCRIPT:
    case REQ_DELETE_FILTER_SCRIPT:
    case REQ_UPDATE_AND_CREATE_TOPIC:
    case REQ_UPDATE_AND_CREATE_TOPIC_LIST:
    case REQ_UPDATE_AND_CREATE_SUBSCRIPTIONGROUP:
    case REQ_UPDATE_AND_CREATE_SUBSCRIPTIONGROUP_LIST:
    case REQ_DELETE_SUBSCRIPTIONGROUP: return refuse_change;
    case REQ_DELETE_TOPIC_IN_BROKER: return leave_to_master;
    default: return NULL;
    }
}
