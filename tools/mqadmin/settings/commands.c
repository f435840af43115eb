/* commands.c: the commands about settings and diagnosis. */
#include "../table.h"

extern const struct command doctor_command, get_broker_config_command, update_broker_config_command,
    get_namesrv_config_command, update_namesrv_config_command, export_configs_command;

const struct command_list settings_area[] = {
    COMMAND_LIST("Diagnosis", &doctor_command),
    COMMAND_LIST("Settings", &get_broker_config_command, &update_broker_config_command,
                 &get_namesrv_config_command, &update_namesrv_config_command,
                 &export_configs_command),
    {0},
};
