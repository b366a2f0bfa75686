import java.io.IOException;
import org.apache.spark.unsafe.types.UTF8String;

/** Finds where each record ends, and reads it. As it stands, for formats in which a record is a line. */
class Format {
    /** Of the record last found: where its text ends, where the next starts, and how many lines it has. */
    int end, next, lines;
    final Column[] columns;
    final Json json;
    private final boolean isJson;
    private final byte[] comment;

    Format(Setting layout, Column[] columns, Values values) {
        this.columns = columns;
        json = new Json(values);
        isJson = layout.get("format").asText().equals("jsonl");
        comment = Bytes.of(layout.get("comment"));
    }

    /** Whether the line at the window's place is surely no record. */
    final boolean isSkipped(Window window) {
        return Bytes.isLineEnd(window.bytes[window.at]) ? !hasEmptyRecords()
                                                        : Bytes.holds(window.bytes, window.at, comment);
    }

    boolean hasEmptyRecords() {
        return !isJson;
    }

    /** Whether a record may go on after a line end, so that not every line is a place to start. */
    boolean spansLines() {
        return false;
    }

    /** Finds the record at the window's place, which may move. False if its shape is in doubt. */
    boolean find(Window window) throws IOException {
        findLine(window);
        return true;
    }

    final void findLine(Window window) {
        end = Bytes.lineEnd(window.bytes, window.at);
        next = Bytes.afterLineEnd(window.bytes, end);
        lines = 1;
    }

    /** Fills the row from the record last found, with Json.MISSING for what it lacks. False if a value is in doubt. */
    boolean read(byte[] bytes, int start, Object[] row) {
        if (isJson) return json.readObject(bytes, start, end, columns, row);
        java.util.Arrays.fill(row, Json.MISSING);
        row[0] = UTF8String.fromBytes(bytes, start, end - start);
        return true;
    }

    /** Whether the record last found may be a blank row. */
    boolean mayBeBlank(byte[] bytes, int start) {
        return false;
    }
}
