#include "namesrv/config.h"

#include <arpa/inet.h>

#include "common/net/address.h"

#define ROW(...) SETTING_ROW(struct namesrv_config, __VA_ARGS__)
static const struct setting rows[] = {NAMESRV_SETTINGS(ROW)};

static const struct foreign_keys foreign[] = {
    {FOREIGN_NOT_NEEDED, "a JVM, Netty or thread pools",
     "rocketmqHome configStorePath clientRequestThreadPoolNums defaultThreadPoolNums "
     "clientRequestThreadPoolQueueCapacity defaultThreadPoolQueueCapacity "
     "unRegisterBrokerQueueCapacity serverWorkerThreads serverCallbackExecutorThreads "
     "serverSelectorThreads serverOnewaySemaphoreValue serverAsyncSemaphoreValue "
     "serverSocketSndBufSize serverSocketRcvBufSize writeBufferHighWaterMark "
     "writeBufferLowWaterMark serverSocketBacklog serverNettyWorkerGroupEnable "
     "serverPooledByteBufAllocatorEnable enableShutdownGracefully shutdownWaitTimeSeconds "
     "useEpollNativeSelector"},
    {FOREIGN_NOT_NEEDED, "a periodic scan: brokers expire on time", "scanNotActiveBrokerInterval"},
    {FOREIGN_NOT_NEEDED, "outgoing connections from the NameServer",
     "clientWorkerThreads clientCallbackExecutorThreads clientOnewaySemaphoreValue "
     "clientAsyncSemaphoreValue connectTimeoutMillis channelNotActiveInterval "
     "isScanAvailableNameSrv scanAvailableNameSrv clientChannelMaxIdleTimeSeconds "
     "clientSocketSndBufSize clientSocketRcvBufSize clientPooledByteBufAllocatorEnable "
     "clientCloseSocketIfTimeout socksProxyConfig disableCallbackExecutor disableNettyWorkerGroup "
     "maxReconnectIntervalTimeSeconds enableReconnectForGoAway enableTransparentRetry"},
    {FOREIGN_UNSUPPORTED, "a black list: only harmless settings can be changed remotely",
     "configBlackList=configBlackList;configStorePath;kvConfigPath"},
    {FOREIGN_UNSUPPORTED, "routes borrowed from another environment",
     "clusterTest=false productEnvName=center"},
    {FOREIGN_UNSUPPORTED, "notices to brokers that their lowest id has changed",
     "notifyMinBrokerIdChanged=false"},
    {FOREIGN_UNSAFE, "a controller in the NameServer", "enableControllerInNamesrv=false"},
    {0},
};

/* Of names only localhost counts, since any other may resolve differently tomorrow. */
static bool is_loopback(const char *text) {
    struct address address;
    struct in_addr v4;
    struct in6_addr v6;
    crk_error ignored;
    if (address_parse_host(slice_text(text), &address, &ignored) != CRK_OK) return false;
    if (inet_pton(AF_INET, address.host, &v4) == 1)
        return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, address.host, &v6) == 1) return IN6_IS_ADDR_LOOPBACK(&v6);
    return slice_is_nocase(slice_text(address.host), "localhost");
}

static int check_together(const void *settings, crk_error *err) {
    const struct namesrv_config *config = settings;
    if (config->health_port == config->listen_port || config->console_port == config->listen_port)
        return crk_fail(err, CRK_EINVAL, "healthPort and consolePort must differ from listenPort");
    if (config->console_port == 0) return CRK_OK;
    if (config->console_port == config->health_port)
        return crk_fail(
            err, CRK_EINVAL,
            "healthPort must differ from consolePort, which serves the health routes too");
    if (config->console_password[0] == '\0' && !is_loopback(config->console_bind_address))
        return crk_fail(err, CRK_EINVAL,
                        "consoleBindAddress %s lets other machines reach the console: set "
                        "consolePassword, or use 127.0.0.1",
                        config->console_bind_address);
    return CRK_OK;
}

static char *overrides_path(const void *settings) {
    const struct namesrv_config *config = settings;
    return mem_printf("%s.overrides", config->kv_config_path);
}

const struct settings_schema namesrv_schema = {
    .rows = rows,
    .row_count = ARRAY_SIZE(rows),
    .config_size = sizeof(struct namesrv_config),
    .foreign = foreign,
    .check = check_together,
    .overrides_path = overrides_path,
};
