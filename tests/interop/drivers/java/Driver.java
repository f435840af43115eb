package driver;

import com.google.gson.Gson;
import com.google.gson.JsonParser;
import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.Map;

/** Runs the command "area.verb" as the static method AreaCommands.verb(Args). See driver.py. */
public final class Driver {
    private static final Gson GSON = new Gson();
    private static final PrintStream OUT =
        new PrintStream(new FileOutputStream(FileDescriptor.out), true, StandardCharsets.UTF_8);

    private Driver() {}

    public static void main(String[] unused) throws IOException {
        System.setOut(System.err); // Libraries print there too.
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            OUT.println(GSON.toJson(answer(new Args(JsonParser.parseString(line)))));
        }
        Runtime.getRuntime().halt(0);
    }

    /** Reports an event of the named actor, from any thread. */
    static void emit(String name, Object event) {
        OUT.println(GSON.toJson(Map.of("name", name, "event", event)));
    }

    private static Map<String, Object> answer(Args args) {
        String[] command = args.text("command").split("\\.");
        String area = Character.toUpperCase(command[0].charAt(0)) + command[0].substring(1);
        try {
            Object result = Class.forName("driver." + area + "Commands")
                .getDeclaredMethod(command[1], Args.class)
                .invoke(null, args);
            return Collections.singletonMap("result", result);
        } catch (ReflectiveOperationException failure) {
            failure.printStackTrace();
            boolean wrapped = failure instanceof InvocationTargetException;
            return Map.of("error", String.valueOf(wrapped ? failure.getCause() : failure));
        }
    }
}
