import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;

/** A share of a file. Its records are those from `boundary(start)` up to `boundary(end)`. */
final class Split {
    private static final int TELLING_RECORDS = 16, MOST_TRIES = 10000;

    final Setting file;
    final int number;
    /** The end is -1 for the last split of a file. */
    final long start, end;
    private final Configuration settings;

    Split(Setting split, Configuration settings) {
        this.settings = settings;
        file = split.get("file");
        number = split.get("number").asInt();
        start = split.get("start").asLong();
        end = split.get("end").asLong();
    }

    /** The local file system would look for checksum files, and leave new ones. */
    FileSystem systemOf(Path path) throws IOException {
        FileSystem system = path.getFileSystem(settings);
        return system instanceof LocalFileSystem ? ((LocalFileSystem) system).getRawFileSystem() : system;
    }

    FSDataInputStream open() throws IOException {
        Path path = new Path(file.get("uri").asText());
        return systemOf(path).open(path);
    }

    /**
     * Where the first record after an offset starts. If records may span lines this is a guess: the first line from
     * which several in a row have the right shape. The split before it finds out whether the guess was right.
     */
    long boundary(FSDataInputStream stream, long offset, Format format) throws IOException {
        stream.seek(offset - 1);
        Window window = new Window(stream, offset - 1);
        if (window.hasLine()) window.skipLine();
        long first = window.position(), guess = first;
        int fitting = 0;
        for (int tries = 0; format.spansLines() && fitting < TELLING_RECORDS && window.hasLine(); tries++) {
            if (tries == MOST_TRIES) return first;
            if (format.isSkipped(window)) {
                window.skipLine();
            } else if (format.find(window)) {
                fitting++;
                window.at = format.next;
            } else {
                fitting = 0;
                window.skipLine();
                guess = window.position();
            }
        }
        return guess;
    }
}
