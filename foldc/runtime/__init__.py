"""Code that emitted programs run on. A program carries the modules that it imports, whole."""
