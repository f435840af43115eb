#include "command.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "admin/login.h"
#include "common/base/clock.h"
#include "common/base/nearest.h"

#define LOGIN_ROW(field, flag, valued, variable, text)                                             \
    {0, flag, (valued) ? FLAG_TEXT : FLAG_SWITCH, .help = text " Default: $" variable "."},

static const struct flag common_flags[] = {
    {'n', "namesrvAddr", FLAG_TEXT,
     .help = "NameServers as host:port;host:port. Default: $NAMESRV_ADDR."},
    LOGIN_FLAGS(LOGIN_ROW){0, "json", FLAG_SWITCH, .help = "Prints the result as one JSON object."},
    {'h', "help", FLAG_SWITCH, .help = "Prints this help."},
};

size_t command_flag_count(const struct command *command) {
    return command->flag_count + ARRAY_SIZE(common_flags);
}

const struct flag *command_flag(const struct command *command, size_t index) {
    size_t own = command->flag_count;
    return index < own ? &command->flags[index] : &common_flags[index - own];
}

const struct flag_value *flag_by_letter(const struct invocation *in, char letter) {
    size_t i = 0;
    while (i < in->value_count && in->values[i].flag->letter != letter) i++;
    CRK_ASSERT(letter != 0 && i < in->value_count);
    return &in->values[i];
}

const struct flag_value *flag_by_name(const struct invocation *in, const char *name) {
    size_t i = 0;
    while (i < in->value_count && strcmp(in->values[i].flag->name, name) != 0) i++;
    CRK_ASSERT(i < in->value_count);
    return &in->values[i];
}

/* The shortest spelling of a flag, for errors. */
struct label {
    char text[64];
};

static struct label label_of(const struct flag *flag) {
    struct label label;
    if (flag->letter != 0)
        snprintf(label.text, sizeof label.text, "-%c", flag->letter);
    else
        snprintf(label.text, sizeof label.text, "--%s", flag->name);
    return label;
}

enum { TEN_DIGITS = 1000000000 };

static bool parse_time(const char *text, int64_t *time_ms) {
    if (slice_to_i64(slice_text(text), time_ms)) return *time_ms >= 0;
    *time_ms = clock_wall_ms();
    if (strcmp(text, "now") == 0) return true;
    struct tm parts = {.tm_isdst = -1};
    const char *rest = strptime(text, "%Y-%m-%d#%H:%M:%S", &parts);
    if (rest == NULL) return false;
    int64_t millis = 0;
    if (*rest != '\0' && (*rest != ':' || !slice_to_i64(slice_text(rest + 1), &millis)))
        return false;
    if (millis < 0 || millis > 999) return false;
    int day = parts.tm_mday;
    *time_ms = (int64_t)mktime(&parts) * 1000 + millis;
    return *time_ms >= 0 && parts.tm_mday == day; /* mktime turns 30 February into March. */
}

static int set_value(struct flag_value *v, const char *given, crk_error *err) {
    const struct flag *flag = v->flag;
    struct slice text =
        flag->type == FLAG_EXACT ? slice_text(given) : slice_trim(slice_text(given));
    v->text = slice_dup(text);
    if (text.size == 0) return crk_fail(err, CRK_EINVAL, "the value is empty");
    if (flag->type == FLAG_INT &&
        (!slice_to_i64(text, &v->number) || v->number < flag->min || v->number > flag->max))
        return crk_fail(err, CRK_EINVAL, "\"%s\" is not an integer in %jd..%jd", given,
                        (intmax_t)flag->min, (intmax_t)flag->max);
    if (flag->type == FLAG_TIME && !parse_time(v->text, &v->number))
        return crk_fail(err, CRK_EINVAL, "\"%s\" is neither milliseconds nor " TIME_FORMAT, given);
    /* As milliseconds it is in 1970, so a reset would go back to the oldest message. */
    if (flag->type == FLAG_TIME && v->number >= TEN_DIGITS && v->number / 10 < TEN_DIGITS)
        return crk_fail(err, CRK_EINVAL, "%s looks like seconds; give milliseconds", v->text);
    if (flag->type == FLAG_BOOL || flag->type == FLAG_TOGGLE) {
        v->number = slice_is_nocase(text, "true");
        if (!v->number && !slice_is_nocase(text, "false"))
            return crk_fail(err, CRK_EINVAL, "\"%s\" is neither true nor false", given);
    }
    return CRK_OK;
}

static int fail_unknown_flag(const struct invocation *in, const char *word, struct slice name,
                             crk_error *err) {
    struct nearest nearest = {.typed = name};
    for (size_t i = 0; i < in->value_count; i++)
        nearest_offer(&nearest, slice_text(in->values[i].flag->name));
    if (nearest.best.data == NULL) return crk_fail(err, CRK_EINVAL, "unknown flag %s", word);
    return crk_fail(err, CRK_EINVAL, "unknown flag %s; did you mean --%.*s?", word,
                    SLICE_ARG(nearest.best));
}

/* Takes "-t", "--topic" or, as Apache's parser does, "-topic"; each maybe with "=value". */
static int find_flag(struct invocation *in, const char *word, struct flag_value **found,
                     const char **attached, crk_error *err) {
    if (word[0] != '-')
        return crk_fail(err, CRK_EINVAL, "\"%s\" is not a flag; quote a value with spaces", word);
    const char *start = word + (word[1] == '-' ? 2 : 1);
    struct slice name = slice_of(start, strcspn(start, "="));
    *attached = start[name.size] == '=' ? start + name.size + 1 : NULL;
    for (size_t i = 0; i < in->value_count; i++) {
        const struct flag *flag = in->values[i].flag;
        bool is_alias = flag->alias != NULL && slice_is(name, flag->alias);
        if (is_alias || slice_is(name, flag->name) ||
            (name.size == 1 && start[0] == flag->letter)) {
            *found = &in->values[i];
            return CRK_OK;
        }
    }
    return fail_unknown_flag(in, word, name, err);
}

/* Takes one flag, and its value, from `*words`. */
static int take_flag(struct invocation *in, char ***words, crk_error *err) {
    const char *word = *(*words)++, *text = NULL;
    struct flag_value *v = NULL;
    int status = find_flag(in, word, &v, &text, err);
    if (v == NULL) return status;
    struct label label = label_of(v->flag);
    if (v->given) return crk_fail(err, CRK_EINVAL, "%s is given twice", label.text);
    v->given = true;
    if (v->flag->type == FLAG_SWITCH)
        return text == NULL ? CRK_OK : crk_fail(err, CRK_EINVAL, "%s takes no value", label.text);
    bool alone = text == NULL && (**words == NULL || ***words == '-');
    if (alone && v->flag->optional_value) return CRK_OK;
    if (alone && v->flag->type == FLAG_TOGGLE) text = "true";
    if (text == NULL && **words == NULL) return crk_fail(err, CRK_EINVAL, "%s needs a value", word);
    if (text == NULL) text = *(*words)++;
    return set_value(v, text, err) == CRK_OK ? CRK_OK : error_wrap(err, "%s", label.text);
}

static int complete_value(const struct invocation *in, struct flag_value *v, crk_error *err) {
    const struct flag *f = v->flag;
    struct label label = label_of(f);
    if (f->required && !v->given && f->letter == 0)
        return crk_fail(err, CRK_EINVAL, "%s is required", label.text);
    if (f->required && !v->given)
        return crk_fail(err, CRK_EINVAL, "%s (--%s) is required", label.text, f->name);
    if (f->needs != 0 && v->given && !flag_given(in, f->needs))
        return crk_fail(err, CRK_EINVAL, "%s needs -%c", label.text, f->needs);
    if (f->instead_of != 0 && v->given == flag_given(in, f->instead_of))
        return crk_fail(err, CRK_EINVAL, "give either %s or -%c", label.text, f->instead_of);
    return !v->given && f->initial != NULL ? set_value(v, f->initial, err) : CRK_OK;
}

int invocation_parse(struct invocation *in, const struct command *command, char **words,
                     crk_error *err) {
    *in = (struct invocation){.command = command, .value_count = command_flag_count(command)};
    CRK_ASSERT(in->value_count <= COMMAND_FLAGS_MAX);
    for (size_t i = 0; i < in->value_count; i++) in->values[i].flag = command_flag(command, i);
    int status = CRK_OK;
    while (status == CRK_OK && *words != NULL) {
        if (command->operand != NULL && in->operand == NULL && **words != '-')
            in->operand = *words++;
        else
            status = take_flag(in, &words, err);
    }
    if (flag_given(in, 'h')) return CRK_OK;
    if (status == CRK_OK && command->operand != NULL && slice_text(in->operand).size == 0)
        return crk_fail(err, CRK_EINVAL, "%s is required", command->operand);
    for (size_t i = 0; status == CRK_OK && i < in->value_count; i++)
        status = complete_value(in, &in->values[i], err);
    return status;
}

void invocation_free(struct invocation *in) {
    remoting_free(in->remoting);
    protection_close(&in->protection);
    for (size_t i = 0; i < in->value_count; i++) free(in->values[i].text);
}
