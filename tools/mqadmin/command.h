/* command.h: a subcommand, its flags, and one run of it. Parsing, validation, help, the manual
 * page and completion all come from the command's description, so a new command is a function, a
 * description and an entry in its area's commands.c. */
#ifndef CROCKET_MQADMIN_COMMAND_H
#define CROCKET_MQADMIN_COMMAND_H

#include "client/protection.h"
#include "client/remoting.h"

#define TIME_FORMAT "yyyy-MM-dd#HH:mm:ss:SSS"

enum flag_type {
    FLAG_SWITCH, /* Takes no value. */
    FLAG_TEXT,   /* Trimmed, and not empty. */
    FLAG_EXACT,  /* Text as it was given. */
    FLAG_INT,
    FLAG_BOOL,   /* true or false; as a number, 1 or 0. */
    FLAG_TOGGLE, /* As FLAG_BOOL, but alone it means true. */
    FLAG_TIME,   /* "now", milliseconds since 1970, or yyyy-MM-dd#HH:mm:ss:SSS in local time. */
};

struct flag {
    char letter;      /* 0 if it has only its name. */
    const char *name; /* Follows "--". */
    enum flag_type type;
    const char *help;
    const char *initial; /* The value when the flag is left out, or NULL. */
    const char *alias;   /* A further spelling, for Apache's flags of two letters. */
    bool required;
    bool optional_value; /* It may stand alone, and then has no text. */
    char needs;          /* A flag that must come with this one. */
    char instead_of;     /* Exactly one of the two must be given. */
    int64_t min, max;    /* Of a FLAG_INT. */
};

enum { COMMAND_FLAGS_MAX = 40 };

struct invocation;

struct command {
    const char *name, *summary;
    int (*run)(const struct invocation *in, crk_error *err);
    const struct flag *flags; /* Apart from those that every command has. */
    size_t flag_count;
    const char *operand; /* "DIR", for an offline command, which takes one word that is no flag. */
    const char
        *example; /* What follows the command's name, as typed in a shell; one on each line. */
    const char *details; /* A paragraph for the help, or NULL. */
    const char *alias;   /* An older name of Apache's, or NULL. */
};

/* The commands under one heading of the help. An area's array of them ends with a zeroed one. */
struct command_list {
    const char *title;
    const struct command *const *commands; /* Ends with NULL. */
};

#define COMMAND_LIST(title, ...)                                                                   \
    {                                                                                              \
        (title), (const struct command *const[]) {                                                 \
            __VA_ARGS__, NULL                                                                      \
        }                                                                                          \
    }

#define COMMAND_FLAGS(array) .flags = (array), .flag_count = ARRAY_SIZE(array)

struct flag_value {
    const struct flag *flag;
    bool given;
    char *text; /* NULL if there is no value. */
    int64_t number;
};

struct invocation {
    const struct command *command;
    const char *operand;
    struct remoting *remoting; /* NULL in an offline command. */
    struct protection protection;
    struct flag_value values[COMMAND_FLAGS_MAX];
    size_t value_count;
};

/* Reads the words after the command's name. Release `in` whether or not that succeeds. */
int invocation_parse(struct invocation *in, const struct command *command, char **words,
                     crk_error *err);
void invocation_free(struct invocation *in);

/* These take one of the command's flags by its letter, 't', or by its name, "dryRun". Without a
 * value they give NULL, SLICE_NONE and 0. */
#define flag_given(in, key) (FLAG_VALUE(in, key)->given)
#define flag_text(in, key) ((const char *)FLAG_VALUE(in, key)->text)
#define flag_slice(in, key) slice_text(flag_text(in, key))
#define flag_number(in, key) (FLAG_VALUE(in, key)->number)

#define FLAG_VALUE(in, key)                                                                        \
    _Generic((key), int : flag_by_letter, char : flag_by_letter, default : flag_by_name)(in, key)
const struct flag_value *flag_by_letter(const struct invocation *in, char letter);
const struct flag_value *flag_by_name(const struct invocation *in, const char *name);

/* A command's own flags, and then those that every command has. */
size_t command_flag_count(const struct command *command);
const struct flag *command_flag(const struct command *command, size_t index);

#endif
