import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;

/** A piece of the JSON that the driver sends. Janino cannot tell the methods of Jackson's own nodes apart. */
final class Setting {
    private static final ObjectMapper JSON = new ObjectMapper();
    private final Object value;

    Setting(Object value) {
        this.value = value;
    }

    static Setting parsed(String json) {
        try {
            return new Setting(JSON.readValue(json, Object.class));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    String asJson() {
        try {
            return JSON.writeValueAsString(value);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    Setting get(String key) {
        return new Setting(((Map) value).get(key));
    }

    Setting get(int place) {
        return new Setting(((List) value).get(place));
    }

    int size() {
        return ((List) value).size();
    }

    boolean isNull() {
        return value == null;
    }

    String asText() {
        return (String) value;
    }

    boolean asBoolean() {
        return ((Boolean) value).booleanValue();
    }

    int asInt() {
        return ((Number) value).intValue();
    }

    long asLong() {
        return ((Number) value).longValue();
    }
}
