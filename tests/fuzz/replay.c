/* A target's main without libFuzzer: runs its seeds, and then each file that is named. */
#include <stdio.h>

#include "fuzz.h"

int main(int argc, char **argv) {
    LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 1; i < argc; i++) {
        struct buf input = {0};
        fprintf(stderr, "%s\n", argv[i]);
        FILE *file = fopen(argv[i], "rbe");
        CRK_ASSERT(file != NULL);
        for (int c; (c = getc(file)) != EOF;) buf_add_u8(&input, (uint8_t)c);
        fclose(file);
        uint8_t *copy = fuzz_copy(buf_slice(&input));
        LLVMFuzzerTestOneInput(copy, input.size);
        free(copy);
        buf_free(&input);
    }
    return 0;
}
