package driver;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.ConsumeOrderlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.consumer.listener.MessageListenerOrderly;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.MessageExt;

final class PushCommands {
    private static final int THREADS = 4;
    private static final int DRAIN_TIMEOUT_MS = 10_000;
    private static final Map<String, DefaultMQPushConsumer> CONSUMERS = new HashMap<>();

    private PushCommands() {}

    static void start(Args args) throws Exception {
        var consumer = Clients.pushConsumer(args);
        consumer.setConsumeThreadMin(THREADS);
        // Otherwise a stop can commit offsets before the last listener has returned.
        consumer.setAwaitTerminationMillisWhenShutdown(DRAIN_TIMEOUT_MS);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        if (args.flag("broadcast")) {
            // MessageModel is in a different package in 4.9 and 5.x, so it can't be imported.
            var models = consumer.getMessageModel().getDeclaringClass();
            consumer.setMessageModel(Enum.valueOf(models, "BROADCASTING"));
        }
        Clients.subscribe(consumer, args);
        listen(consumer, args.text("name"), args.flag("orderly"));
        try {
            consumer.start();
        } catch (Exception refused) {
            consumer.shutdown(); // Its threads are running by the time a filter is refused.
            throw refused;
        }
        CONSUMERS.put(args.text("name"), consumer);
    }

    static void stop(Args args) {
        CONSUMERS.remove(args.text("name")).shutdown();
    }

    private static void listen(DefaultMQPushConsumer consumer, String name, boolean orderly) {
        if (orderly) {
            consumer.registerMessageListener((MessageListenerOrderly) (messages, context) -> {
                report(name, messages);
                return ConsumeOrderlyStatus.SUCCESS;
            });
        } else {
            consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
                report(name, messages);
                return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
            });
        }
    }

    private static void report(String name, List<MessageExt> messages) {
        messages.forEach(message -> Driver.emit(name, Messages.describe(message)));
    }
}
