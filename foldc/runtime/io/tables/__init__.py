"""Tables and databases, each as a format with its own source and sink."""
