/** The loop is one that the JVM vectorizes, while Spark's own check takes a branch for each byte. */
static boolean isUtf8(byte[] line) {
    int seen = 0;
    for (int at = 0; at < line.length; at++) seen |= line[at];
    return seen >= 0 || UTF8String.fromBytes(line).isValid();
}
