package driver;

import java.util.HashMap;
import java.util.Map;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;

/** A message's properties "local" and "check" hold its two verdicts. Each check is an event. */
final class TransactionCommands {
    private static final int SEND_TIMEOUT_MS = 30_000;
    private static final Map<String, TransactionMQProducer> PRODUCERS = new HashMap<>();

    private record Listener(String name) implements TransactionListener {
        @Override
        public LocalTransactionState executeLocalTransaction(Message message, Object unused) {
            return verdict(message.getProperty("local"));
        }

        @Override
        public LocalTransactionState checkLocalTransaction(MessageExt message) {
            Driver.emit(name, Messages.describe(message));
            return verdict(message.getProperty("check"));
        }
    }

    private TransactionCommands() {}

    static void start(Args args) throws Exception {
        var producer = new TransactionMQProducer(args.text("group"), Clients.signer(args));
        Clients.configure(producer, args);
        producer.setSendMsgTimeout(SEND_TIMEOUT_MS);
        producer.setHeartbeatBrokerInterval(200); // Only a heartbeat makes it reachable for checks.
        producer.setTransactionListener(new Listener(args.text("name")));
        producer.start();
        PRODUCERS.put(args.text("name"), producer);
    }

    static void stop(Args args) {
        PRODUCERS.remove(args.text("name")).shutdown();
    }

    static void send(Args args) throws Exception {
        for (Args spec : args.list("messages")) {
            PRODUCERS.get(args.text("name")).sendMessageInTransaction(Messages.build(spec), null);
        }
    }

    private static LocalTransactionState verdict(String word) {
        return switch (word) {
            case "commit" -> LocalTransactionState.COMMIT_MESSAGE;
            case "rollback" -> LocalTransactionState.ROLLBACK_MESSAGE;
            default -> LocalTransactionState.UNKNOW;
        };
    }
}
