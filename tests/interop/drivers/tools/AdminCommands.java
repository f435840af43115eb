package driver;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonElement;
import com.google.gson.JsonNull;
import com.google.gson.JsonPrimitive;
import com.google.gson.JsonSerializer;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.tools.admin.DefaultMQAdminExt;

/** DefaultMQAdminExt, the library under rocketmq-dashboard. */
final class AdminCommands {
    private static final int TIMEOUT_MS = 30_000;
    private static final Map<String, DefaultMQAdminExt> ADMINS = new HashMap<>();
    private static final Gson GSON = new GsonBuilder()
        .enableComplexMapKeySerialization()
        .registerTypeAdapter(Random.class, (JsonSerializer<Random>) // Each route holds one.
            (random, type, context) -> JsonNull.INSTANCE)
        .registerTypeHierarchyAdapter(MessageExt.class, (JsonSerializer<MessageExt>)
            (message, type, context) -> context.serialize(Messages.describe(message)))
        .registerTypeAdapter(MessageQueue.class, (JsonSerializer<MessageQueue>)
            (queue, type, context) -> new JsonPrimitive(
                queue.getTopic() + "/" + queue.getBrokerName() + "/" + queue.getQueueId()))
        .create();

    private AdminCommands() {}

    static void start(Args args) throws Exception {
        var admin = new DefaultMQAdminExt(args.text("group"), TIMEOUT_MS);
        Clients.configure(admin, args);
        admin.start();
        ADMINS.put(args.text("name"), admin);
    }

    static void stop(Args args) {
        ADMINS.remove(args.text("name")).shutdown();
    }

    /** Calls the one method that has this name and as many parameters as there are `values`. */
    static JsonElement invoke(Args args) throws Throwable {
        List<Args> values = args.list("values");
        List<Method> methods = Arrays.stream(DefaultMQAdminExt.class.getMethods())
            .filter(method -> method.getName().equals(args.text("method")))
            .filter(method -> method.getParameterCount() == values.size()).toList();
        if (methods.size() != 1) {
            throw new NoSuchMethodException(args.text("method") + " matches " + methods);
        }
        var types = methods.get(0).getGenericParameterTypes();
        Object[] arguments = new Object[types.length];
        Arrays.setAll(arguments, i -> GSON.fromJson(values.get(i).json(), types[i]));
        try {
            return GSON.toJsonTree(methods.get(0).invoke(ADMINS.get(args.text("name")), arguments));
        } catch (InvocationTargetException failure) {
            throw failure.getCause();
        }
    }

    static JsonElement track(Args args) throws Exception {
        var admin = ADMINS.get(args.text("name"));
        var message = admin.viewMessage(args.text("topic"), args.text("id"));
        return GSON.toJsonTree(admin.messageTrackDetail(message));
    }
}
