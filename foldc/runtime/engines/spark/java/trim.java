/** A text without ASCII white space at either end. Spark's `btrim` makes an object of each character. */
public Object call(Object first) {
    if (first == null) return null;
    byte[] text = (byte[]) first;
    int start = 0, end = text.length;
    while (start < end && isSpace(text[start])) start++;
    while (start < end && isSpace(text[end - 1])) end--;
    return UTF8String.fromBytes(text, start, end - start);
}

private static boolean isSpace(byte code) {
    return code == ' ' || code >= '\t' && code <= '\r';
}
