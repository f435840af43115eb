/* completion.c: completion for bash. It asks no server, so that a tab never waits. */
#include "../table.h"
#include "help.h"

static void print_names(void) {
    const struct command *command;
    for (size_t i = 0; (command = table_command(i)) != NULL; i++) printf(" %s", command->name);
}

static bool is_any(const struct flag *flag) {
    (void)flag;
    return true;
}

static bool is_boolean(const struct flag *flag) {
    return flag->type == FLAG_BOOL;
}

static bool needs_value(const struct flag *flag) {
    return flag->type != FLAG_SWITCH && flag->type != FLAG_TOGGLE && !flag->optional_value;
}

static void print_flags(const struct command *command, const char *variable,
                        bool (*wanted)(const struct flag *flag)) {
    printf("        %s='", variable);
    for (size_t i = 0; i < command_flag_count(command); i++) {
        const struct flag *flag = command_flag(command, i);
        if (!wanted(flag)) continue;
        if (flag->letter != 0) printf(" -%c", flag->letter);
        if (strchr(flag->name, ' ') == NULL) printf(" --%s", flag->name); /* Apache has such. */
    }
    puts(" '");
}

static void print_case(const struct command *command) {
    printf("    %s)\n", command->name);
    print_flags(command, "flags", is_any);
    print_flags(command, "valued", needs_value);
    print_flags(command, "booleans", is_boolean);
    if (command->operand != NULL) puts("        [[ $word == -* ]] || flags=''");
    puts("        ;;");
}

void help_print_completion(void) {
    fputs("# shellcheck shell=bash\n"
          "# Completion for mqadmin, from \"mqadmin completion\".\n"
          "_mqadmin() {\n"
          "    local word=$2 previous=$3 flags='' valued='' booleans='' commands='",
          stdout);
    print_names();
    puts("'\n"
         "    COMPREPLY=()\n"
         "    case ${COMP_WORDS[1]} in\n"
         "    help) flags=\"$commands --man\" ;;");
    const struct command *command;
    for (size_t i = 0; (command = table_command(i)) != NULL; i++) print_case(command);
    puts("    esac\n"
         "    if ((COMP_CWORD == 1)); then\n"
         "        flags=\"$commands help completion --version\"\n"
         "    elif [[ $booleans == *\" $previous \"* ]]; then\n"
         "        flags='true false'\n"
         "    elif [[ $valued == *\" $previous \"* ]]; then\n"
         "        return 0 # Bash then offers files.\n"
         "    fi\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$flags\" -- \"$word\")\n"
         "}\n"
         "complete -o default -F _mqadmin mqadmin");
}
