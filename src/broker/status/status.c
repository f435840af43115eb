#include "broker/status/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "broker/bitmaps/bitmaps.h"
#include "broker/config.h"
#include "broker/expiry/expiry.h"
#include "broker/metrics/series.h"
#include "broker/readers/readers.h"
#include "broker/status/backlog.h"
#include "broker/status/counters.h"
#include "broker/status/internal.h"
#include "broker/timers/timers.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "store/syncs.h"

/* Apache's name for VERSION_OURS, which tools compare with the names of its releases. */
#define VERSION_OURS_NAME "V5_5_0"

enum { FIGURE_SIZE = 128 };

struct status *status_create(const struct status_needs *needs) {
    tzset(); /* Reads a file, which the first count on a loop would otherwise do. */
    struct status *status = mem_alloc(sizeof *status);
    *status = (struct status){*needs, clock_wall_ms(), clock_monotonic_ms()};
    return status;
}

void status_free(struct status *status) {
    free(status);
}

/* Every figure travels as a string. */
CRK_PRINTF(3, 4)
static void add_figure(struct json_writer *w, const char *key, const char *format, ...) {
    char text[FIGURE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    json_add_text(w, key, text);
}

static void add_number(struct json_writer *w, const char *key, int64_t value) {
    add_figure(w, key, "%jd", (intmax_t)value);
}

static void add_identity(struct json_writer *w, const struct status *status) {
    uintmax_t seconds = (clock_monotonic_ms() - status->boot_ms) / 1000;
    add_number(w, "brokerVersion", VERSION_OURS);
    json_add_text(w, "brokerVersionDesc", VERSION_OURS_NAME);
    json_add_text(w, "crocketVersion", CROCKET_VERSION);
    json_add_text(w, "brokerActive", "true");
    add_number(w, "bootTimestamp", status->boot_wall_ms);
    add_number(w, "totalMemKBytes", (int64_t)(uv_get_total_memory() / KIB));
    add_figure(w, "runtime", "[ %ju days, %ju hours, %ju minutes, %ju seconds ]", seconds / 86400,
               seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
}

/* Per second, over the last 10, 60 and 600 seconds. */
struct rates {
    double over[3];
};

static struct rates rates_of(enum counter counter) {
    static const uint64_t windows[] = {10, 60, COUNTER_SECONDS_KEPT};
    double unspent = 1 - (double)(clock_monotonic_ms() % 1000) / 1000; /* Of this second. */
    struct rates rates;
    for (size_t i = 0; i < ARRAY_SIZE(windows); i++)
        rates.over[i] =
            (double)counter_recent(counter, windows[i]) / ((double)windows[i] - unspent);
    return rates;
}

static void add_rates(struct json_writer *w, const char *key, struct rates rates) {
    add_figure(w, key, "%.2f %.2f %.2f", rates.over[0], rates.over[1], rates.over[2]);
}

static void add_traffic_rates(struct json_writer *w) {
    struct rates found = rates_of(COUNTER_READS_FOUND), missed = rates_of(COUNTER_READS_MISSED);
    struct rates out = rates_of(COUNTER_MESSAGES_OUT), total;
    for (size_t i = 0; i < ARRAY_SIZE(total.over); i++)
        total.over[i] = found.over[i] + missed.over[i];
    add_rates(w, "putTps", rates_of(COUNTER_MESSAGES_IN));
    add_rates(w, "getFoundTps", found);
    add_rates(w, "getMissTps", missed);
    add_rates(w, "getTotalTps", total);
    add_rates(w, "getTransferredTps", out);
    add_rates(w, "getTransferedTps", out); /* As 4.9's tools spell it. */
}

/* The total now, at last midnight, and at the midnight before. */
static void add_daily_totals(struct json_writer *w, enum counter counter, const char *now_key,
                             const char *today_key, const char *yesterday_key) {
    int64_t now = (int64_t)counter_total(counter);
    /* Today's count is read later than the total, and may have overtaken it. */
    int64_t today = (int64_t)counter_on_day(counter, 0), morning = MAX(0, now - today);
    int64_t yesterday = (int64_t)counter_on_day(counter, 1);
    add_number(w, now_key, now);
    add_number(w, today_key, morning);
    add_number(w, yesterday_key, MAX(0, morning - yesterday));
}

static void add_traffic_totals(struct json_writer *w) {
    add_daily_totals(w, COUNTER_MESSAGES_IN, "msgPutTotalTodayNow", "msgPutTotalTodayMorning",
                     "msgPutTotalYesterdayMorning");
    add_daily_totals(w, COUNTER_MESSAGES_OUT, "msgGetTotalTodayNow", "msgGetTotalTodayMorning",
                     "msgGetTotalYesterdayMorning");
    uint64_t messages = counter_total(COUNTER_MESSAGES_IN), bytes = counter_total(COUNTER_BYTES_IN);
    add_number(w, "putMessageTimesTotal", (int64_t)messages);
    add_number(w, "putMessageSizeTotal", (int64_t)bytes);
    add_figure(w, "putMessageAverageSize", "%.1f", (double)bytes / (double)MAX(messages, 1));
}

/* The used share of the file system that holds `path`, as df gives it; negative if unknown. */
static double disk_ratio(struct slice path) {
    char *name = slice_dup(slice_trim(path));
    struct disk_space disk;
    bool known = file_disk_space(name, &disk, &(crk_error){0}) == CRK_OK;
    free(name);
    int64_t total = disk.used + disk.available;
    return known && total > 0 ? (double)disk.used / (double)total : -1;
}

static void add_disks(struct json_writer *w, const struct broker_config *config) {
    double root = disk_ratio(slice_text(config->store_root));
    struct slice paths = slice_text(config->store_log_paths), path;
    double log = paths.size == 0 ? root : -1;
    while (slice_split(&paths, ',', &path)) { /* The log can go on while any has room. */
        double ratio = disk_ratio(path);
        if (ratio >= 0 && (log < 0 || ratio < log)) log = ratio;
    }
    if (log >= 0) add_figure(w, "commitLogDiskRatio", "%.4f", log);
    if (root >= 0) add_figure(w, "consumeQueueDiskRatio", "%.4f", root);
    struct disk_space disk;
    if (file_disk_space(config->store_root, &disk, &(crk_error){0}) == CRK_OK)
        add_number(w, "storeDiskFreeBytes", disk.available);
}

static void add_bitmaps(struct json_writer *w, struct bitmap_figures figures) {
    add_number(w, "filterBitMapFilters", figures.filters);
    add_number(w, "filterBitMapEntries", figures.entries);
    add_number(w, "filterBitMapSkipped", figures.skipped);
    add_number(w, "filterBitMapRecordsRead", figures.records_read);
}

/* clusterList parses the first three as integers, and the rates as floats. */
static void add_timers(struct json_writer *w, struct timer_figures figures) {
    add_number(w, "timerReadBehind", figures.overdue_ms / 1000);
    add_number(w, "timerOffsetBehind", figures.unread);
    add_number(w, "timerCongestNum", figures.waiting);
    struct recent set[PERIOD_LENGTHS], fired[PERIOD_LENGTHS];
    series_recent_of_all(SERIES_TIMERS_SET, set);
    series_recent_of_all(SERIES_TIMERS_FIRED, fired);
    add_figure(w, "timerEnqueueTps", "%.2f", recent_rate(&set[LAST_MINUTE]));
    add_figure(w, "timerDequeueTps", "%.2f", recent_rate(&fired[LAST_MINUTE]));
}

static void add_backlogs(struct json_writer *w, struct store *store) {
    struct backlog sends = backlog_of(BACKLOG_SENDS), pulls = backlog_of(BACKLOG_PULLS);
    add_number(w, "sendThreadPoolQueueSize", (int64_t)sends.count);
    add_number(w, "sendThreadPoolQueueHeadWaitTimeMills", (int64_t)sends.longest_wait_ms);
    add_number(w, "pageCacheLockTimeMills", (int64_t)sends.longest_wait_ms);
    add_number(w, "pullThreadPoolQueueSize", (int64_t)pulls.count);
    add_number(w, "pullThreadPoolQueueHeadWaitTimeMills", (int64_t)pulls.longest_wait_ms);
    int64_t readable = store_readable_offset(store);
    add_number(w, "dispatchBehindBytes", MAX(store_appended_offset(store) - readable, 0));
    add_figure(w, "remainHowManyDataToFlush", "%jd B", (intmax_t)store_unsynced_bytes(store));
}

static int look_up_runtime_info(const struct lookup *l, crk_error *err) {
    const struct status *status = l->service;
    frame_body(l->reply);
    struct json_writer w = {.out = l->reply->out};
    json_begin_object(&w, NULL);
    json_begin_object(&w, "table");
    add_identity(&w, status);
    add_traffic_rates(&w);
    add_traffic_totals(&w);
    add_number(&w, "commitLogMinOffset", store_min_offset(status->needs.store));
    add_number(&w, "commitLogMaxOffset", store_appended_offset(status->needs.store));
    add_number(&w, "unconsumedMessagesDeleted", expiry_unconsumed_total(status->needs.expiry));
    int64_t earliest_ms;
    if (store_earliest_time(l->reader, &earliest_ms, err) == CRK_OK)
        add_number(&w, "earliestMessageTimeStamp", earliest_ms);
    add_disks(&w, status->needs.config);
    add_timers(&w, timers_figures(status->needs.timers, clock_wall_ms()));
    add_backlogs(&w, status->needs.store);
    add_bitmaps(&w, bitmaps_figures(status->needs.bitmaps));
    json_end_object(&w);
    json_end_object(&w);
    return CRK_OK;
}

int status_handle_runtime_info(void *service, struct request *request, crk_error *err) {
    struct status *status = service;
    return readers_look_up_cold(status->needs.readers, request, look_up_runtime_info, status, err);
}
