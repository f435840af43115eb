package driver;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.StringReader;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.apache.rocketmq.broker.filter.MessageEvaluationContext;
import org.apache.rocketmq.common.message.MessageDecoder;
import org.apache.rocketmq.filter.FilterFactory;
import org.apache.rocketmq.filter.expression.Expression;
import org.apache.rocketmq.filter.expression.MQFilterException;
import org.apache.rocketmq.filter.parser.ParseException;
import org.apache.rocketmq.filter.parser.SelectorParser;
import org.apache.rocketmq.filter.parser.Token;
import org.apache.rocketmq.filter.parser.TokenMgrError;

/** Answers the lines that sql_tool.c reads, by Apache's filter; "junk" if it left text unread. */
public final class SqlOracle {
    private SqlOracle() {}

    public static void main(String[] args) throws IOException, ParseException {
        PrintStream answers = System.out;
        System.setOut(System.err); // Apache logs there.
        BufferedReader in =
                new BufferedReader(new InputStreamReader(System.in, StandardCharsets.US_ASCII));
        StringBuilder out = new StringBuilder();
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            String[] halves = line.split(" ", -1);
            out.append(answer(decode(halves[0]), decode(halves[1]))).append('\n');
        }
        answers.print(out);
    }

    private static String decode(String hex) {
        byte[] bytes = new byte[hex.length() / 2];
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = (byte) Integer.parseInt(hex, 2 * i, 2 * i + 2, 16);
        }
        return new String(bytes, StandardCharsets.UTF_8);
    }

    private static String answer(String text, String properties) throws ParseException {
        Expression compiled;
        try {
            compiled = FilterFactory.INSTANCE.get("SQL92").compile(text);
        } catch (MQFilterException e) {
            return "refused";
        }
        if (leavesJunk(text)) {
            return "junk";
        }
        Map<String, String> map = MessageDecoder.string2messageProperties(properties);
        try {
            Object result = compiled.evaluate(new MessageEvaluationContext(map));
            return result == null ? "unknown" : result.toString();
        } catch (Exception e) {
            return "error";
        }
    }

    /** A comment with no line end after it is left unread too, but is no junk. */
    private static boolean leavesJunk(String text) throws ParseException {
        SelectorParser parser = new SelectorParser(new StringReader(text));
        parser.JmsSelector();
        try {
            Token next = parser.getToken(1);
            return next.kind != SelectorParser.EOF && !beginsComment(next, parser.getToken(2));
        } catch (TokenMgrError e) {
            return true;
        }
    }

    private static boolean beginsComment(Token first, Token second) {
        return first.image.equals("-")
                && second.image.equals("-")
                && second.beginLine == first.beginLine
                && second.beginColumn == first.beginColumn + 1;
    }
}
