#include "command.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "common/base/clock.h"
#include "common/base/nearest.h"

#define TIME_FORMAT "yyyy-MM-dd#HH:mm:ss:SSS"

enum { HELP_COLUMN = 32 };

static const struct flag common_flags[] = {
    {'n', "namesrvAddr", FLAG_TEXT,
     .help = "NameServers as host:port;host:port. Default: $NAMESRV_ADDR."},
    {'h', "help", FLAG_SWITCH, .help = "Prints this help."},
};

static size_t flag_count(const struct command *command) {
    return command->flag_count + ARRAY_SIZE(common_flags);
}

static const struct flag *flag_at(const struct command *command, size_t i) {
    return i < command->flag_count ? &command->flags[i] : &common_flags[i - command->flag_count];
}

static const struct flag_value *value_of(const struct invocation *in, char letter) {
    size_t i = 0;
    while (i < in->value_count && in->values[i].flag->letter != letter) i++;
    CRK_ASSERT(i < in->value_count);
    return &in->values[i];
}

bool flag_given(const struct invocation *in, char letter) {
    return value_of(in, letter)->given;
}

const char *flag_text(const struct invocation *in, char letter) {
    return value_of(in, letter)->text;
}

struct slice flag_slice(const struct invocation *in, char letter) {
    return slice_text(flag_text(in, letter));
}

int64_t flag_number(const struct invocation *in, char letter) {
    return value_of(in, letter)->number;
}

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
    if (flag->type == FLAG_BOOL) {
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
    if (v->given) return crk_fail(err, CRK_EINVAL, "-%c is given twice", v->flag->letter);
    v->given = true;
    if (v->flag->type == FLAG_SWITCH)
        return text == NULL ? CRK_OK
                            : crk_fail(err, CRK_EINVAL, "-%c takes no value", v->flag->letter);
    if (text == NULL && **words == NULL) return crk_fail(err, CRK_EINVAL, "%s needs a value", word);
    if (text == NULL) text = *(*words)++;
    return set_value(v, text, err) == CRK_OK ? CRK_OK : error_wrap(err, "-%c", v->flag->letter);
}

static int complete_value(const struct invocation *in, struct flag_value *v, crk_error *err) {
    const struct flag *f = v->flag;
    if (f->required && !v->given)
        return crk_fail(err, CRK_EINVAL, "-%c (--%s) is required", f->letter, f->name);
    if (f->needs != 0 && v->given && !flag_given(in, f->needs))
        return crk_fail(err, CRK_EINVAL, "-%c needs -%c", f->letter, f->needs);
    if (f->instead_of != 0 && v->given == flag_given(in, f->instead_of))
        return crk_fail(err, CRK_EINVAL, "give either -%c or -%c", f->letter, f->instead_of);
    return !v->given && f->initial != NULL ? set_value(v, f->initial, err) : CRK_OK;
}

int invocation_parse(struct invocation *in, const struct command *command, char **words,
                     crk_error *err) {
    *in = (struct invocation){.command = command, .value_count = flag_count(command)};
    CRK_ASSERT(in->value_count <= COMMAND_FLAGS_MAX);
    for (size_t i = 0; i < in->value_count; i++) in->values[i].flag = flag_at(command, i);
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
    for (size_t i = 0; i < in->value_count; i++) free(in->values[i].text);
}

static void print_flag_help(const struct flag *f) {
    static const char *const placeholders[] = {
        [FLAG_SWITCH] = "", [FLAG_TEXT] = "TEXT",       [FLAG_EXACT] = "TEXT",
        [FLAG_INT] = "N",   [FLAG_BOOL] = "true|false", [FLAG_TIME] = "TIME"};
    int width = printf("  -%c, --%s %s", f->letter, f->name, placeholders[f->type]);
    printf("%*s%s", MAX(HELP_COLUMN - width, 1), "", f->help);
    if (f->alias != NULL) printf(" Also -%s.", f->alias);
    if (f->required) printf(" Required.");
    if (f->needs != 0) printf(" Needs -%c.", f->needs);
    if (f->instead_of != 0) printf(" Give this or -%c.", f->instead_of);
    if (f->initial != NULL) printf(" Default: %s.", f->initial);
    putchar('\n');
}

void command_print_help(const struct command *command) {
    printf("Usage: mqadmin %s", command->name);
    if (command->operand != NULL) printf(" %s", command->operand);
    printf(" [flags]\n%s\n\n", command->summary);
    bool takes_time = false;
    for (size_t i = 0; i < flag_count(command); i++) {
        print_flag_help(flag_at(command, i));
        takes_time |= flag_at(command, i)->type == FLAG_TIME;
    }
    if (takes_time) puts("\nA TIME is milliseconds since 1970, or " TIME_FORMAT " in local time.");
}
