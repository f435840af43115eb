#include "admin/versions.h"

#include <stdio.h>

#include "common/base/core.h"

/* From 3.0.1 on, each release takes two ordinals: its snapshot's, and then its own. */
static const struct era {
    int32_t first;
    int major, minor, patch; /* Of the first. */
    int patches;             /* For each minor version. */
} eras[] = {{16, 3, 0, 1, 15}, {46, 3, 1, 0, 10}, {86, 3, 3, 1, 9}, {212, 4, 0, 0, 10}};

enum { ORDINAL_HIGHER = 612, MINORS = 10 };

static struct version_name before_3_0_1(int32_t ordinal) {
    static const struct version_name names[] = {
        {"V3_0_0_SNAPSHOT"}, {"V3_0_0_ALPHA1"},         {"V3_0_0_BETA1"}, {"V3_0_0_BETA2"},
        {"V3_0_0_BETA3"},    {"V3_0_0_BETA4"},          {"V3_0_0_BETA5"}, {"V3_0_0_BETA6_SNAPSHOT"},
        {"V3_0_0_BETA6"},    {"V3_0_0_BETA7_SNAPSHOT"}, {"V3_0_0_BETA7"}, {"V3_0_0_BETA8_SNAPSHOT"},
        {"V3_0_0_BETA8"},    {"V3_0_0_BETA9_SNAPSHOT"}, {"V3_0_0_BETA9"}, {"V3_0_0_FINAL"}};
    return names[MAX(ordinal, 0)];
}

struct version_name version_name(int32_t ordinal) {
    if (ordinal >= ORDINAL_HIGHER) return (struct version_name){"HIGHER_VERSION"};
    if (ordinal < eras[0].first) return before_3_0_1(ordinal);
    const struct era *era = &eras[ARRAY_SIZE(eras) - 1];
    while (ordinal < era->first) era--;
    int release = (ordinal - era->first) / 2, minor = era->minor + release / era->patches;
    struct version_name name;
    snprintf(name.text, sizeof name.text, "V%d_%d_%d%s", era->major + minor / MINORS,
             minor % MINORS, era->patch + release % era->patches,
             ordinal % 2 == 0 ? "_SNAPSHOT" : "");
    return name;
}
