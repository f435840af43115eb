/* finders.h: the resources of requests that one or two plain fields do not describe. A change to
 * what a handler reads needs the same change here. Thread: the request's loop. */
#ifndef CROCKET_BROKER_PERMISSIONS_FINDERS_H
#define CROCKET_BROKER_PERMISSIONS_FINDERS_H

#include "access/need.h"

/* From the header: */
need_finder find_sent_topic, find_reply_topic, find_source, find_group_and_source, find_receipt,
    find_optional_group, find_progress, find_clone, find_queue_entries;
/* From the body: */
need_finder find_subscriptions, find_locks, find_acks, find_pair, find_listed_topics,
    find_listed_groups, find_configured_group;

#endif
