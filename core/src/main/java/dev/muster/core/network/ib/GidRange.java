package dev.muster.core.network.ib;

import dev.muster.platform.Verbs.Gid;
import dev.muster.platform.internal.Syntax;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** The GIDs whose first {@code bits} are those of an address. */
record GidRange(BigInteger address, int bits) {
  private static final int ALL_BITS = 128;
  private static final int GROUPS = 8;

  /** IPv4 addresses, as they are mapped into IPv6. */
  static final GidRange IPV4 = new GidRange(BigInteger.valueOf(0xffffL << 32), 96);

  static final Syntax<GidRange> SYNTAX =
      new Syntax<>("a range such as 10.1.0.0/16 or fd00::/64", GidRange::parse);

  boolean holds(Gid gid) {
    byte[] bytes = ByteBuffer.allocate(16).putLong(gid.high()).putLong(gid.low()).array();
    return new BigInteger(1, bytes).xor(address).bitLength() <= ALL_BITS - bits;
  }

  private static Optional<GidRange> parse(String text) {
    String[] parts = text.split("/", -1);
    if (parts.length != 2 || !parts[1].matches("\\d{1,3}")) {
      return Optional.empty();
    }
    int bits = Integer.parseInt(parts[1]);
    Optional<GidRange> range =
        parts[0].matches("\\d{1,3}(\\.\\d{1,3}){3}")
            ? number(List.of(parts[0].split("\\.", -1)), 10, 8)
                .map(address -> new GidRange(IPV4.address.or(address), IPV4.bits + bits))
            : ipv6(parts[0]).map(address -> new GidRange(address, bits));
    return range.filter(each -> each.bits <= ALL_BITS);
  }

  private static Optional<BigInteger> ipv6(String text) {
    String[] halves = text.split("::", -1);
    List<String> groups = new ArrayList<>(groups(halves[0]));
    if (halves.length == 2) {
      List<String> last = groups(halves[1]);
      groups.addAll(Collections.nCopies(Math.max(1, GROUPS - groups.size() - last.size()), "0"));
      groups.addAll(last);
    }
    boolean valid =
        halves.length <= 2
            && groups.size() == GROUPS
            && groups.stream().allMatch(group -> group.matches("\\p{XDigit}{1,4}"));
    return valid ? number(groups, 16, 16) : Optional.empty();
  }

  private static List<String> groups(String text) {
    return text.isEmpty() ? List.of() : List.of(text.split(":", -1));
  }

  private static Optional<BigInteger> number(List<String> groups, int radix, int groupBits) {
    BigInteger number = BigInteger.ZERO;
    for (String group : groups) {
      BigInteger value = new BigInteger(group, radix);
      if (value.bitLength() > groupBits) {
        return Optional.empty();
      }
      number = number.shiftLeft(groupBits).or(value);
    }
    return Optional.of(number);
  }
}
