/** The quotient of two decimals at a scale, as text. Spark's own is rounded at a scale that their types decide. */
public Object call(Object dividend, Object divisor, Object scale) {
    if (dividend == null || divisor == null) return null;
    java.math.BigDecimal a = (java.math.BigDecimal) dividend, b = (java.math.BigDecimal) divisor;
    return a.divide(b, ((Integer) scale).intValue(), java.math.RoundingMode.HALF_UP).toPlainString();
}
