package dev.muster.sim.os;

import java.net.Inet4Address;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.regex.Pattern;

/** Addresses as text. Each {@code eth0} has a number, from which both of its addresses follow. */
final class IpAddresses {
  static final String ANY_IPV4 = "0.0.0.0";
  static final String ANY_IPV6 = "::";
  static final String LOOPBACK_IPV4 = "127.0.0.1";
  static final String LOOPBACK_IPV6 = "::1";

  private static final Pattern ZEROS = Pattern.compile("(^|:)0(:0)+(:|$)");

  private IpAddresses() {}

  static String ipv4(int number) {
    return "10." + (number >> 16) + "." + (number >> 8 & 0xff) + "." + (number & 0xff);
  }

  static String ipv6(int number) {
    String high = number >> 16 == 0 ? "" : Integer.toHexString(number >> 16) + ":";
    return "fd00::" + high + Integer.toHexString(number & 0xffff);
  }

  /** The number of the interface that would have this address, or 0. */
  static int number(String ip) {
    byte[] bytes = InetAddress.ofLiteral(ip).getAddress();
    int number = ByteBuffer.wrap(bytes).getInt(bytes.length - Integer.BYTES) & 0xff_ffff;
    return ip.equals(ipv4(number)) || ip.equals(ipv6(number)) ? number : 0;
  }

  /** The shortest spelling of a numeric address. */
  static Optional<String> canonical(String text) {
    if (!text.contains(":") && text.chars().filter(c -> c == '.').count() != 3) {
      return Optional.empty();
    }
    try {
      InetAddress address = InetAddress.ofLiteral(text);
      String full = address.getHostAddress();
      return text.contains("[") || text.contains("%")
          ? Optional.empty()
          : Optional.of(
              address instanceof Inet4Address ? full : ZEROS.matcher(full).replaceFirst("::"));
    } catch (IllegalArgumentException notNumeric) {
      return Optional.empty();
    }
  }

  static boolean isIpv6(String ip) {
    return ip.contains(":");
  }

  static boolean isAny(String ip) {
    return ip.equals(ANY_IPV4) || ip.equals(ANY_IPV6);
  }

  static boolean isLoopback(String ip) {
    return ip.startsWith("127.") || ip.equals(LOOPBACK_IPV6);
  }

  /** Whether a socket that is bound to one address takes what comes for another. */
  static boolean covers(String bound, String ip) {
    return bound.equals(ip) || bound.equals(ANY_IPV6) || (bound.equals(ANY_IPV4) && !isIpv6(ip));
  }
}
