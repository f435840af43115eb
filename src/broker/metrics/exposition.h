/* exposition.h: Prometheus's text format. Does no I/O and takes no lock. */
#ifndef CROCKET_BROKER_METRICS_EXPOSITION_H
#define CROCKET_BROKER_METRICS_EXPOSITION_H

#include "broker/metrics/series.h"
#include "common/base/buf.h"
#include "common/base/error.h"

enum { EXTRA_LABELS_MAX = 16 };

struct exposition {
    struct buf *out;
    struct buf common; /* The labels of every sample; there is at least one. */
    const char *name;  /* Of the metric being written. */
};

/* A set of labels is the text that these append to. Any bytes may be a value. */
void label_add(struct buf *labels, const char *name, struct slice value);
void label_add_flag(struct buf *labels, const char *name, bool value);
void label_add_lowered(struct buf *labels, const char *name, const char *value);
/* Adds those of metricsLabel, as far as they are valid. */
int label_add_extra(struct buf *labels, struct slice text, crk_error *err);
int exposition_check_labels(struct slice text, crk_error *err); /* For that setting. */

void exposition_begin(struct exposition *e, const char *name, const char *type, const char *help);
void exposition_sample(struct exposition *e, struct slice labels, int64_t value);
/* The bounds and the sum are divided by `unit`. */
void exposition_histogram(struct exposition *e, struct slice labels, const struct bounds *bounds,
                          const struct amounts *amounts, double unit);
/* A whole metric that has one sample. */
void exposition_gauge(struct exposition *e, const char *name, struct slice labels, int64_t value,
                      const char *help);

#endif
