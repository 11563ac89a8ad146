// The methods that a generated Java class may need. They are copied from here.
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.Map;

final class Helpers {

    /** A column's value, or null if it is missing. */
    private static <T> T value(Map<String, ?> row, String name, Class<T> type) {
        if (!row.containsKey(name)) throw new IllegalArgumentException("the row has no column " + name);
        Object value = row.get(name);
        if (value == null || (value instanceof Number n && Double.isNaN(n.doubleValue()))) return null;
        if (type.isInstance(value)) return type.cast(value);
        throw new IllegalArgumentException(name + " must be a " + type.getSimpleName());
    }

    private static boolean oneOf(Object value, Object... listed) {
        return java.util.Arrays.asList(listed).contains(value);
    }

    /** A number, or NaN if it is missing. A flag may also be a Boolean, for 1 or 0. */
    private static double number(Map<String, ?> row, String name, boolean isFlag) {
        if (isFlag && row.get(name) instanceof Boolean flag) return flag ? 1 : 0;
        Number value = value(row, name, Number.class);
        return value == null ? Double.NaN : value.doubleValue() + 0.0;
    }

    /**
     * Text as training spelt it, or null if it is missing.
     * Outer spaces and the case of A to Z do not count. Other near misses are refused.
     */
    private static String text(Map<String, ?> row, String name, boolean hadBlanks, String... known) {
        String text = value(row, name, String.class);
        if (text == null || oneOf(text, (Object[]) known)) return text;
        String key = trimmedLower(text);
        if (key.isEmpty()) return null;
        for (String value : known) {
            if (trimmedLower(value).equals(key)) return value;
        }
        Object said = normalized(text);
        boolean isBlank = said.equals("") || (hadBlanks && oneOf(said, "na", "n/a", "#n/a", "<na>", "nan", "null", "none"));
        if (isBlank || java.util.Arrays.stream(known).anyMatch(value -> normalized(value).equals(said))) {
            throw new IllegalArgumentException(name + " misspells a blank or a known value: " + text);
        }
        return text;
    }

    private static String trimmedLower(String text) {
        char[] letters = text.replaceAll("^ +|(?<! ) +\\z", "").toCharArray();
        for (int i = 0; i < letters.length; i++) {
            if (letters[i] < 128) letters[i] = Character.toLowerCase(letters[i]);
        }
        return new String(letters);
    }

    private static Object normalized(String text) {
        String plain = java.text.Normalizer.normalize(text, java.text.Normalizer.Form.NFKC)
            .toUpperCase(java.util.Locale.ROOT).toLowerCase(java.util.Locale.ROOT)
            .replaceAll("\\x{307}", "").replaceAll("[\\p{IsWhite_Space}\\x1c-\\x1f]+", " ")
            .replaceAll("\\p{C}", "").strip();
        return plain.matches("[-+]?[0-9]{1,15}(\\.[0-9]*)?") ? (Object) (Double.parseDouble(plain) + 0.0) : plain;
    }

    /** A java.time or java.sql value, or ISO text, to the microsecond and in UTC if zoned. */
    private static LocalDateTime moment(Map<String, ?> row, String name, boolean zoned) {
        Object value = value(row, name, Object.class);
        if (value instanceof java.sql.Date day) value = day.toLocalDate();
        if (value instanceof java.sql.Timestamp time) value = zoned ? time.toInstant() : time.toLocalDateTime();
        if (value instanceof String typed) {
            String text = typed.replaceAll("^ +|(?<! ) +\\z", "").replace(' ', 'T');
            if (text.isEmpty()) return null;
            if (!text.matches("\\d{4}-\\d\\d-\\d\\d([T ]\\d\\d:\\d\\d(?::\\d\\d(\\.\\d{1,9})?)?(Z|[-+]\\d\\d(?::?\\d\\d)?)?)?")) {
                throw new IllegalArgumentException(name + " must be YYYY-MM-DD: " + typed);
            }
            text = text.replaceFirst("([-+]\\d\\d)(\\d\\d)$", "$1:$2").replaceFirst("(T.*[-+]\\d\\d)$", "$1:00");
            if (text.length() == 10) value = LocalDate.parse(text);
            else if (text.matches(".*T.*[-+Z].*")) value = java.time.OffsetDateTime.parse(text);
            else value = LocalDateTime.parse(text);
        }
        if (value == null) return null;
        if (value instanceof LocalDate day) value = day.atStartOfDay();
        if (value instanceof java.time.temporal.Temporal time && zoned != time instanceof LocalDateTime) {
            var utc = java.time.ZoneOffset.UTC;
            var local = zoned ? LocalDateTime.ofInstant(java.time.Instant.from(time), utc) : (LocalDateTime) time;
            return local.truncatedTo(java.time.temporal.ChronoUnit.MICROS);
        }
        throw new IllegalArgumentException(name + " must be a date " + (zoned ? "with" : "without") + " a zone");
    }

}
