package dev.muster;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Locale;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/**
 * The name and secret of a job. It is only data: making one opens nothing.
 *
 * <p>Its text is {@code muster-1-}, 64 hexadecimal digits of secret, a dash and 8 digits of CRC-32.
 * The 1 is the format's version. Whoever has the text can join, so {@link #toString} hides it.
 */
public final class UniqueId {
  /** The size of {@link #bytes}, as in NCCL. */
  public static final int BYTES = 128;

  /** The size of the secret. */
  public static final int SECRET_BYTES = 32;

  private static final String FAMILY = "muster-";
  private static final String PREFIX = FAMILY + "1-";
  private static final int SECRET_END = PREFIX.length() + 2 * SECRET_BYTES;
  private static final int LENGTH = SECRET_END + 9;

  private final String text;

  private UniqueId(String text) {
    this.text = text;
  }

  /**
   * The id with this secret. {@link Backend#newId} draws one.
   *
   * @throws MusterException {@code INVALID_ARGUMENT} unless it has {@link #SECRET_BYTES}
   */
  public static UniqueId withSecret(byte[] secret) {
    if (secret.length != SECRET_BYTES) {
      throw invalid("its secret has " + secret.length + " bytes, not " + SECRET_BYTES);
    }
    CRC32 checksum = new CRC32();
    checksum.update(secret);
    HexFormat hex = HexFormat.of();
    return new UniqueId(
        PREFIX + hex.formatHex(secret) + "-" + hex.toHexDigits((int) checksum.getValue()));
  }

  /**
   * Reads {@link #text}. White space, quotes and a byte-order mark around it are ignored.
   *
   * @throws MusterException {@code INVALID_ARGUMENT} if it is mangled
   */
  public static UniqueId parse(String text) {
    String id = trim(text).toLowerCase(Locale.ROOT);
    if (id.isEmpty()) {
      throw invalid("it is empty");
    } else if (!id.startsWith(FAMILY)) {
      throw invalid("it does not start with " + FAMILY);
    } else if (!id.startsWith(PREFIX) && id.length() >= PREFIX.length()) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          "reading an id",
          "the id is not of format version 1",
          "Make it with the version of Muster that the ranks run.");
    } else if (id.length() != LENGTH) {
      throw invalid("it has " + id.length() + " characters, not " + LENGTH);
    }
    String digits = id.substring(PREFIX.length(), SECRET_END);
    if (digits.chars().allMatch(HexFormat::isHexDigit)) {
      UniqueId parsed = withSecret(HexFormat.of().parseHex(digits));
      if (parsed.text.equals(id)) {
        return parsed;
      }
    }
    throw invalid("its checksum does not match");
  }

  /**
   * Reads {@link #bytes}.
   *
   * @throws MusterException {@code INVALID_ARGUMENT} if they are empty, unterminated or mangled
   */
  public static UniqueId fromBytes(byte[] bytes) {
    for (int end = 0; end < Math.min(bytes.length, BYTES); end++) {
      if (bytes[end] == 0) {
        return parse(new String(bytes, 0, end, StandardCharsets.US_ASCII));
      }
    }
    throw invalid("no NUL ends it within " + BYTES + " bytes");
  }

  /** The id on one line, safe in a shell, a URL and an environment variable. */
  public String text() {
    return text;
  }

  /** The text, filled up with NULs to {@link #BYTES}. */
  public byte[] bytes() {
    return Arrays.copyOf(text.getBytes(StandardCharsets.US_ASCII), BYTES);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof UniqueId id && text.equals(id.text);
  }

  @Override
  public int hashCode() {
    return text.hashCode();
  }

  @Override
  public String toString() {
    return PREFIX + "..." + text.substring(SECRET_END);
  }

  private static String trim(String text) {
    int start = 0;
    int end = text.length();
    while (start < end && isWrapping(text.charAt(start))) {
      start++;
    }
    while (start < end && isWrapping(text.charAt(end - 1))) {
      end--;
    }
    return text.substring(start, end);
  }

  private static boolean isWrapping(char c) {
    return Character.isWhitespace(c) || "\"'`\u00a0\ufeff".indexOf(c) >= 0;
  }

  private static MusterException invalid(String why) {
    return new MusterException(
        Result.INVALID_ARGUMENT,
        "reading an id",
        "the id is mangled: " + why,
        "Give every rank the whole line that `muster id` or Backend.newId() made.");
  }
}
