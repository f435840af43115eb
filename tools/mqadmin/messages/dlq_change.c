/* dlq_change.c: replaying and purging dead letters. */
#include "../output.h"
#include "admin/dead_letters.h"
#include "show.h"

static void on_progress(void *context, int64_t done, int64_t total) {
    (void)context;
    print_progress(done, total, "letters replayed");
}

static int read_mode(const struct invocation *in, enum replay_mode *mode, crk_error *err) {
    struct slice text = flag_slice(in, "mode");
    *mode = slice_is_nocase(text, "PULL")  ? REPLAY_PULL
            : slice_is_nocase(text, "POP") ? REPLAY_POP
                                           : REPLAY_AUTO;
    if (*mode != REPLAY_AUTO || text.size == 0) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "--mode is PULL or POP, not \"%.*s\"", SLICE_ARG(text));
}

/* A message that died again after a replay has several letters, of which the last is meant. */
static int replay_one(const struct invocation *in, struct dlq *dlq, struct replay *replay,
                      crk_error *err) {
    struct slice topic = slice_text(dlq->topic);
    struct message_search search = {topic, flag_slice(in, 'i'), .count_max = 1};
    struct queue_choice queue = {flag_slice(in, 'b'), 0};
    struct found_messages found = {0};
    int status = flag_given(in, 'i') ? admin_search_by_id(in->remoting, &search, &found, err)
                                     : admin_search_by_offset(in->remoting, topic, queue,
                                                              flag_number(in, 'o'), &found, err);
    if (status == CRK_OK)
        status = admin_dlq_replay_one(in->remoting, dlq, &found.items[0], replay, err);
    found_messages_free(&found);
    return status;
}

static int replay_open(const struct invocation *in, struct dlq *dlq, struct replay *replay,
                       crk_error *err) {
    bool single = flag_given(in, 'i') || flag_given(in, 'o');
    int status = single ? replay_one(in, dlq, replay, err)
                        : admin_dlq_replay(in->remoting, dlq, replay, err);
    print("Replayed %jd dead letters to group %s", (intmax_t)replay->replayed, dlq->group);
    if (replay->popped > 0) print(", %jd of them for it to pop", (intmax_t)replay->popped);
    print(". %jd are still waiting.\n", (intmax_t)dlq_waiting_count(dlq));
    dlq_write_json(json_out(), dlq);
    json_add_int(json_out(), "replayed", replay->replayed);
    json_add_int(json_out(), "replayedForPop", replay->popped);
    /* Until a letter has gone, --again may not have rewound every broker. */
    if (status != CRK_OK && !single && (!replay->again || replay->replayed > 0))
        print_problem("run replayDlq again, without --again, to go on from there");
    return status;
}

static int replay_dlq(const struct invocation *in, crk_error *err) {
    struct replay replay = {.count_max = flag_number(in, 'm'),
                            .again = flag_given(in, "again"),
                            .progress = on_progress};
    if (flag_given(in, 'i') + flag_given(in, 'o') + (replay.again || replay.count_max > 0) > 1)
        return crk_fail(err, CRK_EINVAL,
                        "-i and -o each name one letter, and go without -m or --again");
    if (read_mode(in, &replay.mode, err) != CRK_OK) return err->code;
    struct dlq dlq;
    int status = admin_dlq_open(in->remoting, flag_slice(in, 'g'), flag_slice(in, 'b'), &dlq, err);
    if (status == CRK_OK) status = dlq_check_exists(&dlq, err);
    if (status == CRK_OK) status = replay_open(in, &dlq, &replay, err);
    dlq_close(&dlq);
    return status;
}

static const struct flag replay_dlq_flags[] = {
    {'g', "consumerGroup", FLAG_TEXT, "The group.", .required = true},
    {'b', "brokerName", FLAG_TEXT, .help = "Only this broker."},
    {'m', "maxNum", FLAG_INT, "Stops after so many.", .min = 1, .max = INT64_MAX},
    {'i', "msgId", FLAG_TEXT, .help = "Only the letter with this id."},
    {'o', "offset", FLAG_INT, "Only the letter at this offset.", .needs = 'b', .max = INT64_MAX},
    {0, "again", FLAG_SWITCH, .help = "Starts over, with letters that were replayed before."},
    {0, "mode", FLAG_TEXT,
     .help = "PULL or POP: how the group reads. By default it is worked out."},
};

const struct command replay_dlq_command = {
    "replayDlq",
    "Gives a group its dead letters again. No other group gets them.",
    replay_dlq,
    COMMAND_FLAGS(replay_dlq_flags),
    .example = "-g billing\n-g billing -i C0A8010A3F2818B4AAC2216A1B4E0000",
    .details = "Each keeps its id, topic, keys, tag and properties, and its retries start anew. A "
               "replay begins where the last one stopped, and leaves letters that arrive "
               "meanwhile for the next."};

static int64_t purge_end(const struct invocation *in, const struct dlq_queue *q) {
    int64_t end = flag_given(in, 'r') ? q->cursor : q->max;
    return flag_given(in, "before") ? MAX(MIN(end, flag_number(in, "before")), q->min) : end;
}

static int purge_queues(const struct invocation *in, const struct dlq *dlq, crk_error *err) {
    bool only_replayed = flag_given(in, 'r'), dry = flag_given(in, "dryRun");
    struct failures failures = {0};
    int64_t total = 0, waiting = 0;
    for (size_t i = 0; i < dlq->count; i++) {
        const struct dlq_queue *q = &dlq->queues[i];
        int64_t end = purge_end(in, q), count = end - q->min;
        waiting += MAX(end - q->cursor, 0);
        int status = dry ? CRK_OK : admin_dlq_purge(in->remoting, dlq, q, end, &count, err);
        if (failures_note(&failures, status, q->queue.broker->name, err)) total += count;
    }
    print("%s %jd dead letters of group %s", dry ? "Would purge" : "Purged", (intmax_t)total,
          dlq->group);
    if (dry && !only_replayed) print(", %jd of them not replayed", (intmax_t)waiting);
    print(".\n");
    json_add_text(json_out(), "group", dlq->group);
    json_add_bool(json_out(), "dryRun", dry);
    json_add_int(json_out(), "purged", total);
    return failures_verdict(&failures, "queues", err);
}

static int purge_dlq(const struct invocation *in, crk_error *err) {
    if (!flag_given(in, "yes") && !flag_given(in, "dryRun"))
        return crk_fail(err, CRK_EINVAL,
                        "a purge cannot be undone: confirm it with --yes, or see what it would "
                        "remove with --dryRun");
    struct dlq dlq;
    int status = admin_dlq_open(in->remoting, flag_slice(in, 'g'), flag_slice(in, 'b'), &dlq, err);
    if (status == CRK_OK) status = dlq_check_exists(&dlq, err);
    if (status == CRK_OK) status = purge_queues(in, &dlq, err);
    dlq_close(&dlq);
    return status;
}

static const struct flag purge_dlq_flags[] = {
    {'g', "consumerGroup", FLAG_TEXT, "The group.", .required = true},
    {'b', "brokerName", FLAG_TEXT, .help = "Only this broker."},
    {'r', "replayed", FLAG_SWITCH, .help = "Only the letters that have been replayed."},
    {0, "before", FLAG_INT, "Only the letters before this offset, such as an export's maxOffset.",
     .needs = 'b', .max = INT64_MAX},
    {0, "dryRun", FLAG_SWITCH, .help = "Counts them, and removes nothing."},
    {0, "yes", FLAG_SWITCH, .help = "Confirms the purge."},
};

const struct command purge_dlq_command = {
    "purgeDlq",
    "Removes a group's dead letters for good.",
    purge_dlq,
    COMMAND_FLAGS(purge_dlq_flags),
    .example = "-g billing --dryRun\n-g billing --replayed --yes",
    .details =
        "Letters that arrive while it runs stay. Disk space returns only as the log expires."};
