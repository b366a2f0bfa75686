import org.apache.hadoop.mapred.TaskCompletionEvent;
import org.apache.hadoop.streaming.StreamJob;
import org.apache.hadoop.util.ToolRunner;

/** Hadoop Streaming's own client, which kills its job when standard input ends, as it does when the driver dies. */
public final class Submit extends StreamJob implements Runnable {
    public static void main(String[] arguments) throws Exception {
        Submit job = new Submit();
        Thread watch = new Thread(job);
        watch.setDaemon(true);
        watch.start();
        int status = ToolRunner.run(job, arguments);
        if (status != 0 && job.running_ != null) job.showFailures();
        System.exit(status);
    }

    public void run() {
        try {
            while (System.in.read() >= 0) continue;
            // A job that is being submitted cannot be killed yet.
            while (running_ == null) Thread.sleep(100);
            running_.killJob();
        } catch (Exception error) {
            error.printStackTrace();
        }
    }

    /** Whatever the level of the log. */
    private void showFailures() throws Exception {
        System.err.println(running_.getFailureInfo());
        for (int seen = 0, more = 1; more > 0; seen += more) {
            TaskCompletionEvent[] events = running_.getTaskCompletionEvents(seen);
            for (TaskCompletionEvent event : events) {
                if (!event.getTaskStatus().name().endsWith("FAILED")) continue;
                for (String reason : running_.getTaskDiagnostics(event.getTaskAttemptId())) System.err.println(reason);
                return;
            }
            more = events.length;
        }
    }
}
