/** The shortest text that reads back as the float, laid out as Python does. Java 17's own may have spare digits. */
public Object call(Object argument) {
    if (argument == null) return null;
    double value = ((Double) argument).doubleValue(), size = Math.abs(value);
    if (Double.isNaN(value)) return "nan";
    if (Double.isInfinite(value)) return value < 0 ? "-inf" : "inf";
    if (size == 0) return "0.0";
    // Spark ships Jackson, whose fast writer gives the closest of the shortest, but never fewer than two digits.
    String shortest = com.fasterxml.jackson.core.io.NumberOutput.toString(value, true);
    if (size >= 1e-3 && size < 1e7) return shortest;
    java.math.BigDecimal number = new java.math.BigDecimal(shortest).stripTrailingZeros();
    if (size < Double.MIN_NORMAL) {
        java.math.BigDecimal single = new java.math.BigDecimal(value).round(new java.math.MathContext(1));
        if (Double.parseDouble(single.toString()) == value) number = single.stripTrailingZeros();
    }
    if (size >= 1e-4 && size < 1e16) return number.toPlainString() + (number.scale() > 0 ? "" : ".0");
    int exponent = number.precision() - number.scale() - 1;
    String mark = (exponent < 0 ? "e-" : "e+") + (Math.abs(exponent) < 10 ? "0" : "");
    return number.scaleByPowerOfTen(-exponent).toPlainString() + mark + Math.abs(exponent);
}
