/* crocket.h: libcrocket, a client for Crocket and Apache RocketMQ.
 *
 *     crk_producer *producer;
 *     crk_message *message = crk_message_new("Orders", "hello", 5);
 *     if (crk_producer_open("127.0.0.1:9876", "shop", NULL, &producer) != CRK_OK ||
 *         crk_producer_send(producer, message, NULL) != CRK_OK)
 *         fprintf(stderr, "%s\n", crk_last_error());
 *     crk_message_free(message);
 *     crk_producer_close(producer, 3000);
 *
 * Unless a function says otherwise:
 * - It copies what it is given, and what it returns through a const pointer is borrowed from the
 *   handle that it was asked of. A handle that it writes to an `out` argument is the caller's to
 *   free or close, and is NULL after a failure. Functions that free or close take NULL too.
 * - Producers and consumers may be used from any number of threads at once, until they are closed.
 *   Options, messages and lists may be read by many threads, or changed by one.
 * - Callbacks run on the library's threads, with signals blocked. What they are passed lasts
 *   until they return. They may use any handle, but not flush or close their own.
 * - Times are milliseconds; points in time count from 1970. Text is UTF-8 and ends in a NUL.
 * Handles do not survive fork(). Running out of memory ends the process. */
#ifndef CROCKET_CROCKET_H
#define CROCKET_CROCKET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CRK_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct crk_options crk_options;
typedef struct crk_message crk_message;
typedef struct crk_messages crk_messages; /* A list of received messages. */
typedef struct crk_receipt crk_receipt;   /* What became of a send. */
typedef struct crk_queue crk_queue;       /* One queue of a topic, on one broker. */
typedef struct crk_queues crk_queues;
typedef struct crk_producer crk_producer;
typedef struct crk_consumer crk_consumer;

CRK_API const char *crk_version(void); /* Of the library that is running, such as "0.1.0". */

/* ---- Errors ---- */

/* CRK_OK, or one of the following. Later releases may add more. */
typedef int crk_status;

#define CRK_OK 0
enum {
    CRK_ERR_INVALID = 1,  /* A bad argument, option or expression, or the wrong kind of handle. */
    CRK_ERR_NO_ROUTE = 2, /* No broker has the topic, or none that can do this now. */
    CRK_ERR_NETWORK = 3,  /* A send that fails this way, or the next, may have been stored. */
    CRK_ERR_TIMEOUT = 4,
    CRK_ERR_BUSY = 5,        /* The broker is overloaded or unavailable for the moment. */
    CRK_ERR_BUFFER_FULL = 6, /* The producer's own send buffer is. */
    CRK_ERR_REFUSED = 7,     /* The broker will not do it; asking again changes nothing. */
    CRK_ERR_DENIED = 8,      /* For lack of permission. */
    CRK_ERR_PROTOCOL = 9,    /* A server's reply made no sense. */
    CRK_ERR_CLOSED = 10,     /* The handle was closed first. */
    CRK_ERR_IO = 11,         /* A local file. */
};

/* The cause of the calling thread's latest failure, in words. It lasts until its next failure. */
CRK_API const char *crk_last_error(void);
CRK_API bool crk_is_retriable(crk_status status); /* Whether the same call may succeed later. */
CRK_API const char *crk_status_name(crk_status status);

/* ---- Logging ---- */

typedef enum { CRK_LOG_DEBUG, CRK_LOG_INFO, CRK_LOG_WARN, CRK_LOG_ERROR } crk_log_level;

/* Runs on any thread, one call at a time, and must not call the library. */
typedef void crk_log_fn(void *context, crk_log_level level, const char *line);

/* For the whole process. Without a callback, warnings and errors go to standard error. */
CRK_API void crk_set_log(crk_log_level least, crk_log_fn *log, void *context);

/* ---- Options: docs/libcrocket.md lists them. NULL options stand for the defaults. ---- */

CRK_API crk_options *crk_options_new(void);
CRK_API void crk_options_free(crk_options *options);
CRK_API crk_status crk_options_set(crk_options *options, const char *name, const char *value);
CRK_API crk_status crk_options_set_int(crk_options *options, const char *name, int64_t value);
CRK_API crk_status crk_options_set_bool(crk_options *options, const char *name, bool value);

/* Returns the index of the queue to send to. Runs on the thread that sends. */
typedef size_t crk_select_fn(void *context, const crk_queues *queues, const crk_message *message);

CRK_API void crk_options_set_selector(crk_options *options, crk_select_fn *select, void *context);

typedef enum { CRK_UNDECIDED, CRK_COMMIT, CRK_ROLLBACK } crk_verdict;
typedef crk_verdict crk_verdict_fn(void *context, const crk_message *message);

/* Makes a producer transactional. `check` answers a broker that has had no verdict on a message of
 * the producer's group. It runs on a library thread, one call at a time. */
CRK_API void crk_options_set_checker(crk_options *options, crk_verdict_fn *check, void *context);

/* ---- Messages ---- */

/* Never NULL. A bad topic or body is reported by the send. */
CRK_API crk_message *crk_message_new(const char *topic, const void *body, size_t size);
/* The answer to a message that came from crk_producer_request, for crk_producer_send. */
CRK_API crk_status crk_message_new_reply(const crk_message *request, const void *body, size_t size,
                                         crk_message **out);
CRK_API crk_message *crk_message_copy(const crk_message *message); /* To keep a borrowed one. */
CRK_API void crk_message_free(crk_message *message);

CRK_API crk_status crk_message_set_tag(crk_message *message, const char *tag);
CRK_API crk_status crk_message_add_key(crk_message *message, const char *key); /* For look-ups. */
CRK_API crk_status crk_message_set_property(crk_message *message, const char *name,
                                            const char *value);
/* Messages with equal keys go to one queue, in order: the one that Java's hash selector picks. */
CRK_API crk_status crk_message_set_order_key(crk_message *message, const char *key);
CRK_API crk_status crk_message_set_delay_level(crk_message *message, int level);
CRK_API crk_status crk_message_set_delivery_time(crk_message *message, int64_t time_ms);

CRK_API const char *crk_message_topic(const crk_message *message);
/* A NUL follows the body, and is not counted. `size` may be NULL. */
CRK_API const void *crk_message_body(const crk_message *message, size_t *size);
CRK_API const char *crk_message_tag(const crk_message *message);  /* NULL for none. */
CRK_API const char *crk_message_keys(const crk_message *message); /* Joined by spaces, or NULL. */
CRK_API const char *crk_message_property(const crk_message *message,
                                         const char *name); /* Or NULL. */
/* Walks all properties, RocketMQ's own too. False once `index` is past the last. */
CRK_API bool crk_message_property_at(const crk_message *message, size_t index, const char **name,
                                     const char **value);

/* Of a received message; NULL or -1 for one that was only built. The id is also there in a
 * transaction's callbacks. */
CRK_API const char *crk_message_id(const crk_message *message);
CRK_API const crk_queue *crk_message_queue(const crk_message *message);
CRK_API int64_t crk_message_offset(const crk_message *message);
CRK_API int64_t crk_message_born_time(const crk_message *message);
CRK_API int64_t crk_message_store_time(const crk_message *message);
CRK_API int crk_message_retries(const crk_message *message); /* 0 at its first delivery. */

CRK_API size_t crk_messages_count(const crk_messages *messages); /* 0 for NULL. */
CRK_API const crk_message *crk_messages_at(const crk_messages *messages, size_t index);
CRK_API void crk_messages_free(crk_messages *messages);

/* ---- Queues ---- */

CRK_API const char *crk_queue_topic(const crk_queue *queue);
CRK_API const char *crk_queue_broker(const crk_queue *queue);
CRK_API int crk_queue_id(const crk_queue *queue);

CRK_API size_t crk_queues_count(const crk_queues *queues);
CRK_API const crk_queue *crk_queues_at(const crk_queues *queues, size_t index);
CRK_API void crk_queues_free(crk_queues *queues);

/* ---- Producing ---- */

/* A send succeeds once the message is stored. This tells whether it is as safe as the broker's
 * settings intend. */
typedef enum {
    CRK_SEND_OK,
    CRK_FLUSH_DISK_TIMEOUT,
    CRK_FLUSH_SLAVE_TIMEOUT,
    CRK_SLAVE_NOT_AVAILABLE,
} crk_durability;

CRK_API crk_durability crk_receipt_durability(const crk_receipt *receipt);
CRK_API const char *
crk_receipt_id(const crk_receipt *receipt); /* A batch's are joined by commas. */
CRK_API const crk_queue *crk_receipt_queue(const crk_receipt *receipt);
CRK_API int64_t crk_receipt_offset(const crk_receipt *receipt); /* Of a batch's first message. */
CRK_API const char *crk_receipt_recall_handle(const crk_receipt *receipt); /* A timer's, or NULL. */
CRK_API void crk_receipt_free(crk_receipt *receipt);

/* `name_servers` is "host:port;host:port", or NULL for $NAMESRV_ADDR. Connects on first use, or
 * with a checker at once, in the background. */
CRK_API crk_status crk_producer_open(const char *name_servers, const char *group,
                                     const crk_options *options, crk_producer **out);
/* Waits for the sends that were begun before it. Their callbacks have run when it returns CRK_OK.
 */
CRK_API crk_status crk_producer_flush(crk_producer *producer, int64_t timeout_ms);
/* Flushes, fails what is left with CRK_ERR_CLOSED, and frees the producer whatever it returns. */
CRK_API crk_status crk_producer_close(crk_producer *producer, int64_t timeout_ms);

/* Blocks until the message is stored, or the retries are used up. A failure is the last attempt's:
 * an earlier one that timed out may have been stored. `out` may be NULL. */
CRK_API crk_status crk_producer_send(crk_producer *producer, const crk_message *message,
                                     crk_receipt **out);
/* Likewise, for messages of one topic that are stored together in one queue. */
CRK_API crk_status crk_producer_send_batch(crk_producer *producer,
                                           const crk_message *const *messages, size_t count,
                                           crk_receipt **out);

/* After a failure `receipt` is NULL, and crk_last_error has the cause. Runs on a library thread,
 * one call at a time for each producer. */
typedef void crk_sent_fn(void *context, crk_status status, const crk_receipt *receipt);

/* Returns once the message is in the send buffer. If it returns CRK_OK, `sent` (which may be NULL)
 * is called exactly once. */
CRK_API crk_status crk_producer_send_async(crk_producer *producer, const crk_message *message,
                                           crk_sent_fn *sent, void *context);
/* Likewise, but the broker does not answer, so the message can be lost unnoticed. */
CRK_API crk_status crk_producer_send_oneway(crk_producer *producer, const crk_message *message);

/* Stores the message unseen, calls `execute` on this thread, and passes its verdict on. If the
 * message cannot be stored safely, it fails without that call. Needs crk_options_set_checker. */
CRK_API crk_status crk_producer_send_transaction(crk_producer *producer, const crk_message *message,
                                                 crk_verdict_fn *execute, void *context,
                                                 crk_receipt **out);
/* Sends, and blocks until a consumer's reply arrives. */
CRK_API crk_status crk_producer_request(crk_producer *producer, const crk_message *message,
                                        int64_t timeout_ms, crk_message **out);
/* Cancels a timer that is not yet due. Blocks. */
CRK_API crk_status crk_producer_recall(crk_producer *producer, const char *topic,
                                       const char *recall_handle);

/* ---- Consuming ----
 * Open a consumer of one of three kinds, subscribe, and start it. Delivery is at least once. */

typedef enum { CRK_CONSUMED, CRK_RETRY_LATER } crk_outcome;

/* Runs on the consumer's threads, several at once; with the option `orderly`, one at a time for
 * each queue. The outcome is that of all the messages. */
typedef crk_outcome crk_consume_fn(void *context, const crk_messages *messages);

/* Push: the library calls `consume`, and commits what is consumed. */
CRK_API crk_status crk_consumer_open_push(const char *name_servers, const char *group,
                                          const crk_options *options, crk_consume_fn *consume,
                                          void *context, crk_consumer **out);
/* Poll: the program calls crk_consumer_poll. */
CRK_API crk_status crk_consumer_open_poll(const char *name_servers, const char *group,
                                          const crk_options *options, crk_consumer **out);
/* POP: the program calls crk_consumer_receive, and acknowledges each message. */
CRK_API crk_status crk_consumer_open_pop(const char *name_servers, const char *group,
                                         const crk_options *options, crk_consumer **out);

/* Before or after the start. `tags` is "a || b", or NULL for all. A topic has one subscription. */
CRK_API crk_status crk_consumer_subscribe(crk_consumer *consumer, const char *topic,
                                          const char *tags);
CRK_API crk_status crk_consumer_subscribe_sql(crk_consumer *consumer, const char *topic,
                                              const char *expression);
CRK_API crk_status crk_consumer_unsubscribe(crk_consumer *consumer, const char *topic);
/* Joins the group. Blocks, and fails if a broker refuses an expression. After CRK_ERR_DENIED, close
 * the consumer: it cannot be started again. */
CRK_API crk_status crk_consumer_start(crk_consumer *consumer);
/* Waits up to `timeout_ms` for brokers, and as long as it takes for running callbacks; commits,
 * leaves the group, and frees the consumer whatever it returns. */
CRK_API crk_status crk_consumer_close(crk_consumer *consumer, int64_t timeout_ms);

CRK_API crk_status crk_consumer_queues(crk_consumer *consumer, const char *topic, crk_queues **out);
CRK_API crk_status crk_consumer_assignment(crk_consumer *consumer, crk_queues **out); /* Its own. */
/* Push and poll. A NULL `queue` stands for all, present and future. */
CRK_API crk_status crk_consumer_pause(crk_consumer *consumer, const crk_queue *queue);
CRK_API crk_status crk_consumer_resume(crk_consumer *consumer, const crk_queue *queue);

/* Poll. Reads these queues and no others, in place of subscribing and sharing with the group. */
CRK_API crk_status crk_consumer_assign(crk_consumer *consumer, const crk_queue *const *queues,
                                       size_t count);
/* Poll. Waits for up to `count_max` messages. If none comes in time: CRK_OK, and a NULL list. */
CRK_API crk_status crk_consumer_poll(crk_consumer *consumer, size_t count_max, int64_t timeout_ms,
                                     crk_messages **out);
/* Poll. Records all that has been polled as consumed. Blocks. */
CRK_API crk_status crk_consumer_commit(crk_consumer *consumer);

enum { CRK_OFFSET_FIRST = -2, CRK_OFFSET_END = -1 };

/* Poll. The next poll of that queue begins at `offset`, or at the first message stored since
 * `time_ms`. Both block. */
CRK_API crk_status crk_consumer_seek(crk_consumer *consumer, const crk_queue *queue,
                                     int64_t offset);
CRK_API crk_status crk_consumer_seek_time(crk_consumer *consumer, const crk_queue *queue,
                                          int64_t time_ms);

/* POP. As crk_consumer_poll. A message comes again unless acknowledged within `invisible_ms`. */
CRK_API crk_status crk_consumer_receive(crk_consumer *consumer, size_t count_max,
                                        int64_t invisible_ms, int64_t timeout_ms,
                                        crk_messages **out);
CRK_API crk_status crk_consumer_ack(crk_consumer *consumer,
                                    const crk_message *message); /* Blocks. */
/* POP. The message comes again `invisible_ms` from now instead, and can still be acknowledged. No
 * other thread may use it meanwhile. Blocks. */
CRK_API crk_status crk_consumer_change_invisible_time(crk_consumer *consumer,
                                                      const crk_message *message,
                                                      int64_t invisible_ms);

#ifdef __cplusplus
}
#endif

#endif
