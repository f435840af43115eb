/* Walks the tree for one record. Operands go from left to right, and an error ends the walk. */
#include <stdlib.h>

#include "broker/filter/sql/tree.h"
#include "common/protocol/properties.h"

enum { VERDICT_SETS_MAX = 1 << SQL_SCRIPTS_MAX };

struct walk {
    const struct sql *sql;
    struct slice unread;  /* The front of the properties. */
    struct slice *values; /* Of the expression's properties, as far as they have been found. */
    unsigned verdicts;    /* Supposed of the scripts, a bit each. */
    bool met_script;
};

static enum sql_result test(struct walk *w, const struct sql_node *node);

static void note_property(struct walk *w, struct slice piece) {
    const struct sql *sql = w->sql;
    if (piece.size == 0 || piece.data[0] >= ARRAY_SIZE(sql->by_initial)) return;
    for (size_t link = sql->by_initial[piece.data[0]]; link != 0;) {
        const struct sql_property *wanted = &sql->properties[link - 1];
        size_t size = wanted->name.size;
        if (piece.size > size + 1 && piece.data[size] == PROPERTY_KEY_END &&
            slice_starts_with(piece, wanted->name)) {
            if (w->values[link - 1].data == NULL) w->values[link - 1] = slice_skip(piece, size + 1);
            return;
        }
        link = wanted->next;
    }
}

/* All lookups share one pass over the properties, which goes no further than they need. It runs
 * backwards, because of two with one name the last counts. */
static struct slice property(struct walk *w, size_t index) {
    while (w->values[index].data == NULL && w->unread.size > 0) {
        const uint8_t *separator = memrchr(w->unread.data, PROPERTY_END, w->unread.size);
        size_t before = separator != NULL ? (size_t)(separator - w->unread.data) : 0;
        note_property(w, slice_skip(w->unread, separator != NULL ? before + 1 : 0));
        w->unread.size = before;
    }
    return w->values[index];
}

static enum sql_result result_of(struct sql_value v) {
    if (v.type == TYPE_BOOLEAN) return v.boolean ? SQL_TRUE : SQL_FALSE;
    return v.type == TYPE_ERROR ? SQL_ERROR : SQL_UNKNOWN;
}

static enum sql_result truth(bool holds) {
    return holds ? SQL_TRUE : SQL_FALSE;
}

static enum sql_result invert_if(bool inverted, enum sql_result result) {
    return inverted && result <= SQL_TRUE ? truth(result == SQL_FALSE) : result;
}

static struct sql_value value_of(struct walk *w, sql_node_id id) {
    const struct sql_node *node = &w->sql->nodes[id];
    if (node->kind <= NODE_NEGATED_LITERAL) return node->value;
    if (node->kind == NODE_PROPERTY) {
        struct slice text = property(w, node->index);
        return (struct sql_value){text.data != NULL ? TYPE_TEXT : TYPE_NULL, .text = text};
    }
    if (node->kind == NODE_NEGATE) return sql_negate(value_of(w, node->operand));
    enum sql_result result = test(w, node);
    if (result <= SQL_TRUE) return (struct sql_value){TYPE_BOOLEAN, .boolean = result == SQL_TRUE};
    return (struct sql_value){.type = result == SQL_ERROR ? TYPE_ERROR : TYPE_NULL};
}

static sql_node_id after(const struct walk *w, sql_node_id id) {
    return w->sql->nodes[id].next;
}

/* AND is decided by the first false operand, and OR by the first true one. */
static enum sql_result test_run(struct walk *w, const struct sql_node *node,
                                enum sql_result deciding) {
    enum sql_result otherwise = invert_if(true, deciding);
    for (sql_node_id id = node->operand; id != 0; id = after(w, id)) {
        enum sql_result result = test(w, &w->sql->nodes[id]);
        if (result == deciding || result == SQL_ERROR) return result;
        if (result == SQL_UNKNOWN) otherwise = SQL_UNKNOWN;
    }
    return otherwise;
}

static enum sql_result test_equal(struct walk *w, const struct sql_node *node) {
    struct sql_value left = value_of(w, node->operand);
    struct sql_value right = value_of(w, after(w, node->operand));
    if (left.type == TYPE_ERROR || right.type == TYPE_ERROR) return SQL_ERROR;
    /* Unlike in standard SQL, only a NULL on the left alone is unknown. */
    if (right.type == TYPE_NULL) return truth(left.type == TYPE_NULL);
    return left.type == TYPE_NULL ? SQL_UNKNOWN : result_of(sql_equal(left, right));
}

static enum sql_result test_is_null(struct walk *w, const struct sql_node *node) {
    enum sql_type type = value_of(w, node->operand).type;
    return type == TYPE_ERROR ? SQL_ERROR : truth(type == TYPE_NULL);
}

static enum sql_result test_order(struct walk *w, struct sql_value left, sql_node_id other,
                                  unsigned orders) {
    if (left.type <= TYPE_ERROR) return result_of(left);
    struct sql_value right = value_of(w, other);
    if (right.type <= TYPE_ERROR) return result_of(right);
    enum sql_order order = sql_order_of(left, right);
    return order == ORDER_NONE ? SQL_ERROR : truth((order & orders) != 0);
}

static enum sql_result test_between(struct walk *w, const struct sql_node *node) {
    struct sql_value value = value_of(w, node->operand);
    sql_node_id low = after(w, node->operand);
    enum sql_result above = test_order(w, value, low, ORDER_GREATER | ORDER_EQUAL);
    if (above == SQL_FALSE || above == SQL_ERROR) return above;
    enum sql_result below = test_order(w, value, after(w, low), ORDER_LESS | ORDER_EQUAL);
    return below == SQL_TRUE ? above : below;
}

static enum sql_result test_in(struct walk *w, const struct sql_node *node) {
    struct slice text = property(w, w->sql->nodes[node->operand].index);
    if (text.data == NULL) return SQL_UNKNOWN;
    return truth(bsearch(&text, w->sql->members + node->list.first, node->list.count, sizeof text,
                         sql_member_compare) != NULL);
}

static bool holds_text(enum sql_node_kind kind, struct slice text, struct slice search) {
    if (text.size < search.size) return false;
    if (kind == NODE_CONTAINS)
        return memmem(text.data, text.size, search.data, search.size) != NULL;
    if (kind == NODE_ENDSWITH) text = slice_skip(text, text.size - search.size);
    return slice_starts_with(text, search);
}

/* With nothing to search for or in, it is false with NOT as well as without. */
static enum sql_result test_search(struct walk *w, const struct sql_node *node) {
    if (node->search.size == 0) return SQL_FALSE;
    struct sql_value v = value_of(w, node->operand);
    if (v.type != TYPE_TEXT) return v.type == TYPE_ERROR ? SQL_ERROR : SQL_FALSE;
    return truth(holds_text(node->kind, v.text, node->search) != node->inverted);
}

static enum sql_result test(struct walk *w, const struct sql_node *node) {
    switch (node->kind) {
    case NODE_LITERAL: return result_of(node->value);
    case NODE_SCRIPT: w->met_script = true; return truth((w->verdicts >> node->index & 1) != 0);
    case NODE_BARE_PROPERTY: return property(w, node->index).data != NULL ? SQL_FALSE : SQL_UNKNOWN;
    case NODE_NOT: return invert_if(true, test(w, &w->sql->nodes[node->operand]));
    case NODE_AND: return test_run(w, node, SQL_FALSE);
    case NODE_OR: return test_run(w, node, SQL_TRUE);
    case NODE_EQUAL: return invert_if(node->inverted, test_equal(w, node));
    case NODE_IS_NULL: return invert_if(node->inverted, test_is_null(w, node));
    case NODE_ORDER:
        return test_order(w, value_of(w, node->operand), after(w, node->operand), node->orders);
    case NODE_BETWEEN: return invert_if(node->inverted, test_between(w, node));
    case NODE_IN: return invert_if(node->inverted, test_in(w, node));
    default: CRK_ASSERT(node->kind >= NODE_CONTAINS); return test_search(w, node);
    }
}

/* Whether script `index` could change the match, given `known`, the verdicts of those before it. */
static bool matters(const enum sql_result *results, size_t count, unsigned known, size_t index) {
    unsigned bit = 1U << index;
    for (unsigned verdicts = known; verdicts < 1U << count; verdicts += 2 * bit)
        if ((results[verdicts] == SQL_TRUE) != (results[verdicts | bit] == SQL_TRUE)) return true;
    return false;
}

/* A script costs far more than a walk, and may be out of order. So this first finds the result for
 * every set of verdicts, and then asks only the scripts that matter, wherever they stand. */
static enum sql_result consult(struct walk *w, enum sql_result if_all_false, const struct record *r,
                               const struct sql_scripts *scripts) {
    size_t count = w->sql->script_count;
    enum sql_result results[VERDICT_SETS_MAX] = {if_all_false};
    for (w->verdicts = 1; w->verdicts < 1U << count; w->verdicts++)
        results[w->verdicts] = test(w, &w->sql->nodes[w->sql->root]);
    unsigned known = 0;
    for (size_t i = 0; i < count; i++) {
        if (!matters(results, count, known, i)) continue;
        enum sql_result verdict =
            scripts != NULL ? scripts->ask(scripts->context, i, r) : SQL_PENDING;
        if (verdict == SQL_PENDING) return SQL_PENDING;
        if (verdict == SQL_TRUE) known |= 1U << i;
    }
    return results[known];
}

enum sql_result sql_evaluate(const struct sql *sql, const struct record *r,
                             const struct sql_scripts *scripts) {
    struct slice values[SQL_PROPERTIES_MAX];
    memset(values, 0, sql->property_count * sizeof *values);
    struct walk w = {.sql = sql, .unread = r->properties, .values = values};
    enum sql_result result = test(&w, &sql->nodes[sql->root]);
    return w.met_script ? consult(&w, result, r, scripts) : result;
}
