import java.nio.charset.StandardCharsets;
import java.util.Locale;

/** A declared column, or a field or item inside one. */
final class Column {
    /** In the order of KINDS in scan_settings.py. */
    static final int TEXT = 0, INT = 1, FLOAT = 2, DECIMAL = 3, BOOL = 4, DATE = 5, TIMESTAMP = 6;
    static final int LIST = 7, RECORD = 8, JSON = 9;

    final byte[] key;
    final String caseless;
    final int kind, precision, scale;
    /** The fields of a record, or the one item of a list. */
    final Column[] parts;
    /** A value that the query does not use is checked, but need not be built. */
    final boolean isWanted;

    Column(Setting column, boolean isWanted) {
        // A column without a name is not in the file, so it gets a key that is not UTF-8.
        this.key = column.get("name").isNull() ? new byte[] {-1} : Bytes.of(column.get("name"));
        this.caseless = caseless(key, 0, key.length);
        this.kind = column.get("kind").asInt();
        this.precision = column.get("precision").asInt();
        this.scale = column.get("scale").asInt();
        this.isWanted = isWanted;
        this.parts = new Column[column.get("parts").size()];
        for (int part = 0; part < parts.length; part++)
            parts[part] = new Column(column.get("parts").get(part), isWanted);
    }

    /** The same for any two names that differ only by case. */
    static String caseless(byte[] bytes, int start, int end) {
        String name = new String(bytes, start, end - start, StandardCharsets.UTF_8);
        return name.toLowerCase(Locale.ROOT).toUpperCase(Locale.ROOT);
    }
}
