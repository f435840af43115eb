/* Every key of Apache RocketMQ 5.5.0 and 4.9.5 that is not in config.h. A key's harmless values
 * are Apache's defaults. To honour a key, move it from here to there. */
#include "broker/apache_keys.h"

const struct foreign_keys broker_apache_keys[] = {
    {FOREIGN_UNSAFE, "a ban on pull consumers", "rejectPullConsumerEnable=false"},
    {FOREIGN_UNSAFE, "this variant of replication",
     "lockInStrictMode=false duplicationEnable=false allAckInSyncStateSet=false"},
    {FOREIGN_UNSAFE, "this variant of automatic failover",
     "enableSlaveActingMaster=false enableControllerMode=false"},
    {FOREIGN_UNSAFE, "other kinds of store",
     "messageStorePlugIn= popConsumerKVServiceEnable=false configManagerVersion=v1 "
     "timerRocksDBEnable=false transRocksDBEnable=false "
     "indexRocksDBEnable=false storeType=default rocksdbCQDoubleWriteEnable=false"},
    {FOREIGN_UNSAFE, "a delayed start",
     "startAcceptSendRequestTimeStamp=0 disappearTimeAfterStart=-1"},
    {FOREIGN_UNSUPPORTED, "names of its own for access control", "configName= clusterName="},
    {FOREIGN_UNSUPPORTED, "this variant of replication",
     "syncBrokerMemberGroupPeriod=1000 haFlowControlEnable=false "
     "maxHaTransferByteInSecond=104857600 haMaxTimeSlaveNotCatchup=15000 "
     "syncMasterFlushOffsetWhenStartup=false maxChecksumRange=1073741824 "
     "maxSlaveResendLength=268435456 syncFromLastFile=false asyncLearner=false"},
    {FOREIGN_UNSUPPORTED, "this variant of automatic failover",
     "sendHeartbeatTimeoutMillis=1000 brokerHeartbeatInterval=1000 "
     "brokerNotActiveTimeoutMillis=10000 cleanOfflineBrokerInterval=30000 forwardTimeout=3000 "
     "enableRemoteEscape=false skipPreOnline=false controllerAddr= "
     "fetchControllerAddrByDnsLookup=false syncBrokerMetadataPeriod=5000 "
     "checkSyncStateSetPeriod=5000 syncControllerMetadataPeriod=10000 "
     "controllerHeartBeatTimeoutMills=10000 brokerElectionPriority=2147483647 "
     "storePathDLedgerCommitLog= storePathEpochFile= storePathBrokerIdentity= "
     "enableBatchPush=false readUnCommitted=false isEnableBatchPush=false"},
    {FOREIGN_UNSUPPORTED, "expiry of offsets, or quotas on a shared disk",
     "enableCleanExpiredOffset=false "
     "replicasPerDiskPartition=1 logicalDiskSpaceCleanForciblyThreshold=0.8"},
    {FOREIGN_UNSUPPORTED, "this variant of delayed and timed messages",
     "allowRecallWhenBrokerNotWriteable=true "
     "mappedFileSizeTimerLog=104857600 timerRollWindowSlot=172800 "
     "timerFlushIntervalMs=1000 timerEnableCheckMetrics=true timerInterceptDelayLevel=false "
     "timerWheelSnapshotFlush=false "
     "timerStopEnqueue=false timerCheckMetricsWhen=05 timerSkipUnknownError=false "
     "timerStopDequeue=false timerEnableRetryUntilSuccess=false "
     "timerCongestNumEachSlot=2147483647 timerMetricSmallThreshold=1000000 "
     "timerProgressLogIntervalMs=10000 timerWheelSnapshotIntervalMs=10000 "
     "timerRecallToTimeWheelEnable=true timerRecallToTimelineEnable=true "
     "enableScheduleMessageStats=true "
     "timerColdDataCheckIntervalMs=60000 "
     "appendTopicForTimerDeleteKey=false maxDelayTime=40"},
    {FOREIGN_UNSUPPORTED, "other ways to keep half messages",
     "transWriteOriginTransHalfEnable=true"},
    {FOREIGN_UNSUPPORTED, "lite topics and light message queues",
     "enableLmqStats=false enableLiteEventMode=true liteEventCheckInterval=10000 "
     "liteTtlCheckInterval=120000 minLiteTTl=900000 liteSubscriptionCheckInterval=120000 "
     "liteSubscriptionCheckTimeoutMills=180000 maxLiteSubscriptionCount=100000 "
     "enableLitePopLog=false maxClientEventCount=100 liteEventFullDispatchDelayTime=10000 "
     "liteEventFullDispatchDelayTimeForWildcardGroup=10000 liteLagLatencyCollectEnable=false "
     "liteLagLatencyMetricsEnable=false liteLagCountMetricsEnable=false liteLagLatencyTopK=50 "
     "enableLmq=false enableMultiDispatch=false maxLmqConsumeQueueNum=20000 enableLmqQuota=false"},
    {FOREIGN_UNSUPPORTED, "this variant of POP consumption",
     "popPollingSize=1024 popPollingMapSize=100000 popPollingMapExpireTimeSeconds=600 "
     "reviveQueueNum=8 reviveInterval=1000 reviveMaxSlow=3 "
     "reviveScanTime=10000 enableSkipLongAwaitingAck=false reviveAckWaitMs=180000 "
     "enablePopLog=false enablePopBufferMerge=false popCkStayBufferTime=10000 "
     "popCkStayBufferTimeOut=3000 popCkOffsetMaxQueueSize=20000 "
     "enablePopBatchAck=false popLongPollingForceNotifyInterval=800 "
     "enableNotifyBeforePopCalculateLag=true enableNotifyAfterPopOrderLockRelease=true "
     "initPopOffsetByCheckMsgInMem=true retrieveMessageFromPopRetryTopicV1=true "
     "popConsumerFSServiceInit=true popConsumerKVServiceLog=false "
     "popConsumerKVServiceInit=false popReviveMaxReturnSizePerRead=16384 popReviveConcurrency=32 "
     "popReviveMaxAttemptTimes=16 popReviveSkipIfGroupAbsent=true useSeparateRetryQueue=false "
     "useMessageFilterForNotification=true maxMessageFilterNumForNotification=64 "
     "serverLoadBalancerEnable=true "
     "enablePopMetrics=true "
     "popResponseReturnActualRetryTopic=false popInflightMessageThreshold=10000 "
     "enablePopMessageThreshold=false skipWhenCKRePutReachMaxTimes=false appendAckAsync=false "
     "appendCkAsync=false"},
    {FOREIGN_UNSUPPORTED, "Java filter servers", "filterServerNums=0"},
    {FOREIGN_UNSUPPORTED, "other ways to keep the key index",
     "indexFileWriteEnable=true indexFileReadEnable=true messageIndexSafe=false"},
    {FOREIGN_UNSUPPORTED, "this tuning of statistics and metrics",
     "accountStatsEnable=true accountStatsPrintZeroValues=true maxStatsIdleTimeInMinutes=-1 "
     "enableDetailStat=true autoDeleteUnusedStats=true|false "
     "metricsOtelCardinalityLimit=50000 metricsGrpcExporterTarget= metricsGrpcExporterHeader= "
     "metricGrpcExporterTimeOutInMills=3000 metricGrpcExporterIntervalInMills=60000 "
     "metricLoggingExporterIntervalInMills=10000 "
     "metricsExportBatchMaxDataPoints=1000 "
     "metricsInDelta=false enableRemotingMetrics=true enableMessageStoreMetrics=true "
     "enableConnectionMetrics=true enableTransactionMetrics=true enableStatsMetrics=true "
     "enableRequestMetrics=true enableLagAndDlqMetrics=true estimateAccumulation=true "
     "maxConsumeQueueScan=20000 sampleCountThreshold=5000"},
    {FOREIGN_UNSUPPORTED, "compacted topics or batch queues",
     "compactionMappedFileSize=104857600 compactionCqMappedFileSize=10485760 "
     "compactionScheduleInternal=900000 maxOffsetMapSize=104857600 enableCompaction=true "
     "mapperFileSizeBatchConsumeQueue=13800000"},
    {FOREIGN_UNSUPPORTED, "throttling of consumers",
     "disableConsumeIfConsumerReadSlowly=false consumerFallbehindThreshold=17179869184 "
     "enableNetWorkFlowControl=false coldCtrStrategyEnable=false usePIDColdCtrStrategy=true "
     "cgColdReadThreshold=3145728 globalColdReadThreshold=104857600 "
     "coldDataFlowControlEnable=false coldDataScanEnable=false sampleSteps=32 "
     "accessMessageInMemoryHotRatio=26"},
    {FOREIGN_UNSUPPORTED, "other ways to find or reach NameServers",
     "fetchNameSrvAddrByDnsLookup=false fetchNamesrvAddrByAddressServer=false "
     "compressedRegister=false forceRegister=true updateNameServerAddrPeriod=120000 "
     "fetchNamesrvAddrInterval=10000 "
     "enableSplitRegistration=false enableSplitMetadata=true splitMetadataSize=2000 "
     "splitRegistrationSize=800 socksProxyConfig={}"},
    {FOREIGN_UNSUPPORTED, "stored offsets for broadcasting",
     "enableBroadcastOffsetStore=true broadcastOffsetExpireSecond=120 "
     "broadcastOffsetExpireMaxSecond=300"},
    {FOREIGN_UNSUPPORTED, "separate places for these files, and nor does Apache",
     "storePathConsumeQueue= storePathIndex= storeCheckpoint= abortFile="},
    {FOREIGN_UNSUPPORTED, "a setting for this behaviour",
     "litePullMessageEnable=true "
     "useStaticSubscription=false "
     "subscriptionExpiredTimeout=600000 "
     "configBlackList=configBlackList;brokerConfigPath clearRetryTopicWhenDeleteTopic=true "
     "enableRegisterProducer=true maxFilterMessageSize=16000 "
     "maxTopicLength=127 pullBatchMaxMessageCount=160"},
    {FOREIGN_NOT_NEEDED, NULL,
     "totalReplicas flushDelayOffsetInterval enableScheduleAsyncDeliver "
     "scheduleAsyncDeliverMaxPendingLimit scheduleAsyncDeliverMaxResendNum2Blocked "
     "transactionMetricFlushInterval transactionOpMsgMaxSize transactionOpBatchInterval "
     "brokerConfigPath rocketmqHome recoverConcurrently sendMessageThreadPoolNums "
     "putMessageFutureThreadPoolNums pullMessageThreadPoolNums litePullMessageThreadPoolNums "
     "ackMessageThreadPoolNums processReplyMessageThreadPoolNums queryMessageThreadPoolNums "
     "adminBrokerThreadPoolNums clientManageThreadPoolNums consumerManageThreadPoolNums "
     "loadBalanceProcessorThreadPoolNums heartbeatThreadPoolNums recoverThreadPoolNums "
     "endTransactionThreadPoolNums flushConsumerOffsetHistoryInterval sendThreadPoolQueueCapacity "
     "putThreadPoolQueueCapacity pullThreadPoolQueueCapacity litePullThreadPoolQueueCapacity "
     "ackThreadPoolQueueCapacity replyThreadPoolQueueCapacity queryThreadPoolQueueCapacity "
     "clientManagerThreadPoolQueueCapacity consumerManagerThreadPoolQueueCapacity "
     "heartbeatThreadPoolQueueCapacity endTransactionPoolQueueCapacity "
     "adminBrokerThreadPoolQueueCapacity loadBalanceThreadPoolQueueCapacity highSpeedMode "
     "commercialBaseCount commercialSizePerMsg transferMsgByHeap brokerFastFailureEnable "
     "waitTimeMillsInSendQueue waitTimeMillsInPullQueue waitTimeMillsInLitePullQueue "
     "waitTimeMillsInHeartbeatQueue waitTimeMillsInTransactionQueue waitTimeMillsInAckQueue "
     "waitTimeMillsInAdminBrokerQueue expectConsumerNumUseFilter "
     "maxErrorRateOfBloomFilter realTimeNotifyConsumerChange transactionCheckRocksdbCoreThreads "
     "transactionCheckRocksdbMaxThreads transactionCheckRocksdbQueueCapacity isolateLogEnable "
     "asyncSendEnable consumerOffsetUpdateVersionStep delayOffsetUpdateVersionStep "
     "compatibleWithOldNameSrv enableFastChannelEventProcess printChannelGroups "
     "printChannelGroupsMinNum useSingleRocksDBForAllConfigs persistConsumerOffsetIncrementally "
     "isBrokerContainer isInBrokerContainer serverWorkerThreads serverCallbackExecutorThreads "
     "serverSelectorThreads serverOnewaySemaphoreValue serverAsyncSemaphoreValue "
     "serverSocketSndBufSize serverSocketRcvBufSize writeBufferHighWaterMark "
     "writeBufferLowWaterMark serverSocketBacklog serverNettyWorkerGroupEnable "
     "serverPooledByteBufAllocatorEnable enableShutdownGracefully shutdownWaitTimeSeconds "
     "useEpollNativeSelector clientWorkerThreads clientCallbackExecutorThreads "
     "clientOnewaySemaphoreValue clientAsyncSemaphoreValue connectTimeoutMillis "
     "channelNotActiveInterval isScanAvailableNameSrv clientChannelMaxIdleTimeSeconds "
     "clientSocketSndBufSize clientSocketRcvBufSize clientPooledByteBufAllocatorEnable "
     "clientCloseSocketIfTimeout disableCallbackExecutor disableNettyWorkerGroup "
     "maxReconnectIntervalTimeSeconds enableReconnectForGoAway compactionThreadNum "
     "timerGetMessageThreadNum timerPutMessageThreadNum timerEnableDisruptor timerWarmEnable "
     "commitLogRecoverMaxNum timerRocksDBStopScan timerRocksDBPrecisionMs timerRocksDBRollMaxTps "
     "timerRocksDBTimeExpiredMaxTps timerRocksDBRollIntervalHours timerRocksDBRollRangeHours "
     "timerReputServiceCorePoolSize timerReputServiceMaxPoolSize timerReputServiceQueueCapacity "
     "maxRocksDBIndexQueryDays iteratorWhenUseRocksdbConsumeQueue enableConsumeQueueExt "
     "mappedFileSizeConsumeQueueExt bitMapLengthConsumeQueueExt commitIntervalCommitLog "
     "maxRecoveryCommitlogFiles useReentrantLockWhenPutMessage flushCommitLogTimed "
     "deleteCommitLogFilesInterval deleteConsumeQueueFilesInterval deleteFileBatchMax "
     "maxBatchDeleteFilesNum "
     "flushIntervalConsumeQueue destroyMapedFileIntervalForcibly redeleteHangedFileInterval "
     "putMsgIndexHightWater checkCRCOnRecover checkCommitLogOffsetOnRecover "
     "flushCommitLogLeastPages commitCommitLogLeastPages flushLeastPagesWhenWarmMapedFile "
     "flushConsumeQueueLeastPages flushCommitLogThoroughInterval commitCommitLogThoroughInterval "
     "flushConsumeQueueThoroughInterval putMessageTimeout warmMapedFileEnable debugLockEnable "
     "diskFallRecorded osPageCacheBusyTimeOutMills transientStorePoolEnable "
     "transientStorePoolSize fastFailIfNoBufferInStorePool writeWithoutMmap dispatchCqThreads "
     "dispatchCqCacheNum enableAsyncReput recheckReputOffsetFromCq autoMessageVersionOnTopicLen "
     "enableRunningFlagsInFlush enabledAppendPropCRC forceVerifyPropCRC "
     "travelCqFileNumWhenGetMessage correctLogicMinOffsetSleepInterval "
     "correctLogicMinOffsetForceInterval mappedFileSwapEnable commitLogForceSwapMapInterval "
     "commitLogSwapMapInterval commitLogSwapMapReserveFileNum logicQueueForceSwapMapInterval "
     "logicQueueSwapMapInterval cleanSwapedMapInterval logicQueueSwapMapReserveFileNum "
     "searchBcqByCacheEnable dispatchFromSenderThread wakeCommitWhenPutMessage "
     "wakeFlushWhenPutMessage maxAsyncPutMessageRequests dataReadAheadEnable "
     "enableBuildConsumeQueueConcurrently batchDispatchRequestThreadPoolNums "
     "cleanRocksDBDirtyCQIntervalMin statRocksDBCQIntervalSec memTableFlushIntervalMs "
     "realTimePersistRocksDBConfig enableRocksDBLog topicQueueLockNum "
     "putConsumeQueueDataByFileChannel combineCQLoadingCQTypes combineCQPreferCQType "
     "combineAssignOffsetCQType combineCQEnableCheckSelf combineCQMaxExtraSearchCommitLogFiles "
     "combineCQUseRocksdbForLmq bottomMostCompressionTypeForConsumeQueueStore "
     "rocksdbCompressionType rocksdbFlushWalFrequency rocksdbWalFileRollingThreshold "
     "enableAcceleratedRecovery sharedByteBufferNum useSeparateStorePathForRocksdbCQ "
     "spinLockCollisionRetreatOptimalDegree useABSLock "
     "enableLogConsumeQueueRepeatedlyBuildWhenRecover userCacheMaxNum userCacheExpiredSecond "
     "userCacheRefreshSecond aclCacheMaxNum aclCacheExpiredSecond aclCacheRefreshSecond "
     "statefulAuthenticationCacheMaxNum statefulAuthenticationCacheExpiredSecond "
     "statefulAuthorizationCacheMaxNum statefulAuthorizationCacheExpiredSecond commercialEnable "
     "commercialTimerCount commercialTransCount commercialBigCount"},
    {0},
};
