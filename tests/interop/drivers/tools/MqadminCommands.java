package driver;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.apache.commons.cli.Option;
import org.apache.commons.cli.Options;
import org.apache.rocketmq.srvutil.ServerUtil;
import org.apache.rocketmq.tools.command.MQAdminStartup;
import org.apache.rocketmq.tools.command.SubCommand;

/** Apache's mqadmin, run inside this JVM because starting one costs far more than a command. */
final class MqadminCommands {
    private static final int POLL_MS = 20;

    private MqadminCommands() {}

    /** Gives what it printed. A command that never ends is interrupted once `until` matches. */
    static Map<String, String> run(Args args) throws Exception {
        String[] words = args.list("words").stream()
            .map(word -> word.json().getAsString()).toArray(String[]::new);
        requireParsable(words);
        var out = new ByteArrayOutputStream();
        var err = new ByteArrayOutputStream();
        PrintStream log = System.err;
        System.setOut(new PrintStream(out, true, StandardCharsets.UTF_8));
        System.setErr(new PrintStream(err, true, StandardCharsets.UTF_8));
        try {
            var tool = new Thread(() -> MQAdminStartup.main0(words, null));
            tool.start();
            await(tool, out, args.has("until") ? Pattern.compile(args.text("until")) : null);
        } finally {
            System.setOut(log);
            System.setErr(log);
        }
        return Map.of("out", out.toString(StandardCharsets.UTF_8),
            "err", err.toString(StandardCharsets.UTF_8));
    }

    /** Each subcommand's flags. */
    static Map<String, List<Map<String, Object>>> flags(Args unused) throws Exception {
        Map<String, List<Map<String, Object>>> flags = new TreeMap<>();
        subcommands().forEach((name, command) -> {
            Collection<?> options = optionsOf(command).getOptions(); // A raw type in 4.9.
            flags.put(name, options.stream().map(option -> describe((Option) option)).toList());
        });
        return flags;
    }

    private static void await(Thread tool, ByteArrayOutputStream out, Pattern until)
        throws InterruptedException {
        for (tool.join(POLL_MS); tool.isAlive(); tool.join(POLL_MS)) {
            if (isLingering(tool)
                || until != null && until.matcher(out.toString(StandardCharsets.UTF_8)).find()) {
                tool.interrupt();
            }
        }
    }

    /** With its work done, 5.x waits up to 3 s for a thread that would end by itself. */
    private static boolean isLingering(Thread tool) {
        var calls = Arrays.toString(tool.getStackTrace());
        return calls.contains("Thread.join") && calls.contains("NettyRemotingClient.shutdown");
    }

    /** The tool would end the JVM on a wrong flag. */
    @SuppressWarnings("deprecation") // The only parser that both versions have.
    private static void requireParsable(String[] words) throws Exception {
        var command = Objects.requireNonNull(subcommands().get(words[0]), words[0]);
        new org.apache.commons.cli.PosixParser()
            .parse(optionsOf(command), Arrays.copyOfRange(words, 1, words.length));
    }

    /** Leaves the tool's list empty: each run appends to it, and commands keep state. */
    private static Map<String, SubCommand> subcommands() throws IllegalAccessException {
        var field = Arrays.stream(MQAdminStartup.class.getDeclaredFields())
            .filter(candidate -> candidate.getType() == List.class).findFirst().orElseThrow();
        field.setAccessible(true);
        List<?> list = (List<?>) field.get(null);
        list.clear();
        MQAdminStartup.initCommand();
        Map<String, SubCommand> commands = new TreeMap<>();
        list.stream().map(SubCommand.class::cast)
            .forEach(command -> commands.put(command.commandName(), command));
        list.clear();
        return commands;
    }

    private static Options optionsOf(SubCommand command) {
        return command.buildCommandlineOptions(ServerUtil.buildCommandlineOptions(new Options()));
    }

    private static Map<String, Object> describe(Option option) {
        return Map.of(
            "short", Objects.toString(option.getOpt(), ""),
            "long", Objects.toString(option.getLongOpt(), ""),
            "valued", option.hasArg(),
            "required", option.isRequired());
    }
}
