package dev.muster.platform;

/** Where a socket is. A name or path has at most {@link #MAX_BYTES} bytes of UTF-8. */
public sealed interface Endpoint {
  /** The longest name or path. */
  int MAX_BYTES = 107;

  /** A name that one network namespace knows, and that goes when its socket closes. */
  record Abstract(String name) implements Endpoint {}

  /** A socket file, which stays until it is {@linkplain Storage#unlink unlinked}. */
  record File(String path) implements Endpoint {}

  /** A TCP port at a numeric IPv4 or IPv6 address, which has no brackets and no zone. */
  record Inet(String ip, int port) implements Endpoint {
    /** The highest port. */
    public static final int MAX_PORT = 65_535;

    /** Checks the port. */
    public Inet {
      if (port < 0 || port > MAX_PORT) {
        throw new IllegalArgumentException("a port is from 0 to " + MAX_PORT + ", not " + port);
      }
    }

    /** Whether it takes a socket made for IPv6. */
    public boolean isIpv6() {
      return ip.indexOf(':') >= 0;
    }

    /** As people write it: {@code 10.0.0.1:29500} or {@code [fd00::1]:29500}. */
    @Override
    public String toString() {
      return (isIpv6() ? "[" + ip + "]" : ip) + ":" + port;
    }
  }
}
