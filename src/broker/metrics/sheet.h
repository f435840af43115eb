/* sheet.h: a metric's values by their labels. Whatever has the same labels shares a row, and so
 * does whatever comes after SERIES_LABELLED_MAX rows. Takes no lock. */
#ifndef CROCKET_BROKER_METRICS_SHEET_H
#define CROCKET_BROKER_METRICS_SHEET_H

#include "common/base/buf.h"
#include "common/base/table.h"

/* Set `row_size` and zero the rest. */
struct sheet {
    size_t row_size;
    struct table rows; /* By their labels. */
    struct buf labels; /* Of the next row. */
};

/* The row for `labels`, which it empties. A new row is zeroed. */
void *sheet_row(struct sheet *sheet);
void *sheet_overflow(struct sheet *sheet);
bool sheet_is_full(const struct sheet *sheet);
void sheet_free(struct sheet *sheet);

#endif
