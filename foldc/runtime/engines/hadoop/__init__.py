"""What a Hadoop program runs on: the tasks' records and readers, and the driver that submits the jobs."""
