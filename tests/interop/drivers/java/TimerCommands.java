package driver;

import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;

/** The calls of 5.x, by reflection so that this compiles against 4.9 too. */
final class TimerCommands {
    private TimerCommands() {}

    /** Returns the recall handle. */
    static Object send(Args args) throws Exception {
        var message = Messages.build(args);
        Message.class.getMethod(args.text("setter"), long.class)
            .invoke(message, args.number("value"));
        var result = ProducerCommands.PRODUCERS.get(args.text("name")).send(message);
        return SendResult.class.getMethod("getRecallHandle").invoke(result);
    }

    static Object recall(Args args) throws Exception {
        var producer = ProducerCommands.PRODUCERS.get(args.text("name"));
        return DefaultMQProducer.class.getMethod("recallMessage", String.class, String.class)
            .invoke(producer, args.text("topic"), args.text("handle"));
    }
}
