#include "broker/metrics/sheet.h"

#include <stdlib.h>

#include "broker/metrics/series.h"

/* OpenTelemetry's mark for the same thing, and so Apache's. */
#define OVERFLOW_LABELS SLICE(",otel_metric_overflow=\"true\"")

static void *row_of(struct sheet *sheet, struct slice labels) {
    void *row = table_get(&sheet->rows, labels);
    if (row == NULL) table_put(&sheet->rows, labels, row = mem_alloc(sheet->row_size));
    return row;
}

bool sheet_is_full(const struct sheet *sheet) {
    return sheet->rows.count >= SERIES_LABELLED_MAX;
}

void *sheet_overflow(struct sheet *sheet) {
    return row_of(sheet, OVERFLOW_LABELS);
}

void *sheet_row(struct sheet *sheet) {
    buf_reserve(&sheet->labels, 1); /* So that no labels are still a key. */
    struct slice labels = buf_slice(&sheet->labels);
    sheet->labels.size = 0;
    bool fits = !sheet_is_full(sheet) || table_get(&sheet->rows, labels) != NULL;
    return fits ? row_of(sheet, labels) : sheet_overflow(sheet);
}

void sheet_free(struct sheet *sheet) {
    table_free(&sheet->rows, free);
    buf_free(&sheet->labels);
}
