/** The keys of an object. The rest of the class is in json.java. */
static Object result(Object value) {
    if (!(value instanceof Object[])) return null;
    Object[] members = (Object[]) value, keys = new Object[members.length / 2];
    for (int at = 0; at < keys.length; at++) keys[at] = members[2 * at];
    return keys;
}
