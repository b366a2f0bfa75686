"""Files at URIs through Hadoop's FileSystem API, for Spark and Hadoop alike, with the cluster's own connectors."""
