/** Ends the reading of a split. The driver finds out why from this member of the split's outcome. */
final class BadInput extends RuntimeException {
    final String key, value;

    BadInput(String key, String value) {
        super("an input needs a closer look");
        this.key = key;
        this.value = value;
    }
}
