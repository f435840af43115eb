#include "options.h"

#include <getopt.h>
#include <stdlib.h>

#include "common/net/conn.h"
#include "common/protocol/names.h"

enum {
    CONNECTIONS_MAX = 10000,
    RATE_MAX = 100 * 1000 * 1000,
    SECONDS_MAX = 30 * 24 * 3600,
    DURATION_DEFAULT_MS = 10000,
    SEND_OVERHEAD = 512, /* Roughly, the header of a send. */
    IN_FLIGHT_BYTES_MAX = GIB,
};

#define LOGIN_HELP(field, flag, valued, variable, help)                                            \
    "  --" flag ", $" variable "\n      " help "\n"
#define LOGIN_ID(field, ...) FLAG_LOGIN_##field,
#define LOGIN_OPTION(field, flag, valued, ...)                                                     \
    {flag, (valued) ? required_argument : no_argument, NULL, FLAG_LOGIN_##field},
#define LOGIN_CASE(field, flag, valued, ...)                                                       \
    case FLAG_LOGIN_##field: o->login.field = (valued) ? optarg : "true"; break;

const char options_help[] =
    "Usage: mqbench produce|consume -n ADDRS -t TOPIC [options]\n"
    "\n"
    "produce sends messages as Apache's Java client does. consume reads all that a topic holds\n"
    "from its oldest message on, and verifies it.\n"
    "\n"
    "  -n, --namesrv ADDRS  NameServers as host:port;host:port (default: $NAMESRV_ADDR)\n"
    "  -t, --topic TOPIC\n"
    "  -g, --group GROUP    producer or consumer group (default: mqbench)\n"
    "  --connections N      clients, each with a connection to every broker (default: 4)\n"
    "  --count N            stop after N messages\n"
    "  --seconds S          stop after S seconds (default for produce without --count: 10)\n"
    "  --timeout S          count a request as failed after S seconds (default: 10)\n"
    "  --json               print the result as one JSON object\n"
    "  --help, --version\n"
    "\n"
    "For produce only:\n"
    "  --size BYTES         of each body (default: 1024)\n"
    "  --in-flight N        unanswered sends that each client may have (default: 64)\n"
    "  --rate N             send N a second in all, and time each from when it was due\n"
    "                       (default: send whenever a reply arrives)\n"
    "  --delay S            make each message a timer, due S seconds after its send\n"
    "  --mark PERCENT       give about so many the property marked=1, and the rest marked=0\n"
    "\n"
    "For consume only:\n"
    "  --timers             wait for --count timers, and time each from when it was due\n"
    "  --follow             wait for --count new messages from produce --rate, and time each\n"
    "                       from when it was due to be sent\n"
    "  --sql EXPRESSION     subscribe with this SQL92 filter, such as \"marked = 1\"\n"
    "  --broker-id N        read from the slave with this id, and not from the master\n"
    "\n"
    "Credentials and TLS, as for mqadmin ($CROCKET_ACCESS_KEY and $CROCKET_SECRET_KEY "
    "too):\n" LOGIN_FLAGS(LOGIN_HELP) "\n"
                                      "Exits with 0 if nothing failed, 1 if anything did, and 2 "
                                      "for a bad command line.\n";

enum {
    FLAG_CONNECTIONS = 256,
    FLAG_COUNT,
    FLAG_SECONDS,
    FLAG_TIMEOUT,
    FLAG_JSON,
    FLAG_VERSION,
    FLAG_TIMERS,
    FLAG_FOLLOW,
    FLAG_SQL,
    FLAG_BROKER_ID,
    LOGIN_FLAGS(LOGIN_ID) FLAG_SIZE, /* This and the rest are for produce only. */
    FLAG_IN_FLIGHT,
    FLAG_RATE,
    FLAG_DELAY,
    FLAG_MARK,
};

static const struct option flags[] = {
    {"namesrv", required_argument, NULL, 'n'},
    {"topic", required_argument, NULL, 't'},
    {"group", required_argument, NULL, 'g'},
    {"help", no_argument, NULL, 'h'},
    {"connections", required_argument, NULL, FLAG_CONNECTIONS},
    {"count", required_argument, NULL, FLAG_COUNT},
    {"seconds", required_argument, NULL, FLAG_SECONDS},
    {"timeout", required_argument, NULL, FLAG_TIMEOUT},
    {"json", no_argument, NULL, FLAG_JSON},
    {"version", no_argument, NULL, FLAG_VERSION},
    {"size", required_argument, NULL, FLAG_SIZE},
    {"in-flight", required_argument, NULL, FLAG_IN_FLIGHT},
    {"rate", required_argument, NULL, FLAG_RATE},
    {"delay", required_argument, NULL, FLAG_DELAY},
    {"timers", no_argument, NULL, FLAG_TIMERS},
    {"follow", no_argument, NULL, FLAG_FOLLOW},
    {"mark", required_argument, NULL, FLAG_MARK},
    {"sql", required_argument, NULL, FLAG_SQL},
    {"broker-id", required_argument, NULL, FLAG_BROKER_ID},
    LOGIN_FLAGS(LOGIN_OPTION){0},
};

static int read_count(const char *name, int64_t max, int64_t *value, crk_error *err) {
    if (slice_to_i64(slice_text(optarg), value) && *value >= 1 && *value <= max) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "--%s: \"%s\" is not an integer in 1..%jd", name, optarg,
                    (intmax_t)max);
}

static int read_seconds(const char *name, int64_t *value_ms, crk_error *err) {
    char *end;
    double seconds = strtod(optarg, &end);
    if (*end != '\0' || !(seconds >= 0.001 && seconds <= SECONDS_MAX))
        return crk_fail(err, CRK_EINVAL, "--%s: \"%s\" is not a number of seconds in 0.001..%d",
                        name, optarg, SECONDS_MAX);
    *value_ms = (int64_t)(seconds * 1000 + 0.5);
    return CRK_OK;
}

static int apply_flag(int flag, const char *name, struct options *o, crk_error *err) {
    switch (flag) {
    case 'n': o->name_servers = optarg; break;
    case 't': o->topic = optarg; break;
    case 'g': o->group = optarg; break;
    case 'h': o->command = COMMAND_HELP; break;
    case FLAG_VERSION: o->command = COMMAND_VERSION; break;
    case FLAG_JSON: o->json = true; break;
    case FLAG_TIMERS: o->timers = true; break;
    case FLAG_FOLLOW: o->follow = true; break;
    case FLAG_SQL: o->sql = optarg; break;
    case FLAG_BROKER_ID: return read_count(name, INT64_MAX, &o->broker_id, err);
    case FLAG_MARK: return read_count(name, 100, &o->marked_percent, err);
    case FLAG_DELAY: return read_seconds(name, &o->delay_ms, err);
    case FLAG_CONNECTIONS: return read_count(name, CONNECTIONS_MAX, &o->connections, err);
    case FLAG_COUNT: return read_count(name, INT64_MAX, &o->count, err);
    case FLAG_SECONDS: return read_seconds(name, &o->duration_ms, err);
    case FLAG_TIMEOUT: return read_seconds(name, &o->timeout_ms, err);
    case FLAG_SIZE: return read_count(name, FRAME_SIZE_MAX, &o->body_size, err);
    /* One call is left for the heartbeat. */
    case FLAG_IN_FLIGHT: return read_count(name, CONN_CALLS_MAX - 1, &o->in_flight, err);
    case FLAG_RATE: return read_count(name, RATE_MAX, &o->rate, err); LOGIN_FLAGS(LOGIN_CASE)
    default: CRK_ASSERT(false);
    }
    return CRK_OK;
}

static int read_command(int count, char **words, struct options *o, crk_error *err) {
    if (count == 0) return crk_fail(err, CRK_EINVAL, "say produce or consume");
    if (count > 1) return crk_fail(err, CRK_EINVAL, "unexpected argument \"%s\"", words[1]);
    if (strcmp(words[0], "consume") == 0)
        o->command = COMMAND_CONSUME;
    else if (strcmp(words[0], "produce") != 0)
        return crk_fail(err, CRK_EINVAL, "\"%s\" is neither produce nor consume", words[0]);
    return CRK_OK;
}

static int check(const struct options *o, crk_error *err) {
    if (slice_text(o->name_servers).size == 0)
        return crk_fail(err, CRK_EINVAL, "give a NameServer with -n or NAMESRV_ADDR");
    if (o->topic == NULL) return crk_fail(err, CRK_EINVAL, "give a topic with -t");
    if (o->timers && (o->command != COMMAND_CONSUME || o->count == 0))
        return crk_fail(err, CRK_EINVAL, "--timers is for consume, and needs --count");
    if (o->sql != NULL && (o->command != COMMAND_CONSUME || o->timers))
        return crk_fail(err, CRK_EINVAL, "--sql is for consume, without --timers");
    if (o->follow && (o->command != COMMAND_CONSUME || o->count == 0))
        return crk_fail(err, CRK_EINVAL, "--follow is for consume, and needs --count");
    if (o->follow && (o->timers || o->sql != NULL))
        return crk_fail(err, CRK_EINVAL, "--follow goes with neither --timers nor --sql");
    if (o->broker_id != 0 && o->command != COMMAND_CONSUME)
        return crk_fail(err, CRK_EINVAL, "--broker-id is for consume");
    if (o->sql != NULL && o->sql[0] == '\0') return crk_fail(err, CRK_EINVAL, "--sql is empty");
    if (o->command == COMMAND_PRODUCE &&
        o->connections * o->in_flight * (o->body_size + SEND_OVERHEAD) > IN_FLIGHT_BYTES_MAX)
        return crk_fail(err, CRK_EINVAL,
                        "--connections x --in-flight x --size would buffer more than 1 GiB");
    int status = name_check_topic(slice_text(o->topic), err);
    return status != CRK_OK ? status : name_check_group(slice_text(o->group), err);
}

int options_parse(int argc, char **argv, struct options *o, crk_error *err) {
    *o = (struct options){.name_servers = getenv("NAMESRV_ADDR"),
                          .group = "mqbench",
                          .connections = 4,
                          .in_flight = 64,
                          .body_size = KIB,
                          .timeout_ms = 10000};
    const char *produce_flag = NULL;
    int flag, index = 0;
    while ((flag = getopt_long(argc, argv, ":n:t:g:h", flags, &index)) != -1) {
        if (flag == ':') return crk_fail(err, CRK_EINVAL, "%s needs a value", argv[optind - 1]);
        if (flag == '?' && optopt > 0 && optopt < FLAG_CONNECTIONS)
            return crk_fail(err, CRK_EINVAL, "unknown option -%c", optopt);
        if (flag == '?') return crk_fail(err, CRK_EINVAL, "unknown option %s", argv[optind - 1]);
        if (flag >= FLAG_SIZE) produce_flag = flags[index].name;
        int status = apply_flag(flag, flags[index].name, o, err);
        if (status != CRK_OK) return status;
    }
    if (o->command == COMMAND_HELP || o->command == COMMAND_VERSION) return CRK_OK;

    int status = read_command(argc - optind, argv + optind, o, err);
    if (status != CRK_OK) return status;
    if (o->command == COMMAND_CONSUME && produce_flag != NULL)
        return crk_fail(err, CRK_EINVAL, "--%s is for produce only", produce_flag);
    if (o->command == COMMAND_PRODUCE && o->count == 0 && o->duration_ms == 0)
        o->duration_ms = DURATION_DEFAULT_MS;
    return check(o, err);
}
