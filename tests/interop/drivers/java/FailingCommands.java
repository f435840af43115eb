package driver;

import java.util.HashMap;
import java.util.Map;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.ConsumeOrderlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.consumer.listener.MessageListenerOrderly;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;

/** A push consumer that fails on every message, and asks for the shortest pauses. */
final class FailingCommands {
    private static final int SUSPEND_MS = 10;
    private static final Map<String, DefaultMQPushConsumer> CONSUMERS = new HashMap<>();

    private FailingCommands() {}

    static void start(Args args) throws Exception {
        String name = args.text("name");
        var consumer = Clients.pushConsumer(args);
        consumer.setMaxReconsumeTimes((int) args.number("retries"));
        consumer.setSuspendCurrentQueueTimeMillis(SUSPEND_MS);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.subscribe(args.text("topic"), "*");
        if (args.flag("orderly")) {
            consumer.registerMessageListener((MessageListenerOrderly) (messages, context) -> {
                Driver.emit(name, Messages.describe(messages.get(0)));
                return ConsumeOrderlyStatus.SUSPEND_CURRENT_QUEUE_A_MOMENT;
            });
        } else {
            consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
                Driver.emit(name, Messages.describe(messages.get(0)));
                context.setDelayLevelWhenNextConsume(1);
                return ConsumeConcurrentlyStatus.RECONSUME_LATER;
            });
        }
        consumer.start();
        CONSUMERS.put(name, consumer);
    }

    static void stop(Args args) {
        CONSUMERS.remove(args.text("name")).shutdown();
    }
}
