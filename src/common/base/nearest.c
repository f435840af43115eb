#include "common/base/nearest.h"

#include <ctype.h>

/* A suggestion differs in at most one letter out of so many, or in one letter. */
enum { LETTERS_PER_EDIT = 3 };

static bool same_letter(uint8_t a, uint8_t b) {
    return tolower(a) == tolower(b);
}

/* Insertions, deletions, replacements and swaps of neighbours each count as one edit. */
static size_t edit_distance(struct slice a, struct slice b) {
    size_t rows[3][NEAREST_NAME_MAX + 1] = {0};
    for (size_t j = 0; j <= b.size; j++) rows[0][j] = j;
    for (size_t i = 1; i <= a.size; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b.size; j++) {
            size_t replaced = above[j - 1] + (same_letter(a.data[i - 1], b.data[j - 1]) ? 0 : 1);
            size_t shifted = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(replaced, shifted);
            if (i > 1 && j > 1 && same_letter(a.data[i - 1], b.data[j - 2]) &&
                same_letter(a.data[i - 2], b.data[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a.size % 3][b.size];
}

void nearest_offer(struct nearest *n, struct slice name) {
    if (n->typed.size > NEAREST_NAME_MAX || name.size > NEAREST_NAME_MAX) return;
    size_t distance = edit_distance(n->typed, name);
    if (distance > MAX(name.size / LETTERS_PER_EDIT, 1)) return;
    if (n->best.data != NULL && distance >= n->distance) return;
    n->best = name;
    n->distance = distance;
}
