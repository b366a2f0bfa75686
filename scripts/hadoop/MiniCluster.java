import java.io.File;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.mapreduce.v2.MiniMRYarnCluster;

/** `MiniCluster SCRATCH FOLDER COMMAND...` runs the command in FOLDER, with HADOOP_CONF_DIR set to a new cluster. */
public class MiniCluster {
  public static void main(String[] arguments) {
    int status = 1;
    try {
      status = run(arguments);
    } catch (Throwable error) {
      error.printStackTrace();
    }
    // The servers' threads would keep the process alive.
    System.exit(status);
  }

  private static int run(String[] arguments) throws Exception {
    Path folder = Path.of(arguments[0]);
    // The servers log to standard output, which the command still has.
    System.setOut(new PrintStream(folder.resolve("cluster.log").toFile()));
    Configuration settings = new Configuration();
    for (String daemon : new String[] {"yarn.resourcemanager", "yarn.nodemanager", "mapreduce.jobhistory"}) {
      settings.set(daemon + ".bind-host", "127.0.0.1");
    }
    settings.set("hadoop.tmp.dir", folder.resolve("tmp").toString());
    settings.set("yarn.nodemanager.disk-health-checker.enable", "false");
    settings.set("yarn.app.mapreduce.am.staging-dir", "/staging");
    settings.set("mapreduce.application.classpath", System.getProperty("java.class.path"));
    String quickStart = "-Xmx512m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC";
    settings.set("yarn.app.mapreduce.am.command-opts", quickStart);
    settings.set("mapred.child.java.opts", quickStart);
    // One retry shows that tasks are safe to run again.
    settings.set("mapreduce.map.maxattempts", "2");
    settings.set("mapreduce.reduce.maxattempts", "2");

    MiniDFSCluster hdfs = new MiniDFSCluster.Builder(settings, folder.resolve("hdfs").toFile()).build();
    hdfs.waitActive();
    settings.set("fs.defaultFS", hdfs.getURI().toString());
    MiniMRYarnCluster yarn = new MiniMRYarnCluster("foldc", 1);
    yarn.init(settings);
    yarn.start();

    // Otherwise containers would get the client's jars, as they do not on a real cluster.
    Configuration forClients = new Configuration(yarn.getConfig());
    forClients.setBoolean("yarn.is.minicluster", false);
    // It names a class that only the test jars have, and Spark would look for that.
    forClients.unset("net.topology.node.switch.mapping.impl");
    File conf = Files.createDirectory(folder.resolve("conf")).toFile();
    for (String name : new String[] {"core-site.xml", "mapred-site.xml", "yarn-site.xml"}) {
      try (OutputStream file = Files.newOutputStream(conf.toPath().resolve(name))) {
        forClients.writeXml(file);
      }
    }
    ProcessBuilder command = new ProcessBuilder(Arrays.copyOfRange(arguments, 2, arguments.length));
    command.directory(new File(arguments[1])).inheritIO().environment().put("HADOOP_CONF_DIR", conf.toString());
    int status = command.start().waitFor();
    yarn.stop();
    hdfs.shutdown();
    return status;
  }
}
