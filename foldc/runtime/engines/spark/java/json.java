import org.apache.spark.sql.catalyst.expressions.GenericRow;

/** Whether a text is JSON, and what `result` makes of its value at a path, as in json_paths.py. */
public Object call(Object text, Object path) {
    if (text == null) return null;
    try {
        return new GenericRow(new Object[] {Boolean.TRUE, result(valueAt((String) text, (String) path))});
    } catch (RuntimeException notJson) {
        return new GenericRow(new Object[] {Boolean.FALSE, null});
    } catch (StackOverflowError tooDeep) {
        return new GenericRow(new Object[] {Boolean.FALSE, null});
    }
}

/** The path is a JSON list of names and indexes. */
static Object valueAt(String text, String path) {
    int[] at = {0};
    Object value = value(text, at);
    if (next(text, at) != -1) throw new IllegalArgumentException();
    for (Object part : (java.util.List) value(path, new int[1])) value = member(value, part);
    return value;
}

// A string is a String, an array a List, an object an Object[] of names and values in turn, and the rest char[].
static final java.util.regex.Pattern WORD = java.util.regex.Pattern.compile(
    "-?(?:0|[1-9][0-9]*)(?:\\.[0-9]+)?(?:[eE][+-]?[0-9]+)?|true|false|null|-?(?i:nan|infinity|inf)");
static final String HEX = "0123456789ABCDEF", ESCAPES = "\"\\bfnrt/", ESCAPED = "\"\\\b\f\n\r\t/";

/** The next character that is not white space, which stays to be taken, or -1 at the end. */
static int next(String text, int[] at) {
    while (at[0] < text.length() && " \t\n\r".indexOf(text.charAt(at[0])) >= 0) at[0]++;
    return at[0] < text.length() ? (int) text.charAt(at[0]) : -1;
}

static void take(String text, int[] at, char wanted) {
    if (next(text, at) != wanted) throw new IllegalArgumentException();
    at[0]++;
}

static Object value(String text, int[] at) {
    int first = next(text, at);
    if (first == '"') return string(text, at);
    if (first != '[' && first != '{') {
        java.util.regex.Matcher word = WORD.matcher(text).region(at[0], text.length());
        if (!word.lookingAt()) throw new IllegalArgumentException();
        at[0] = word.end();
        return first == 'n' && word.group().equals("null") ? null : word.group().toCharArray();
    }
    int closer = first + 2;
    java.util.ArrayList items = new java.util.ArrayList();
    at[0]++;
    while (next(text, at) != closer) {
        if (first == '{') {
            items.add(string(text, at));
            take(text, at, ':');
        }
        items.add(value(text, at));
        if (next(text, at) != closer) take(text, at, ',');
    }
    at[0]++;
    return first == '{' ? (Object) items.toArray() : (Object) items;
}

static String string(String text, int[] at) {
    take(text, at, '"');
    StringBuilder found = new StringBuilder();
    boolean halfWay = false;
    while (true) {
        char each = text.charAt(at[0]++);
        boolean ends = each == '"';
        if (each < ' ') throw new IllegalArgumentException();
        if (each == '\\' && text.charAt(at[0]) == 'u') {
            String digits = text.substring(at[0] + 1, at[0] + 5);
            if (!digits.matches("[0-9a-fA-F]+")) throw new IllegalArgumentException();
            each = (char) Integer.parseInt(digits, 16);
            at[0] += 5;
        } else if (each == '\\') {
            each = ESCAPED.charAt(ESCAPES.indexOf(text.charAt(at[0]++)));
        }
        if (halfWay != Character.isLowSurrogate(each)) throw new IllegalArgumentException();
        if (ends) return found.toString();
        halfWay = Character.isHighSurrogate(each);
        found.append(each);
    }
}

static Object member(Object value, Object part) {
    if (value instanceof Object[]) {
        Object[] members = (Object[]) value;
        for (int at = 0; at < members.length; at += 2) if (part.equals(members[at])) return members[at + 1];
    } else if (value instanceof java.util.List && part instanceof char[]) {
        java.util.List items = (java.util.List) value;
        int index = Integer.parseInt(new String((char[]) part));
        if (index >= -items.size() && index < items.size()) return items.get(index < 0 ? index + items.size() : index);
    }
    return null;
}

static StringBuilder write(Object value, StringBuilder out) {
    if (value == null) return out.append("null");
    if (value instanceof char[]) return out.append(word(new String((char[]) value)));
    if (value instanceof String) {
        out.append('"');
        for (char each : ((String) value).toCharArray()) {
            int escape = each == '/' ? -1 : ESCAPED.indexOf(each);
            if (escape >= 0) out.append('\\').append(ESCAPES.charAt(escape));
            else if (each < ' ') out.append('\\').append("u00" + each / 16).append(HEX.charAt(each % 16));
            else out.append(each);
        }
        return out.append('"');
    }
    boolean isObject = value instanceof Object[];
    Object[] items = isObject ? (Object[]) value : ((java.util.List) value).toArray();
    out.append(isObject ? '{' : '[');
    for (int at = 0; at < items.length; at++) {
        if (at > 0) out.append(isObject && at % 2 == 1 ? ':' : ',');
        write(items[at], out);
    }
    return out.append(isObject ? '}' : ']');
}

static String word(String written) {
    if (written.equals("-0")) return "0";
    boolean isNumber = Character.isDigit(written.charAt(written.length() - 1));
    if (!isNumber || written.indexOf('.') + written.indexOf('e') + written.indexOf('E') == -3) return written;
    double value = Double.parseDouble(written), size = Math.abs(value);
    if (Double.isInfinite(value)) return written;
    String shortest = com.fasterxml.jackson.core.io.NumberOutput.toString(value, true);
    if (size == 0) return shortest;
    java.math.BigDecimal number = new java.math.BigDecimal(shortest).stripTrailingZeros();
    if (size < Double.MIN_NORMAL) {
        java.math.BigDecimal single = new java.math.BigDecimal(value).round(new java.math.MathContext(1));
        if (Double.parseDouble(single.toString()) == value) number = single.stripTrailingZeros();
    }
    if (size >= 1e-6 && size < 1e21) return number.toPlainString() + (number.scale() > 0 ? "" : ".0");
    int exponent = number.precision() - number.scale() - 1;
    return number.scaleByPowerOfTen(-exponent).toPlainString() + "e" + exponent;
}
