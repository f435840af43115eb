#include "oracle.h"

#include <stdarg.h>
#include <stdio.h>

void oracle_fail(struct oracle *o, const char *format, ...) {
    if (!oracle_content(o)) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(o->violation, sizeof o->violation, format, arguments);
    va_end(arguments);
}

void oracle_sees_read(struct oracle *o, int member, const struct disk *d, int index,
                      int64_t epoch) {
    uint16_t record = d->records[index] & (RECORD_DAMAGED - 1);
    if (index > o->end) {
        oracle_fail(o, "unsafe: n%d reads past a gap, at %jd", member, offset_of(index));
    } else if (index == o->end) {
        o->records[o->end] = record;
        o->confirmed_in[o->end++] = epoch;
    } else if (record != o->records[index]) {
        oracle_fail(o, "unsafe: n%d reads message %d at %jd, where %d was confirmed", member,
                    record, offset_of(index), o->records[index]);
    }
}

int oracle_first_missing(const struct oracle *o, const struct disk *d, int end) {
    int index = d->min;
    while (index < MIN(end, d->end) && d->records[index] == o->records[index]) index++;
    return MIN(index, end);
}

void oracle_sees_office(struct oracle *o, int member, const struct disk *d, int64_t epoch) {
    for (int i = 0; i < o->office_count; i++)
        if (o->offices[i] == epoch) oracle_fail(o, "unsafe: epoch %jd has a second master", epoch);
    if (o->office_count == OFFICES_MAX) {
        oracle_fail(o, "stuck: there is no end of new masters");
        return;
    }
    o->offices[o->office_count++] = epoch;

    /* A master that takes office late need not have what its successors have confirmed. */
    int owed = o->end;
    while (owed > 0 && o->confirmed_in[owed - 1] > epoch) owed--;
    int missing = oracle_first_missing(o, d, owed);
    if (missing < owed)
        oracle_fail(o, "unsafe: n%d leads epoch %jd without the message confirmed at %jd", member,
                    epoch, offset_of(missing));
}
