/** A string as its text, and any other value as JSON. The rest of the class is in json.java. */
static Object result(Object value) {
    if (value == null || value instanceof String) return value;
    return write(value, new StringBuilder()).toString();
}
