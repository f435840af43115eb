#include "watch.h"

#include <stdio.h>
#include <unistd.h>

#include "output.h"

int watch(const struct invocation *in, int (*show)(const struct invocation *in, crk_error *err),
          crk_error *err) {
    if (!flag_given(in, 'i')) return show(in, err);
    for (;;) { /* Someone who is watching wants to see an outage end, too. */
        bool failed = show(in, err) != CRK_OK;
        if (failed) print_problem("%s", err->message);
        output_finish(failed ? err : NULL);
        if (fflush(stdout) != 0 || ferror(stdout)) return CRK_OK; /* main reports it. */
        sleep((unsigned)flag_number(in, 'i'));
    }
}
