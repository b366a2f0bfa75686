"""One package for each engine that a program can run on."""
