package driver;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.rocketmq.client.ClientConfig;
import org.apache.rocketmq.client.consumer.PullStatus;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;

/** Writes and reads a topic's queues through any failure, and reports it all. See history.py. */
@SuppressWarnings("deprecation") // Only the old pull consumer shows each pull's outcome.
final class HistoryCommands {
    /** Outlasts a failover, so that a deposed master's late SEND_OK would be seen. */
    private static final int SEND_TIMEOUT_MS = 15_000;
    private static final int PULL_WAIT_MS = 500;
    private static final int PULL_TIMEOUT_MS = 1500;
    private static final int PULL_COUNT = 32;
    private static final int BACK_OFF_MS = 100;
    private static final int PADDING_MAX = 600;
    private static final Map<String, HistoryCommands> RUNNING = new HashMap<>();

    private final String name;
    private final DefaultMQProducer producer;
    private final org.apache.rocketmq.client.consumer.DefaultMQPullConsumer consumer;
    private final List<MessageQueue> queues = new ArrayList<>();
    private final List<Thread> threads = new ArrayList<>();
    /** Orders the beginnings and ends of sends. */
    private final AtomicLong clock = new AtomicLong();
    private final AtomicLong unanswered = new AtomicLong();
    private volatile boolean stopping;

    private HistoryCommands(Args args) throws Exception {
        name = args.text("name");
        producer = new DefaultMQProducer(args.text("group"));
        configure(producer, args);
        producer.setRetryTimesWhenSendAsyncFailed(0); // So no body may be stored twice.
        producer.start();
        consumer = new org.apache.rocketmq.client.consumer.DefaultMQPullConsumer(args.text("group"));
        configure(consumer, args);
        consumer.setBrokerSuspendMaxTimeMillis(PULL_WAIT_MS);
        consumer.setConsumerTimeoutMillisWhenSuspend(PULL_TIMEOUT_MS);
        consumer.setRegisterTopics(Set.of(args.text("topic")));
        consumer.start();
        queues.addAll(producer.fetchPublishMessageQueues(args.text("topic")));
    }

    /** A heartbeat to a stopped process would hold up the thread that refreshes routes. */
    private static void configure(ClientConfig client, Args args) {
        Clients.configure(client, args);
        client.setHeartbeatBrokerInterval(Integer.MAX_VALUE);
    }

    static void start(Args args) throws Exception {
        var run = new HistoryCommands(args);
        run.threads.add(new Thread(() -> run.write(args.number("period_ms"))));
        run.queues.forEach(queue -> run.threads.add(new Thread(() -> run.read(queue))));
        run.threads.forEach(Thread::start);
        RUNNING.put(run.name, run);
    }

    /** Returns once every send has been reported. */
    static void stop(Args args) throws InterruptedException {
        var run = RUNNING.remove(args.text("name"));
        run.stopping = true;
        for (Thread thread : run.threads) {
            thread.join();
        }
        while (run.unanswered.get() > 0) {
            pause(BACK_OFF_MS);
        }
        run.consumer.shutdown();
        run.producer.shutdown();
    }

    private void write(long periodMs) {
        while (!stopping) {
            queues.forEach(this::send);
            pause(periodMs);
        }
    }

    private void send(MessageQueue queue) {
        long begun = clock.incrementAndGet();
        // Sizes vary, so that rival logs have their records at different offsets.
        String body = begun + ".".repeat((int) (begun * 37 % PADDING_MAX));
        var pending = new Messages.Pending();
        unanswered.incrementAndGet();
        pending.whenComplete((sent, failure) -> {
            boolean ok = sent != null && sent.getSendStatus() == SendStatus.SEND_OK;
            Driver.emit(name, Map.of(
                "kind", "send", "body", body, "queue", queue.getQueueId(),
                "offset", ok ? sent.getQueueOffset() : -1,
                "status", sent != null ? sent.getSendStatus().name() : "FAILED",
                "begun", begun, "ended", clock.incrementAndGet()));
            unanswered.decrementAndGet();
        });
        try {
            var message = new Message(queue.getTopic(), body.getBytes(StandardCharsets.UTF_8));
            // A send that names its queue outright never makes the client refresh the route.
            producer.send(message, (all, same, none) -> queue, null, pending, SEND_TIMEOUT_MS);
        } catch (Exception refused) {
            pending.onException(refused);
        }
    }

    private void read(MessageQueue queue) {
        long offset = 0;
        while (!stopping) {
            try {
                offset = pull(queue, offset);
            } catch (Exception unreachable) {
                pause(BACK_OFF_MS);
            }
        }
    }

    private long pull(MessageQueue queue, long offset) throws Exception {
        var result = consumer.pullBlockIfNotFound(queue, "*", offset, PULL_COUNT);
        long next = result.getNextBeginOffset();
        if (result.getPullStatus() == PullStatus.FOUND) {
            for (MessageExt message : result.getMsgFoundList()) {
                Driver.emit(name, Map.of(
                    "kind", "read", "body", new String(message.getBody(), StandardCharsets.UTF_8),
                    "queue", message.getQueueId(), "offset", message.getQueueOffset()));
            }
        } else if (next != offset || result.getPullStatus() == PullStatus.OFFSET_ILLEGAL) {
            Driver.emit(name, Map.of(
                "kind", "moved", "queue", queue.getQueueId(), "offset", offset, "next", next));
            pause(BACK_OFF_MS);
        }
        return next;
    }

    private static void pause(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException impossible) {
            throw new IllegalStateException(impossible);
        }
    }
}
