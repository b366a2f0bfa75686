/** A text in upper or lower case. Null if it goes beyond Cyrillic, where Java's tables depend on its version. */
public Object call(Object first, Object second) {
    if (first == null) return null;
    byte[] text = (byte[]) first, result = new byte[text.length];
    boolean toUpper = ((Boolean) second).booleanValue();
    int from = toUpper ? 'a' : 'A', seen = 0;
    for (int at = 0; at < text.length; at++) {
        int letter = text[at];
        seen |= letter;
        // Both differences are negative just for the letters to change, so there is no branch to mispredict.
        result[at] = (byte) (letter ^ (from - 1 - letter & letter - from - 26) >> 31 & 32);
    }
    if (seen >= 0) return UTF8String.fromBytes(result);
    char[] letters = new String(text, java.nio.charset.StandardCharsets.UTF_8).toCharArray();
    for (int at = 0; at < letters.length; at++) {
        char letter = letters[at];
        if (letter >= 0x530) return null;
        if (!toUpper) letters[at] = Character.toLowerCase(letter);
        else letters[at] = letter == 0xDF ? (char) 0x1E9E : Character.toUpperCase(letter);
    }
    return UTF8String.fromString(new String(letters));
}
