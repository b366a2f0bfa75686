import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads dates or timestamps, as the days or microseconds since 1970. */
final class Times {
    private static final int[] DAYS_BEFORE = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    private static final String MONTHS = " jan feb mar apr may jun jul aug sep oct nov dec";
    private static final long MINUTE = 60000000L, DAY = 1440 * MINUTE, EARLIEST = -719162 * DAY,
                              TOO_LATE = 2932897 * DAY;

    private final boolean isDate, takesIso;
    /** The microseconds in one unit of a count since 1970, or 0. */
    private final long unit;
    /** Other forms: the grammar of each, and the directive of each of its groups. */
    private final Matcher[] forms;
    private final String[] directives;
    private int year, month, day, hour, minute, second, micros, minutesAhead;

    Times(Setting spelling, boolean isDate) {
        this.isDate = isDate;
        takesIso = spelling.get("takes_iso").asBoolean();
        unit = spelling.get("unit").asLong();
        forms = new Matcher[spelling.get("forms").size()];
        directives = new String[forms.length];
        for (int form = 0; form < forms.length; form++) {
            Setting pair = spelling.get("forms").get(form);
            forms[form] = Pattern.compile(pair.get(0).asText(), Pattern.CASE_INSENSITIVE).matcher("");
            directives[form] = pair.get(1).asText();
        }
    }

    Object read(byte[] bytes, int start, int end) {
        if (unit != 0) return counted(bytes, start, end);
        // The exact reader would strip white space other than the space too.
        if (bytes[start] <= ' ' || bytes[end - 1] <= ' ') return Values.DOUBT;
        if (takesIso && takeIso(bytes, start, end)) return value();
        String text = new String(bytes, start, end - start, java.nio.charset.StandardCharsets.UTF_8);
        for (int form = 0; form < forms.length; form++) {
            if (forms[form].reset(text).matches()) {
                takeGroups(forms[form], directives[form]);
                return value();
            }
        }
        return Values.DOUBT;
    }

    private Object counted(byte[] bytes, int start, int end) {
        int point = Bytes.afterDigits(bytes, start, end), places = Math.max(end - point - 1, 0);
        if (point == start || point - start > 18 || places > 9 || (point < end && bytes[point] != '.'))
            return Values.DOUBT;
        long count = Bytes.digits(bytes, start, point), fraction = Bytes.digits(bytes, end - places, end);
        if (fraction < 0 || count >= TOO_LATE / unit) return Values.DOUBT;
        return Long.valueOf(count * unit + fraction * unit / Values.TENS[places]);
    }

    /** A part that is not all digits is left at -1. */
    private boolean takeIso(byte[] bytes, int at, int end) {
        if (end - at < 10 || bytes[at + 4] != '-' || bytes[at + 7] != '-') return false;
        year = (int) Bytes.digits(bytes, at, at + 4);
        month = twoDigits(bytes, at + 5);
        day = twoDigits(bytes, at + 8);
        hour = minute = second = micros = minutesAhead = 0;
        if (end - at == 10) return true;
        if (isDate || end - at < 19 || (bytes[at + 10] != ' ' && bytes[at + 10] != 'T')) return false;
        if (bytes[at + 13] != ':' || bytes[at + 16] != ':') return false;
        hour = twoDigits(bytes, at + 11);
        minute = twoDigits(bytes, at + 14);
        second = twoDigits(bytes, at + 17);
        int rest = at + 19;
        if (rest < end && bytes[rest] == '.') {
            rest = Bytes.afterDigits(bytes, at + 20, end);
            int places = Math.min(rest - at - 20, 6);
            if (places < 1 || rest - at - 20 > 9) return false;
            micros = (int) (Bytes.digits(bytes, at + 20, at + 20 + places) * Values.TENS[6 - places]);
        }
        return rest == end || takeOffset(bytes, rest, end);
    }

    private static int twoDigits(byte[] bytes, int at) {
        return (int) Bytes.digits(bytes, at, at + 2);
    }

    private boolean takeOffset(byte[] bytes, int at, int end) {
        int size = end - at;
        if (size == 1) return bytes[at] == 'Z';
        if ((bytes[at] != '+' && bytes[at] != '-') || !(size == 3 || size == 5 || (size == 6 && bytes[at + 3] == ':')))
            return false;
        int hours = twoDigits(bytes, at + 1), minutes = size == 3 ? 0 : twoDigits(bytes, end - 2);
        minutesAhead = (hours * 60 + minutes) * (bytes[at] == '-' ? -1 : 1);
        return hours >= 0 && hours < 24 && minutes >= 0 && minutes < 60;
    }

    private void takeGroups(Matcher found, String letters) {
        year = 1900;
        month = day = 1;
        hour = minute = second = micros = minutesAhead = 0;
        for (int group = 1; group <= letters.length(); group++) {
            String text = found.group(group);
            switch (letters.charAt(group - 1)) {
                case 'Y': year = Integer.parseInt(text); break;
                case 'y': year = 1969 + (Integer.parseInt(text) + 31) % 100; break;
                case 'm': month = Integer.parseInt(text); break;
                case 'b':
                case 'B': month = 1 + MONTHS.indexOf(text.substring(0, 3).toLowerCase(Locale.ROOT)) / 4; break;
                case 'd': day = Integer.parseInt(text); break;
                case 'H': hour = Integer.parseInt(text); break;
                case 'I': hour += Integer.parseInt(text) % 12; break;
                case 'p': hour += text.equalsIgnoreCase("pm") ? 12 : 0; break;
                case 'M': minute = Integer.parseInt(text); break;
                case 'S': second = Integer.parseInt(text); break;
                case 'f': micros = Integer.parseInt(text) * (int) Values.TENS[6 - text.length()]; break;
                case 'z': takeOffset(text.getBytes(java.nio.charset.StandardCharsets.UTF_8), 0, text.length()); break;
                default: year = -1;
            }
        }
    }

    private Object value() {
        if (year < 1 || month < 1 || month > 12 || (hour | minute | second) < 0) return Values.DOUBT;
        int leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 1 : 0, past = year - 1;
        if (day < 1 || day > DAYS_BEFORE[month] - DAYS_BEFORE[month - 1] + (month == 2 ? leap : 0)) return Values.DOUBT;
        if (hour > 23 || minute > 59 || second > 59) return Values.DOUBT;
        int inYear = DAYS_BEFORE[month - 1] + (month > 2 ? leap : 0) + day - 1;
        int days = past * 365 + past / 4 - past / 100 + past / 400 + inYear - 719162;
        if (isDate) return Integer.valueOf(days);
        long moment = days * DAY + (hour * 60 + minute - minutesAhead) * MINUTE + second * 1000000L + micros;
        return moment < EARLIEST || moment >= TOO_LATE ? Values.DOUBT : Long.valueOf(moment);
    }
}
