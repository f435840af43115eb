/* command.h: a subcommand, its flags, and one run of it. Parsing, validation and help all come from
 * the command's description, so a new command is a function, a description and a row in main.c. */
#ifndef CROCKET_MQADMIN_COMMAND_H
#define CROCKET_MQADMIN_COMMAND_H

#include "client/remoting.h"

enum flag_type {
    FLAG_SWITCH, /* Takes no value. */
    FLAG_TEXT,   /* Trimmed, and not empty. */
    FLAG_EXACT,  /* Text as it was given. */
    FLAG_INT,
    FLAG_BOOL, /* true or false; as a number, 1 or 0. */
    FLAG_TIME, /* "now", milliseconds since 1970, or yyyy-MM-dd#HH:mm:ss:SSS in local time. */
};

struct flag {
    char letter;
    const char *name; /* Follows "--". */
    enum flag_type type;
    const char *help;
    const char *initial; /* The value when the flag is left out, or NULL. */
    const char *alias;   /* A further spelling, for Apache's flags of two letters. */
    bool required;
    char needs;       /* A flag that must come with this one. */
    char instead_of;  /* Exactly one of the two must be given. */
    int64_t min, max; /* Of a FLAG_INT. */
};

enum { COMMAND_FLAGS_MAX = 24 };

struct invocation;

struct command {
    const char *name, *summary;
    int (*run)(const struct invocation *in, crk_error *err);
    const struct flag *flags; /* Apart from those that every command has. */
    size_t flag_count;
    const char *operand; /* "DIR", for an offline command, which takes one word that is no flag. */
};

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
    struct flag_value values[COMMAND_FLAGS_MAX];
    size_t value_count;
};

/* Reads the words after the command's name. Release `in` whether or not that succeeds. */
int invocation_parse(struct invocation *in, const struct command *command, char **words,
                     crk_error *err);
void invocation_free(struct invocation *in);
void command_print_help(const struct command *command);

/* The letter must be one of the command's. Without a value they give NULL, SLICE_NONE and 0. */
bool flag_given(const struct invocation *in, char letter);
const char *flag_text(const struct invocation *in, char letter);
struct slice flag_slice(const struct invocation *in, char letter);
int64_t flag_number(const struct invocation *in, char letter);

extern const struct command check_store_command, repair_store_command;
extern const struct command cluster_list_command;
extern const struct command delete_filter_command, filter_list_command;
extern const struct command test_filter_command, update_filter_command;
extern const struct command elect_master_command, get_broker_epoch_command;
extern const struct command get_sync_state_set_command;
extern const struct command ha_status_command, reseed_slave_command;
extern const struct command add_write_perm_command, wipe_write_perm_command;
extern const struct command hand_back_store_command;
extern const struct command consume_message_command, send_message_command;
extern const struct command reset_offset_by_time_command;
extern const struct command set_consume_mode_command;
extern const struct command topic_list_command, update_topic_command;

#endif
