/* bounds.c: the histograms' buckets. Those of Apache's metrics are Apache's. */
#include "broker/metrics/series.h"

#define MS UINT64_C(1000)
#define SECONDS UINT64_C(1000000)

static const struct bounds bounds[SERIES_KINDS] = {
    [SERIES_SENT] = {6, {1 << 10, 4 << 10, 512 << 10, 1 << 20, 2 << 20, 4 << 20}},
    [SERIES_VERDICTS] = {6, {5 * MS, 60 * MS, 600 * MS, 3600 * MS, 43200 * MS, 86400 * MS}},
    [SERIES_REQUESTS] = {9,
                         {MS, 3 * MS, 5 * MS, 7 * MS, 10 * MS, 100 * MS, SECONDS, 2 * SECONDS,
                          3 * SECONDS}},
    [SERIES_SYNCS] = {9, {250, MS, 2500, 5 * MS, 10 * MS, 50 * MS, 250 * MS, SECONDS, 5 * SECONDS}},
    [SERIES_SLAVE_WAITS] = {9,
                            {250, MS, 2500, 5 * MS, 10 * MS, 50 * MS, 250 * MS, SECONDS,
                             5 * SECONDS}},
};

const struct bounds *series_bounds(enum series_kind kind) {
    return &bounds[kind];
}

void amounts_note(struct amounts *amounts, enum series_kind kind, uint64_t value) {
    size_t bucket = 0;
    while (bucket < bounds[kind].count && value > bounds[kind].upper[bucket]) bucket++;
    amounts->buckets[bucket]++;
    amounts->volume.count++;
    amounts->volume.sum += value;
}
