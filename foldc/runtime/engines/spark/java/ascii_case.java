/** An ASCII text in upper or lower case, or null for any other. */
public Object call(Object first, Object toUpper) {
    if (first == null) return null;
    byte[] text = (byte[]) first, result = new byte[text.length];
    int from = ((Boolean) toUpper).booleanValue() ? 'a' : 'A', seen = 0;
    for (int at = 0; at < text.length; at++) {
        int letter = text[at];
        seen |= letter;
        // Both differences are negative just for the letters to change, so there is no branch to mispredict.
        result[at] = (byte) (letter ^ (from - 1 - letter & letter - from - 26) >> 31 & 32);
    }
    return seen < 0 ? null : UTF8String.fromBytes(result);
}
