/** The items of an array, as JSON. The rest of the class is in json.java. */
static Object result(Object value) {
    if (!(value instanceof java.util.List)) return null;
    Object[] items = ((java.util.List) value).toArray();
    for (int at = 0; at < items.length; at++) items[at] = write(items[at], new StringBuilder()).toString();
    return items;
}
