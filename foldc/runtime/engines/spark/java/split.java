/** The pieces of a text between separators, which are not empty. Spark's `split` decodes and encodes each piece. */
public Object call(Object first, Object second) {
    if (first == null) return null;
    byte[] text = (byte[]) first, separator = (byte[]) second;
    Object[] pieces = new Object[16];
    int count = 0, start = 0;
    for (int at = 0; at + separator.length <= text.length; at++) {
        if (text[at] != separator[0]) continue;
        int matched = 1;
        while (matched < separator.length && text[at + matched] == separator[matched]) matched++;
        if (matched < separator.length) continue;
        pieces[count++] = UTF8String.fromBytes(text, start, at - start);
        if (count == pieces.length) pieces = java.util.Arrays.copyOf(pieces, 2 * count);
        start = at + matched;
        at = start - 1;
    }
    pieces[count++] = UTF8String.fromBytes(text, start, text.length - start);
    return java.util.Arrays.copyOf(pieces, count);
}
