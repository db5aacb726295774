package dev.muster;

import dev.muster.platform.Endpoint;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Optional;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/**
 * The name and secret of a job. It is only data.
 *
 * <p>Its text is {@code muster-1-}, 64 hexadecimal digits of secret, a dash and 8 digits of CRC-32.
 * The 1 is the format's version. Version 2 has an address after the secret: 8 or 32 digits of IP
 * address, and 4 of port. Whoever has the text can join, so {@link #toString} hides it.
 */
public final class UniqueId {
  /** The size of {@link #bytes}, as in NCCL. */
  public static final int BYTES = 128;

  /** The size of the secret. */
  public static final int SECRET_BYTES = 32;

  private static final String FAMILY = "muster-";
  private static final int PREFIX_LENGTH = FAMILY.length() + 2;
  private static final int CHECKSUM_LENGTH = 9;
  private static final int PORT_BYTES = 2;

  private final String text;

  /** The secret, and then any address. */
  private final byte[] body;

  private UniqueId(byte[] body) {
    CRC32 checksum = new CRC32();
    checksum.update(body);
    HexFormat hex = HexFormat.of();
    this.body = body;
    this.text =
        FAMILY
            + (body.length == SECRET_BYTES ? "1-" : "2-")
            + hex.formatHex(body)
            + "-"
            + hex.toHexDigits((int) checksum.getValue());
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
    return new UniqueId(secret.clone());
  }

  /** The id with this one's secret, and the address at which its maker listens. */
  @Internal
  public UniqueId at(Endpoint.Inet address) {
    byte[] ip = InetAddress.ofLiteral(address.ip()).getAddress();
    return new UniqueId(
        ByteBuffer.allocate(SECRET_BYTES + ip.length + PORT_BYTES)
            .put(body, 0, SECRET_BYTES)
            .put(ip)
            .putShort((short) address.port())
            .array());
  }

  /** Where the id's maker listens, if it came from {@link Backend#newIdWithAddress}. */
  public Optional<Endpoint.Inet> address() {
    if (body.length == SECRET_BYTES) {
      return Optional.empty();
    }
    int portAt = body.length - PORT_BYTES;
    try {
      InetAddress ip = InetAddress.getByAddress(Arrays.copyOfRange(body, SECRET_BYTES, portAt));
      return Optional.of(
          new Endpoint.Inet(ip.getHostAddress(), ByteBuffer.wrap(body).getChar(portAt)));
    } catch (UnknownHostException e) {
      throw new IllegalStateException("an id's address has 4 or 16 bytes", e);
    }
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
    }
    boolean hasAddress = id.startsWith(FAMILY + "2-");
    int plain = PREFIX_LENGTH + 2 * SECRET_BYTES + CHECKSUM_LENGTH;
    int length =
        !hasAddress ? plain : plain + 2 * (PORT_BYTES + (id.length() < plain + 24 ? 4 : 16));
    if (!hasAddress && !id.startsWith(FAMILY + "1-") && id.length() >= PREFIX_LENGTH) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          "reading an id",
          "the id is not of format version 1 or 2",
          "Make it with the version of Muster that the ranks run.");
    } else if (id.length() != length) {
      throw invalid("it has " + id.length() + " characters, not " + length);
    }
    String digits = id.substring(PREFIX_LENGTH, length - CHECKSUM_LENGTH);
    if (digits.chars().allMatch(HexFormat::isHexDigit)) {
      UniqueId parsed = new UniqueId(HexFormat.of().parseHex(digits));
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
    return text.substring(0, PREFIX_LENGTH)
        + "..."
        + text.substring(text.length() - CHECKSUM_LENGTH);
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
