import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Collections;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.BlockLocation;
import org.apache.hadoop.fs.Path;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.read.Statistics;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.connector.read.SupportsReportStatistics;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.apache.spark.util.AccumulatorContext;
import org.apache.spark.util.AccumulatorV2;
import org.apache.spark.util.SerializableConfiguration;

/** The scanner as a data source. Its options come from scan.py. */
public final class Source implements TableProvider {
    public StructType inferSchema(CaseInsensitiveStringMap options) {
        return StructType.fromDDL((String) options.get("schema"));
    }

    public Table getTable(StructType schema, Transform[] partitioning, Map options) {
        return new Input(schema, options);
    }
}

final class Input implements SupportsRead {
    final StructType schema;
    final Map options;

    Input(StructType schema, Map options) {
        this.schema = schema;
        this.options = options;
    }

    public String name() {
        return (String) options.get("name");
    }

    public StructType schema() {
        return schema;
    }

    public Set capabilities() {
        return Collections.singleton(TableCapability.BATCH_READ);
    }

    public ScanBuilder newScanBuilder(CaseInsensitiveStringMap given) {
        return new InputScan(this);
    }
}

final class InputScan implements SupportsPushDownRequiredColumns, SupportsReportStatistics, Statistics, Batch {
    private final Input input;
    private final Configuration hadoop = SparkContext.getOrCreate().hadoopConfiguration();
    private int[] wanted;

    InputScan(Input input) {
        this.input = input;
        pruneColumns(input.schema);
    }

    private String option(String name) {
        return (String) input.options.get(name);
    }

    public void pruneColumns(StructType required) {
        String[] names = required.fieldNames();
        wanted = new int[names.length];
        for (int place = 0; place < names.length; place++) wanted[place] = input.schema.fieldIndex(names[place]);
    }

    public StructType readSchema() {
        StructType schema = new StructType();
        for (int column : wanted) schema = schema.add(input.schema.fields()[column]);
        return schema;
    }

    public Scan build() {
        return this;
    }

    public String description() {
        return input.name();
    }

    public Batch toBatch() {
        return this;
    }

    public Statistics estimateStatistics() {
        return this;
    }

    public OptionalLong sizeInBytes() {
        return OptionalLong.of(Long.parseLong(option("size")));
    }

    public OptionalLong numRows() {
        return OptionalLong.empty();
    }

    public InputPartition[] planInputPartitions() {
        Setting tasks = Setting.parsed(option("tasks"));
        InputPartition[] planned = new InputPartition[tasks.size()];
        for (int task = 0; task < planned.length; task++)
            planned[task] = new Task(tasks.get(task).asJson(), hosts(tasks.get(task).get(0)));
        return planned;
    }

    private String[] hosts(Setting split) {
        String uri = split.get("file").get("uri").asText();
        if (!uri.startsWith("hdfs:")) return new String[0];
        try {
            Path path = new Path(uri);
            BlockLocation[] blocks =
                path.getFileSystem(hadoop).getFileBlockLocations(path, split.get("start").asLong(), 1L);
            return blocks.length > 0 ? blocks[0].getHosts() : new String[0];
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    public PartitionReaderFactory createReaderFactory() {
        AccumulatorV2 outcomes = (AccumulatorV2) AccumulatorContext.get(Long.parseLong(option("outcomes"))).get();
        return new Tasks(option("settings"), wanted, outcomes, new SerializableConfiguration(hadoop));
    }
}
