/* The disk model, for tests that are not written in C. */
#include <stdio.h>
#include <stdlib.h>

#include "disk.h"
#include "journal.h"

int main(int argc, char **argv) {
    int64_t seed = 0;
    if (argc == 3 && strcmp(argv[1], "reset") == 0) {
        journal_reset(argv[2]);
    } else if (argc == 4 && strcmp(argv[1], "cut") == 0 &&
               slice_to_i64(slice_text(argv[3]), &seed)) {
        disk_cut_power(argv[2], (uint64_t)seed);
    } else {
        fputs("Usage: disk_tool reset HOME     take the files in HOME/disk as durable\n"
              "       disk_tool cut HOME SEED  leave them as a power cut might\n",
              stderr);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
