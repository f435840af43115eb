package driver;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;

/** What only 5.x has is called by reflection, as this is compiled against 4.9 too. */
final class PopCommands {
    private static final Map<String, DefaultMQPushConsumer> CONSUMERS = new HashMap<>();

    private PopCommands() {}

    /** Consumes on one thread, and fails the first delivery of each body that starts "fail". */
    static void start(Args args) throws Exception {
        var consumer = Clients.pushConsumer(args);
        consumer.setConsumeThreadMin(1);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.getClass().getMethod("setClientRebalance", boolean.class).invoke(consumer, false);
        consumer.getClass().getMethod("setPopInvisibleTime", long.class)
            .invoke(consumer, args.number("invisible_ms"));
        setFirstRetry(consumer, (int) args.number("retry_s"));
        Clients.subscribe(consumer, args);
        Set<Object> seen = ConcurrentHashMap.newKeySet();
        consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
            var event = new HashMap<>(Messages.describe(messages.get(0)));
            event.put("retries", messages.get(0).getReconsumeTimes());
            Driver.emit(args.text("name"), event);
            String body = (String) event.get("body");
            return body.startsWith("fail") && seen.add(body)
                ? ConsumeConcurrentlyStatus.RECONSUME_LATER
                : ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
        });
        consumer.start();
        CONSUMERS.put(args.text("name"), consumer);
    }

    static void stop(Args args) {
        CONSUMERS.remove(args.text("name")).shutdown();
    }

    /** Sends each message with the priority that is its body. */
    static void sendByPriority(Args args) throws Exception {
        var producer = new DefaultMQProducer(args.text("name"));
        Clients.configure(producer, args);
        producer.start();
        try {
            for (Args spec : args.list("messages")) {
                Message message = Messages.build(spec);
                int priority = (int) spec.number("body");
                Message.class.getMethod("setPriority", int.class).invoke(message, priority);
                producer.send(message, producer.getMqClientApiTimeout());
            }
        } finally {
            producer.shutdown();
        }
    }

    /** The client has no setting for its ten seconds. */
    private static void setFirstRetry(Object consumer, int seconds) throws Exception {
        var impl = consumer.getClass().getMethod("getDefaultMQPushConsumerImpl").invoke(consumer);
        var levels = impl.getClass().getDeclaredField("popDelayLevel");
        levels.setAccessible(true);
        ((int[]) levels.get(impl))[0] = seconds;
    }
}
