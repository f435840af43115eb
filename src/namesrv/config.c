#include "namesrv/config.h"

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
    {FOREIGN_UNSUPPORTED, "changes to the NameServer's settings while it runs",
     "configBlackList=configBlackList;configStorePath;kvConfigPath"},
    {FOREIGN_UNSUPPORTED, "routes borrowed from another environment",
     "clusterTest=false productEnvName=center"},
    {FOREIGN_UNSUPPORTED, "notices to brokers that their lowest id has changed",
     "notifyMinBrokerIdChanged=false"},
    {FOREIGN_UNSAFE, "a controller in the NameServer", "enableControllerInNamesrv=false"},
    {FOREIGN_UNSAFE, "TLS",
     "useTLS=false tls.enable=false tls.server.mode=disabled|permissive "
     "tls.server.need.client.auth=none tls.client.authServer=false"},
    {0},
};

const struct settings_schema namesrv_schema = {
    .rows = rows,
    .row_count = ARRAY_SIZE(rows),
    .config_size = sizeof(struct namesrv_config),
    .foreign = foreign,
};
