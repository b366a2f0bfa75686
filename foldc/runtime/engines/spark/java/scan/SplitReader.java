import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.Path;

/** Reads the rows of one split. The records that it cannot vouch for go to the exact reader, some at a time. */
final class SplitReader {
    private static final int DOUBTFUL_BYTES = 1 << 17, TAIL_BYTES = 1 << 16;
    private static final byte[] BYTE_ORDER_MARK = {(byte) 0xef, (byte) 0xbb, (byte) 0xbf};

    /** What the driver learns of the split. Its lines are counted from its own start. */
    final Map outcome = new HashMap();
    private final Setting settings;
    private final Split split;
    private final Object[] row, absent;
    private final Column[] exactColumns;
    private final Json exactJson;
    private final ByteArrayOutputStream doubtful = new ByteArrayOutputStream();
    private Format format;
    private InputStream stream;
    private Window window;
    private Exact exact;
    private OutputStream rejects;
    private boolean isScanning, isAnswering, endsWithFooter;
    private long stop = Long.MAX_VALUE, lines, rows, rejected, doubts;
    /** The last record, as a place in the window or, once that has moved, as a copy. */
    private int lastStart, lastEnd;
    private byte[] last;

    SplitReader(Setting settings, Split split, Object[] row, Column[] exactColumns) {
        this.settings = settings;
        this.split = split;
        this.row = row;
        this.exactColumns = exactColumns;
        exactJson = new Json(new Values(settings.get("exact_spelling")));
        absent = new Object[row.length];
        outcome.put("split", split.number);
    }

    void start(Column[] columns) throws IOException {
        String way = split.file.get("way").asText();
        if (way.equals("exact")) {
            ask(Exact.WHOLE, new byte[0]);
            return;
        }
        byte[] values = (split.file.get("absent").asText() + "\n").getBytes(StandardCharsets.UTF_8);
        takeExact(values, values.length - 1, absent);
        Setting layout = split.file.get("layout");
        Values spelling = new Values(settings.get("spelling"));
        format =
            layout.get("width").isNull() ? new Format(layout, columns, spelling) : new Csv(layout, columns, spelling);
        endsWithFooter = split.end < 0 && layout.get("has_footer").asBoolean();
        window = way.equals("decoded") ? decodedText() : storedText();
        if (split.start == 0) skipHead(layout.get("head_lines").asInt());
        isScanning = true;
    }

    private Window decodedText() {
        Exact decoder = Exact.of(settings, split);
        stream = decoder;
        decoder.ask(Exact.DECODE, new byte[0]);
        return new Window(decoder, 0L);
    }

    private Window storedText() throws IOException {
        FSDataInputStream stored = split.open();
        stream = stored;
        if (split.end >= 0) stop = split.boundary(stored, split.end, format);
        long first = split.start == 0 ? 0L : split.boundary(stored, split.start, format);
        stored.seek(first);
        return new Window(stored, first);
    }

    private void skipHead(int count) throws IOException {
        if (window.hasLine() && Bytes.holds(window.bytes, 0, BYTE_ORDER_MARK)) {
            window.at = window.filled == BYTE_ORDER_MARK.length ? window.limit : BYTE_ORDER_MARK.length;
        }
        for (; lines < count && window.hasLine(); lines++) window.skipLine();
    }

    /** Fills the row, if there is another. */
    boolean next() throws IOException {
        while (isAnswering || isScanning) {
            if (isAnswering ? takeAnswer() : scanRecord()) {
                rows++;
                return true;
            }
        }
        if (window != null && split.end >= 0 && window.position() != stop) throw new BadInput("needs", "whole");
        return false;
    }

    private boolean scanRecord() throws IOException {
        if (window.limit - window.at <= TAIL_BYTES && !prepareWindow()) return false;
        if (window.position() >= stop) return endScan(Exact.RECORDS);
        if (format.isSkipped(window)) {
            window.skipLine();
            lines++;
            return false;
        }
        long before = window.position() - window.at;
        boolean isSound = format.find(window);
        int start = window.at;
        // Only a record of several lines moves the window, and then it is the last one itself.
        if (window.position() - start != before) lastEnd = lastStart;
        isSound = isSound && window.isUtf8(format.next) && format.read(window.bytes, start, row);
        if (isSound || !format.mayBeBlank(window.bytes, start)) {
            lastStart = start;
            lastEnd = format.end;
        }
        if (!isSound) doubt(start, format.next);
        window.at = format.next;
        lines += format.lines;
        if (doubtful.size() > DOUBTFUL_BYTES) askAboutDoubts(Exact.RECORDS);
        for (int column = 0; isSound && column < row.length; column++)
            if (row[column] == Json.MISSING) row[column] = absent[column];
        return isSound;
    }

    /** Keeps enough in view to see a footer coming. False if the scan has ended. */
    private boolean prepareWindow() throws IOException {
        while (!window.hasEnded && window.limit - window.at <= (endsWithFooter ? TAIL_BYTES : 0)) {
            keepLast();
            window.extend();
        }
        if (!endsWithFooter || window.limit - window.at > TAIL_BYTES)
            return window.at < window.limit || endScan(Exact.RECORDS);
        doubt(window.at, window.limit);
        return endScan(Exact.TAIL);
    }

    private void keepLast() {
        if (lastEnd > lastStart) last = Arrays.copyOfRange(window.bytes, lastStart, lastEnd);
        lastEnd = lastStart;
    }

    private boolean endScan(int question) {
        isScanning = false;
        keepLast();
        if (doubtful.size() > 0) askAboutDoubts(question);
        return false;
    }

    private void doubt(int start, int end) throws IOException {
        int size = Math.max(Math.min(end, window.filled) - start, 0);
        DataOutputStream numbers = new DataOutputStream(doubtful);
        numbers.writeLong(lines + 1);
        numbers.writeInt(size);
        doubtful.write(window.bytes, start, size);
        doubts++;
    }

    private void askAboutDoubts(int question) {
        ask(question, doubtful.toByteArray());
        doubtful.reset();
    }

    private void ask(int question, byte[] content) {
        if (exact == null) exact = Exact.of(settings, split);
        exact.ask(question, content);
        isAnswering = true;
    }

    private boolean takeAnswer() throws IOException {
        int kind = exact.next();
        isAnswering = kind != Exact.DONE;
        if (kind == Exact.BAD) reject();
        if (kind == Exact.ROW) takeExact(exact.message, exact.size, row);
        return kind == Exact.ROW;
    }

    private void takeExact(byte[] line, int size, Object[] values) {
        if (!exactJson.readObject(line, 0, size, exactColumns, values)) {
            throw new IllegalStateException(
                "cannot take this row from the exact reader: " + Bytes.ascii(line, 0, size));
        }
    }

    private void reject() throws IOException {
        if (settings.get("rejects").isNull()) throw new BadInput("bad_row", exact.text());
        if (rejects == null) {
            // Each attempt at a split has a file of its own.
            Path path = new Path(settings.get("rejects").asText() + "/bad-" + UUID.randomUUID());
            rejects = split.systemOf(path).create(path);
            outcome.put("rejects", path.getName());
        }
        rejects.write(exact.message, 0, exact.size + 1);
        rejected++;
    }

    void close() throws IOException {
        outcome.put("lines", lines);
        outcome.put("rows", rows);
        outcome.put("rejected", rejected);
        outcome.put("doubts", doubts);
        if (last != null && format instanceof Csv) outcome.put("last", lastLine());
        try {
            if (rejects != null) rejects.close();
        } finally {
            if (exact != null) exact.close();
            if (stream != null) stream.close();
        }
    }

    private String lastLine() {
        int start = last.length;
        while (start > 0 && !Bytes.isLineEnd(last[start - 1])) start--;
        return new String(last, start, last.length - start, StandardCharsets.UTF_8);
    }
}
