/* commands.c: the commands about messages. */
#include "../table.h"

extern const struct command send_message_command, consume_message_command;
extern const struct command print_msg_command, print_msg_by_queue_command;
extern const struct command query_msg_by_id_command, query_msg_by_unique_key_command;
extern const struct command query_msg_by_offset_command, query_msg_by_key_command;
extern const struct command query_msg_trace_by_id_command, query_cq_command;
extern const struct command list_timers_command, list_transactions_command;
extern const struct command list_dlq_command, export_dlq_command;
extern const struct command replay_dlq_command, purge_dlq_command;
extern const struct command check_msg_send_rt_command, send_msg_status_command, cluster_rt_command;

const struct command_list messages_area[] = {
    COMMAND_LIST("Messages", &send_message_command, &consume_message_command, &print_msg_command,
                 &print_msg_by_queue_command, &query_msg_by_id_command, &query_msg_by_key_command,
                 &query_msg_by_unique_key_command, &query_msg_by_offset_command,
                 &query_msg_trace_by_id_command, &query_cq_command, &list_timers_command,
                 &list_transactions_command),
    COMMAND_LIST("Dead letters", &list_dlq_command, &export_dlq_command, &replay_dlq_command,
                 &purge_dlq_command),
    COMMAND_LIST("Timing sends", &check_msg_send_rt_command, &send_msg_status_command,
                 &cluster_rt_command),
    {0},
};
