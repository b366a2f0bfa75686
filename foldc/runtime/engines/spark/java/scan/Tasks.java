import java.io.IOException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.util.AccumulatorV2;
import org.apache.spark.util.SerializableConfiguration;

/** The splits that one task reads, as JSON, and the hosts that hold the first. */
final class Task implements InputPartition {
    static final long serialVersionUID = 1L;
    final String splits;
    private final String[] hosts;

    Task(String splits, String[] hosts) {
        this.splits = splits;
        this.hosts = hosts;
    }

    public String[] preferredLocations() {
        return hosts;
    }
}

/** What all the tasks of a scan share. */
final class Tasks implements PartitionReaderFactory {
    static final long serialVersionUID = 1L;
    final String settings;
    /** The columns that the query uses. */
    final int[] wanted;
    final AccumulatorV2 outcomes;
    final SerializableConfiguration hadoop;

    Tasks(String settings, int[] wanted, AccumulatorV2 outcomes, SerializableConfiguration hadoop) {
        this.settings = settings;
        this.wanted = wanted;
        this.outcomes = outcomes;
        this.hadoop = hadoop;
    }

    public PartitionReader createReader(InputPartition task) {
        return new TaskReader(this, Setting.parsed(((Task) task).splits));
    }
}

/** Gives the rows of a task's splits, and the driver the outcome of each. */
final class TaskReader implements PartitionReader {
    private final Tasks scan;
    private final Setting settings, splits;
    private final Column[] columns, exactColumns;
    private final Object[] row, given;
    private final InternalRow result;
    private SplitReader reader;
    private int started;

    TaskReader(Tasks scan, Setting splits) {
        this.scan = scan;
        this.splits = splits;
        settings = Setting.parsed(scan.settings);
        columns = columns(settings.get("columns"), scan.wanted);
        exactColumns = columns(settings.get("exact_columns"), scan.wanted);
        row = new Object[columns.length];
        given = new Object[scan.wanted.length];
        result = new GenericInternalRow(given);
    }

    private static Column[] columns(Setting declared, int[] wanted) {
        boolean[] isWanted = new boolean[declared.size()];
        for (int column : wanted) isWanted[column] = true;
        Column[] columns = new Column[isWanted.length];
        for (int column = 0; column < columns.length; column++)
            columns[column] = new Column(declared.get(column), isWanted[column]);
        return columns;
    }

    public boolean next() throws IOException {
        while (reader != null || started < splits.size()) {
            try {
                if (reader == null) {
                    reader = new SplitReader(
                        settings, new Split(splits.get(started++), scan.hadoop.value()), row, exactColumns);
                    reader.start(columns);
                }
                if (reader.next()) return true;
            } catch (BadInput trouble) {
                // A survey goes on to the other splits, so that the driver can name the first fault of all.
                if (!settings.get("is_survey").asBoolean()) throw trouble;
                reader.outcome.put(trouble.key, trouble.value);
            }
            SplitReader ended = reader;
            close();
            scan.outcomes.add(new Setting(ended.outcome).asJson());
        }
        return false;
    }

    public Object get() {
        for (int place = 0; place < given.length; place++) given[place] = row[scan.wanted[place]];
        return result;
    }

    public void close() throws IOException {
        SplitReader open = reader;
        reader = null;
        if (open != null) open.close();
    }
}
