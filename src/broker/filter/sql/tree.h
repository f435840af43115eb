/* tree.h: the compiled form of an expression, which the parser builds and the evaluator walks. */
#ifndef CROCKET_BROKER_FILTER_SQL_TREE_H
#define CROCKET_BROKER_FILTER_SQL_TREE_H

#include "broker/filter/sql/sql.h"
#include "broker/filter/sql/value.h"

enum sql_node_kind {
    NODE_LITERAL,
    NODE_NEGATED_LITERAL, /* Apache checks a literal's use, but not that of its negation. */
    NODE_PROPERTY,
    NODE_NEGATE,
    NODE_SCRIPT, /* This and all that follow are conditions. */
    NODE_BARE_PROPERTY,
    NODE_NOT,
    NODE_AND,
    NODE_OR,
    NODE_EQUAL,
    NODE_IS_NULL,
    NODE_ORDER,
    NODE_BETWEEN,
    NODE_IN,
    NODE_CONTAINS,
    NODE_STARTSWITH,
    NODE_ENDSWITH,
};

/* An index into `nodes`. The first node is a spare, so that 0 can mean none. */
typedef uint32_t sql_node_id;

struct sql_node {
    enum sql_node_kind kind;
    bool inverted;             /* By <>, IS NOT NULL, NOT IN and their like. */
    uint16_t height;           /* Bounds the evaluator's recursion. */
    uint32_t at;               /* Where it begins in the text, for errors. */
    sql_node_id operand, next; /* Its first operand, and the next one of its parent. */
    union {
        struct sql_value value; /* Of a literal. */
        struct slice search;    /* Of CONTAINS, STARTSWITH and ENDSWITH. */
        size_t index;           /* Into `properties` or `scripts`. */
        unsigned orders;        /* Those that satisfy NODE_ORDER. */
        struct {
            size_t first, count; /* Of `members`. */
        } list;
    };
};

struct sql_property {
    struct slice name;
    uint16_t next; /* One more than the index of another with this initial, or 0. */
};

struct sql {
    struct sql_node *nodes;
    size_t node_count, node_capacity;
    sql_node_id root;
    struct slice *members; /* The IN lists, each sorted by sql_member_compare. */
    size_t member_count, member_capacity;
    struct sql_property *properties;
    size_t property_count, property_capacity;
    uint16_t by_initial[128]; /* Begins each chain of `next`. Names are ASCII. */
    struct slice scripts[SQL_SCRIPTS_MAX];
    size_t script_count;
    uint8_t text[]; /* A copy of the source, which all slices point into. */
};

/* For two `struct slice`. Most pairs differ in size, which is the cheapest to tell. */
static inline int sql_member_compare(const void *left, const void *right) {
    const struct slice *a = left, *b = right;
    if (a->size != b->size) return a->size < b->size ? -1 : 1;
    return memcmp(a->data, b->data, a->size);
}

#endif
