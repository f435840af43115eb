package driver;

import java.util.List;
import java.util.Map;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.messaging.support.MessageBuilder;

/** Runs one Application at a time, and sends through its RocketMQTemplate. */
final class SpringCommands {
    private static ConfigurableApplicationContext context;

    private SpringCommands() {}

    static void start(Args args) {
        context = SpringApplication.run(
            Application.class,
            "--rocketmq.name-server=" + args.text("namesrv"),
            "--rocketmq.producer.group=" + args.text("group"),
            "--rocketmq.producer.send-message-timeout=30000",
            "--test.name=" + args.text("name"),
            "--test.topic=" + args.text("topic"));
    }

    static void stop(Args args) {
        context.close();
    }

    static void send(Args args) {
        String destination = args.text("destination");
        var message = MessageBuilder.withPayload(args.text("body")).build();
        switch (args.text("mode")) {
            case "sync" -> Messages.describe(template().syncSend(destination, message));
            case "batch" -> Messages.describe(template().syncSend(destination, List.of(message)));
            case "oneway" -> template().sendOneWay(destination, message);
            case "async" -> {
                var pending = new Messages.Pending();
                template().asyncSend(destination, message, pending);
                Messages.describe(pending.join());
            }
            default -> throw new IllegalArgumentException(args.text("mode"));
        }
    }

    static Map<String, Object> sendOrder(Args args) {
        var order = new Application.Order();
        order.id = args.text("id");
        order.cents = args.number("cents");
        String destination = args.text("destination");
        return Messages.describe(template().syncSendOrderly(destination, order, order.id));
    }

    private static RocketMQTemplate template() {
        return context.getBean(RocketMQTemplate.class);
    }
}
