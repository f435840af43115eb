package driver;

import com.google.gson.JsonElement;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A command's arguments. An absent text is null, an absent flag false and an absent map empty. */
record Args(JsonElement json) {
    boolean has(String key) {
        return get(key) != null;
    }

    String text(String key) {
        return has(key) ? get(key).getAsString() : null;
    }

    boolean flag(String key) {
        return has(key) && get(key).getAsBoolean();
    }

    long number(String key) {
        return get(key).getAsLong();
    }

    List<Args> list(String key) {
        return get(key).getAsJsonArray().asList().stream().map(Args::new).toList();
    }

    Map<String, String> map(String key) {
        Map<String, String> map = new HashMap<>();
        if (has(key)) {
            get(key).getAsJsonObject().asMap().forEach((k, v) -> map.put(k, v.getAsString()));
        }
        return map;
    }

    private JsonElement get(String key) {
        return json.getAsJsonObject().get(key);
    }
}
