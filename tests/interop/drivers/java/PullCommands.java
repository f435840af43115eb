package driver;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.rocketmq.client.consumer.DefaultLitePullConsumer;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.MessageQueue;

/** The lite-pull consumer. It subscribes if given tags, and otherwise waits for `assign`. */
final class PullCommands {
    private static final int POLL_TIMEOUT_MS = 100;
    private static final Map<String, DefaultLitePullConsumer> CONSUMERS = new HashMap<>();

    private PullCommands() {}

    static void start(Args args) throws Exception {
        var consumer = new DefaultLitePullConsumer(args.text("group"), Clients.signer(args));
        Clients.configure(consumer, args);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.setAutoCommit(false);
        if (args.has("tags")) {
            consumer.subscribe(args.text("topic"), args.text("tags"));
        }
        consumer.start();
        CONSUMERS.put(args.text("name"), consumer);
    }

    static void stop(Args args) {
        CONSUMERS.remove(args.text("name")).shutdown();
    }

    static List<Map<String, Object>> poll(Args args) {
        return consumer(args).poll(POLL_TIMEOUT_MS).stream().map(Messages::describe).toList();
    }

    @SuppressWarnings("deprecation") // 5.x renamed it, but only this name is in both versions.
    static void commit(Args args) {
        consumer(args).commitSync();
    }

    static void assign(Args args) throws Exception {
        consumer(args).assign(List.of(queue(args)));
    }

    static void seek(Args args) throws Exception {
        consumer(args).seek(queue(args), args.number("offset"));
    }

    static long offsetForTime(Args args) throws Exception {
        return consumer(args).offsetForTimestamp(queue(args), args.number("time_ms"));
    }

    private static DefaultLitePullConsumer consumer(Args args) {
        return CONSUMERS.get(args.text("name"));
    }

    private static MessageQueue queue(Args args) throws Exception {
        return consumer(args).fetchMessageQueues(args.text("topic")).stream()
            .filter(queue -> queue.getQueueId() == args.number("queue"))
            .findFirst()
            .orElseThrow();
    }
}
