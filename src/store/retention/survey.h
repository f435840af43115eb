/* survey.h: gathers the figures that the policy decides on. Thread: one at a time. */
#ifndef CROCKET_STORE_RETENTION_SURVEY_H
#define CROCKET_STORE_RETENTION_SURVEY_H

#include "store/internal.h"
#include "store/retention/policy.h"

/* Zeroed is empty. */
struct survey {
    struct retention_figures figures;
    struct old_segment *old;
    size_t capacity;
};

/* Fills in all but `requested` and `held_from`, and tells the log which directories are full. */
void survey_take(struct survey *survey, struct store *store, const struct retention_rules *rules);
void survey_free(struct survey *survey);

#endif
