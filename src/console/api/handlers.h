/* handlers.h: what the routes' handlers are given, and the handlers. Each adds members to the open
 * object of `out`, or fails; what it wrote is then dropped. Thread: an HTTP connection's. */
#ifndef CROCKET_CONSOLE_API_HANDLERS_H
#define CROCKET_CONSOLE_API_HANDLERS_H

#include "admin/message_search.h"
#include "console/api/api.h"

enum { LISTED_BODY_MAX = 256, SHOWN_BODY_MAX = 256 * KIB };

struct api_call {
    const struct api *api;
    struct remoting *r;
    const struct http_request *request;
    const struct json *fields; /* Of a POST. */
    struct json_writer *out;
    struct http_reply *reply; /* For headers, and for a failure's status if its code won't do. */
    crk_error warning;        /* See api_tolerate. */
};

/* Parameters come from the query of a GET, or the fields of a POST. An empty one is absent. */
struct slice api_text(const struct api_call *call, const char *name); /* NONE if absent. */
int api_required(const struct api_call *call, const char *name, struct slice *value,
                 crk_error *err);
int api_number(const struct api_call *call, const char *name, int64_t min, int64_t max,
               int64_t *value, crk_error *err);
/* Leaves `*value` alone if the parameter is absent. */
int api_optional_number(const struct api_call *call, const char *name, int64_t min, int64_t max,
                        int64_t *value, crk_error *err);
int api_topic(const struct api_call *call, struct slice *topic, crk_error *err);
int api_group(const struct api_call *call, struct slice *group, crk_error *err);
/* The one message at brokerName, queueId and queueOffset of `topic`. */
int api_message(const struct api_call *call, struct slice topic, struct found_messages *found,
                crk_error *err);

/* For a part that the page can do without: the first such failure is the answer's "warning".
 * Returns whether `status` is CRK_OK. */
bool api_tolerate(struct api_call *call, int status, const crk_error *err);

bool api_is_signed_in(const struct api *api, const struct http_request *request);

typedef int api_handler(struct api_call *call, crk_error *err);

api_handler api_show_session, api_login, api_logout;
api_handler api_show_overview, api_show_cluster;
api_handler api_list_topics, api_show_topic, api_create_topic;
api_handler api_list_groups, api_show_group, api_plan_reset, api_reset;
api_handler api_search_messages, api_show_message, api_show_trace, api_send_message;
api_handler api_list_dead_letter_groups, api_list_dead_letters, api_replay_one, api_replay_all;

#endif
