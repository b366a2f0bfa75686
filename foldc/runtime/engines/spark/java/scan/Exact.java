import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.hadoop.fs.FSDataInputStream;

/**
 * The exact reader, in a Python process. exact_process.py describes the messages. As a stream, it gives a file's text.
 */
final class Exact extends InputStream {
    static final int FILE = 'F', RECORDS = 'R', TAIL = 'T', DECODE = 'D', WHOLE = 'W', STORED = 'S';
    static final int ROW = 'r', BAD = 'b', TEXT = 't', WANT = 'w', FAILED = 'f', SHORT = 's', DONE = 'd';
    /** The processes that await a task, by their program. Each ends with the JVM, when its input closes. */
    private static final ConcurrentHashMap IDLE = new ConcurrentHashMap();

    /** The last message, with a line end after it. */
    byte[] message;
    int size;
    private final String python;
    private final ConcurrentLinkedQueue idle;
    private final Process process;
    private final DataInputStream from;
    private final DataOutputStream to;
    private Split split;
    private FSDataInputStream stored;
    private boolean isBusy;
    private int textLeft;

    private Exact(String python, byte[] program, ConcurrentLinkedQueue idle) throws IOException {
        this.python = python;
        this.idle = idle;
        String start = "import sys; sys.path[:] = filter(None, sys.path); import zlib; "
            + "exec(zlib.decompress(sys.stdin.buffer.read(" + program.length + ")))";
        process = new ProcessBuilder(new String[] {python, "-c", start})
                      .redirectError(ProcessBuilder.Redirect.INHERIT)
                      .start();
        from = new DataInputStream(new BufferedInputStream(process.getInputStream(), 1 << 13));
        to = new DataOutputStream(process.getOutputStream());
        to.write(program);
    }

    static Exact of(Setting settings, Split split) {
        String python = settings.get("python").asText(), program = settings.get("program").asText();
        IDLE.putIfAbsent(python + program.hashCode(), new ConcurrentLinkedQueue());
        ConcurrentLinkedQueue idle = (ConcurrentLinkedQueue) IDLE.get(python + program.hashCode());
        Exact exact = (Exact) idle.poll();
        try {
            if (exact == null || !exact.process.isAlive())
                exact = new Exact(python, Base64.getDecoder().decode(program), idle);
        } catch (IOException error) {
            throw lost(python);
        }
        exact.split = split;
        exact.send(FILE, Base64.getDecoder().decode(split.file.get("pickled").asText()));
        return exact;
    }

    private static RuntimeException lost(String python) {
        return new IllegalStateException("a worker's `" + python
            + "` did not start, or ended early. Workers need Python 3.11 "
            + "or later to read this input; spark.pyspark.python or PYSPARK_PYTHON names it");
    }

    void ask(int kind, byte[] content) {
        isBusy = true;
        send(kind, content);
    }

    private void send(int kind, byte[] content) {
        try {
            to.write(kind);
            to.writeInt(content.length);
            to.write(content);
            to.flush();
        } catch (IOException error) {
            throw lost(python);
        }
    }

    /** The kind of the next message that is part of the answer. Throws BadInput for a failure. */
    int next() throws IOException {
        while (true) {
            int kind = receive();
            if (kind == WANT) send(STORED, storedBytes(ByteBuffer.wrap(message)));
            isBusy = kind != DONE && kind != FAILED && kind != SHORT;
            if (kind == FAILED) throw new BadInput("failure", text());
            if (kind == SHORT) throw new BadInput("needs", "exact");
            if (kind != WANT) return kind;
        }
    }

    private int receive() {
        try {
            int kind = from.readByte();
            size = from.readInt();
            textLeft = kind == TEXT ? size : 0;
            message = new byte[size - textLeft + 1];
            from.readFully(message, 0, size - textLeft);
            message[size - textLeft] = '\n';
            return kind;
        } catch (IOException error) {
            throw lost(python);
        }
    }

    String text() {
        return new String(message, 0, size, StandardCharsets.UTF_8);
    }

    /** Python cannot reach the cluster's file systems. */
    private byte[] storedBytes(ByteBuffer wanted) throws IOException {
        long offset = wanted.getLong();
        byte[] bytes = new byte[wanted.getInt()];
        if (stored == null) stored = split.open();
        stored.seek(offset);
        stored.readFully(bytes);
        return bytes;
    }

    public int read(byte[] bytes, int start, int most) throws IOException {
        while (textLeft == 0)
            if (next() == DONE) return -1;
        int count = from.read(bytes, start, Math.min(most, textLeft));
        if (count < 0) throw lost(python);
        textLeft -= count;
        return count;
    }

    public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 255;
    }

    public void close() throws IOException {
        FSDataInputStream open = stored;
        stored = null;
        split = null;
        if (isBusy)
            process.destroyForcibly();
        else
            idle.add(this);
        if (open != null) open.close();
    }
}
