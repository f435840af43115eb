/* findings.c: the list that an examination fills. */
#include <stdlib.h>

#include "admin/doctor/exam.h"

static void finding_free(struct finding *finding) {
    free(finding->subject);
    free(finding->explanation);
    free(finding->advice);
}

static bool is_listed(const struct diagnosis *d, const struct finding *finding) {
    for (size_t i = 0; i < d->count; i++)
        if (strcmp(d->findings[i].kind, finding->kind) == 0 &&
            strcmp(d->findings[i].subject, finding->subject) == 0)
            return true;
    return false;
}

static void add(struct diagnosis *d, struct finding finding) {
    bool repeat = is_listed(d, &finding), full = d->count == DOCTOR_FINDINGS_MAX;
    d->problems += !repeat && finding.is_problem;
    d->omitted += !repeat && full;
    if (repeat || full) {
        finding_free(&finding);
        return;
    }
    ARRAY_RESERVE(d->findings, d->capacity, d->count + 1);
    d->findings[d->count++] = finding;
}

void exam_problem(struct exam *e, const char *kind, char *subject, char *explanation,
                  char *advice) {
    add(e->diagnosis, (struct finding){kind, true, subject, explanation, advice});
}

void exam_note(struct exam *e, const char *kind, char *subject, char *explanation, char *advice) {
    add(e->diagnosis, (struct finding){kind, false, subject, explanation, advice});
}

void exam_unchecked(struct exam *e, char *subject, const char *what, const crk_error *cause) {
    exam_note(e, "unchecked", subject, mem_printf("Could not check %s: %s.", what, cause->message),
              mem_strdup("Deal with any other finding, and run doctor again."));
}

void diagnosis_free(struct diagnosis *diagnosis) {
    for (size_t i = 0; i < diagnosis->count; i++) finding_free(&diagnosis->findings[i]);
    free(diagnosis->findings);
    *diagnosis = (struct diagnosis){0};
}

void diagnosis_write_json(const struct diagnosis *diagnosis, struct json_writer *w) {
    json_add_int(w, "problems", (int64_t)diagnosis->problems);
    json_add_int(w, "omitted", (int64_t)diagnosis->omitted);
    json_begin_object(w, "examined");
    json_add_int(w, "brokers", (int64_t)diagnosis->brokers);
    json_add_int(w, "topics", (int64_t)diagnosis->topics);
    json_add_int(w, "groups", (int64_t)diagnosis->groups);
    json_end_object(w);
    json_begin_array(w, "findings");
    for (size_t i = 0; i < diagnosis->count; i++) {
        const struct finding *finding = &diagnosis->findings[i];
        json_begin_object(w, NULL);
        json_add_text(w, "kind", finding->kind);
        json_add_text(w, "severity", finding->is_problem ? "problem" : "note");
        json_add_text(w, "subject", finding->subject);
        json_add_text(w, "explanation", finding->explanation);
        json_add_text(w, "advice", finding->advice);
        json_end_object(w);
    }
    json_end_array(w);
}
