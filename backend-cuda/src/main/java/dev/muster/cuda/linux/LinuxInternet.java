package dev.muster.cuda.linux;

import static dev.muster.cuda.linux.LinuxAbi.ADDRINFO_ADDRESS;
import static dev.muster.cuda.linux.LinuxAbi.ADDRINFO_BYTES;
import static dev.muster.cuda.linux.LinuxAbi.ADDRINFO_NEXT;
import static dev.muster.cuda.linux.LinuxAbi.ADDRINFO_TYPE;
import static dev.muster.cuda.linux.LinuxAbi.AF_INET;
import static dev.muster.cuda.linux.LinuxAbi.AF_INET6;
import static dev.muster.cuda.linux.LinuxAbi.EINPROGRESS;
import static dev.muster.cuda.linux.LinuxAbi.IFADDRS_ADDRESS;
import static dev.muster.cuda.linux.LinuxAbi.IFADDRS_FLAGS;
import static dev.muster.cuda.linux.LinuxAbi.IFADDRS_MASK;
import static dev.muster.cuda.linux.LinuxAbi.IFADDRS_NAME;
import static dev.muster.cuda.linux.LinuxAbi.IFADDRS_NEXT;
import static dev.muster.cuda.linux.LinuxAbi.IFF_LOOPBACK;
import static dev.muster.cuda.linux.LinuxAbi.IFF_UP;
import static dev.muster.cuda.linux.LinuxAbi.INET6_ADDRSTRLEN;
import static dev.muster.cuda.linux.LinuxAbi.INET_BYTES;
import static dev.muster.cuda.linux.LinuxAbi.INET_IPV4;
import static dev.muster.cuda.linux.LinuxAbi.INET_IPV6;
import static dev.muster.cuda.linux.LinuxAbi.INET_PORT;
import static dev.muster.cuda.linux.LinuxAbi.IPPROTO_IPV6;
import static dev.muster.cuda.linux.LinuxAbi.IPPROTO_TCP;
import static dev.muster.cuda.linux.LinuxAbi.IPV6_V6ONLY;
import static dev.muster.cuda.linux.LinuxAbi.SOCK_STREAM;
import static dev.muster.cuda.linux.LinuxAbi.SOL_SOCKET;
import static dev.muster.cuda.linux.LinuxAbi.SO_REUSEADDR;
import static dev.muster.cuda.linux.LinuxAbi.TCP_NODELAY;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.ProcessMemory;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * TCP's addresses, names and interfaces. Names go straight to the C library, because the JDK would
 * remember for ten seconds that one did not resolve.
 */
final class LinuxInternet {
  private static final String MAPPED_IPV4 = "::ffff:";

  private LinuxInternet() {}

  static int createSocket(boolean ipv6, int type) {
    int socket = Libc.SOCKET.run(ipv6 ? AF_INET6 : AF_INET, type, 0);
    try {
      setOption(socket, IPPROTO_TCP, TCP_NODELAY, 1);
      setOption(socket, SOL_SOCKET, SO_REUSEADDR, 1);
      if (ipv6) {
        setOption(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
      }
      return socket;
    } catch (PlatformException e) {
      Libc.CLOSE.run(socket);
      throw e;
    }
  }

  static void callWithAddress(Libc function, int socket, Endpoint.Inet endpoint) {
    int family = endpoint.isIpv6() ? AF_INET6 : AF_INET;
    try (Frame frame = Frame.openFor(endpoint.ip())) {
      long address = frame.struct(INET_BYTES);
      long text = frame.string(CStrings.checked(function, endpoint.ip()));
      if (Libc.INET_PTON.attempt(frame.withAll(family, text, address + ipOffset(family))) != 1) {
        throw function.failure(Errno.EINVAL.code());
      }
      frame.putShort(address, family);
      frame.putShort(address + INET_PORT, Short.reverseBytes((short) endpoint.port()));
      if (function.attempt(frame.withAll(socket, address, INET_BYTES)) != 0
          && frame.errno() != EINPROGRESS) {
        throw function.failure(frame.errno());
      }
    }
  }

  static Endpoint.Inet localEndpoint(int socket) {
    try (Frame frame = Frame.open()) {
      long address = frame.struct(INET_BYTES);
      long length = frame.word();
      frame.putInt(length, INET_BYTES);
      Libc.GETSOCKNAME.call(frame.withAll(socket, address, length));
      return new Endpoint.Inet(
          ipAt(address).orElseThrow(() -> Libc.GETSOCKNAME.failure(Errno.EAFNOSUPPORT.code())),
          Short.toUnsignedInt(Short.reverseBytes(frame.getShort(address + INET_PORT))));
    }
  }

  static List<String> resolve(String host) {
    if (host.isEmpty() || host.indexOf(0) >= 0) {
      return List.of();
    }
    try (Frame frame = Frame.openFor(host)) {
      long hints = frame.struct(ADDRINFO_BYTES);
      frame.putInt(hints + ADDRINFO_TYPE, SOCK_STREAM);
      long list = frame.word();
      if (Libc.GETADDRINFO.attempt(frame.withAll(frame.string(host), 0, hints, list)) != 0) {
        return List.of();
      }
      Set<String> found = new LinkedHashSet<>();
      for (long each = frame.getLong(list); each != 0; each = pointer(each + ADDRINFO_NEXT)) {
        ipAt(pointer(each + ADDRINFO_ADDRESS)).ifPresent(found::add);
      }
      Libc.FREEADDRINFO.attempt(frame.with(frame.getLong(list)));
      return List.copyOf(found);
    }
  }

  static List<Sockets.Interface> interfaces() {
    try (Frame frame = Frame.open()) {
      long list = frame.word();
      Libc.GETIFADDRS.call(frame.with(list));
      List<Sockets.Interface> found = new ArrayList<>();
      for (long each = frame.getLong(list); each != 0; each = pointer(each + IFADDRS_NEXT)) {
        interfaceAt(each).ifPresent(found::add);
      }
      Libc.FREEIFADDRS.attempt(frame.with(frame.getLong(list)));
      return List.copyOf(found);
    }
  }

  private static Optional<Sockets.Interface> interfaceAt(long entry) {
    int flags = ProcessMemory.ALL.get(ValueLayout.JAVA_INT, entry + IFADDRS_FLAGS);
    return ipAt(pointer(entry + IFADDRS_ADDRESS))
        .filter(ip -> (flags & IFF_UP) != 0 && !ip.startsWith("fe80:"))
        .map(
            ip ->
                new Sockets.Interface(
                    ProcessMemory.ALL.getString(pointer(entry + IFADDRS_NAME)),
                    ip,
                    prefixLength(pointer(entry + IFADDRS_MASK)),
                    (flags & IFF_LOOPBACK) != 0));
  }

  private static int prefixLength(long mask) {
    int family = family(mask);
    int bits = 0;
    for (int i = 0; i < (family == AF_INET6 ? 16 : family == AF_INET ? 4 : 0); i++) {
      byte part = ProcessMemory.ALL.get(ValueLayout.JAVA_BYTE, mask + ipOffset(family) + i);
      bits += Integer.bitCount(Byte.toUnsignedInt(part));
    }
    return bits;
  }

  /** The address in a {@code sockaddr}, if there is one and it is of the internet. */
  private static Optional<String> ipAt(long address) {
    int family = family(address);
    if (family != AF_INET && family != AF_INET6) {
      return Optional.empty();
    }
    try (Frame frame = Frame.open()) {
      long text = frame.struct(INET6_ADDRSTRLEN);
      Libc.INET_NTOP.attemptLong(
          frame.withAll(family, address + ipOffset(family), text, INET6_ADDRSTRLEN));
      String ip = frame.getString(text, INET6_ADDRSTRLEN);
      boolean mapped = ip.startsWith(MAPPED_IPV4) && ip.contains(".");
      return Optional.of(mapped ? ip.substring(MAPPED_IPV4.length()) : ip);
    }
  }

  private static int family(long address) {
    return address == 0 ? 0 : ProcessMemory.ALL.get(ValueLayout.JAVA_SHORT, address);
  }

  private static int ipOffset(int family) {
    return family == AF_INET6 ? INET_IPV6 : INET_IPV4;
  }

  private static long pointer(long address) {
    return ProcessMemory.ALL.get(ValueLayout.JAVA_LONG, address);
  }

  private static void setOption(int socket, int level, int option, int value) {
    try (Frame frame = Frame.open()) {
      long word = frame.word();
      frame.putInt(word, value);
      Libc.SETSOCKOPT.call(frame.withAll(socket, level, option, word, Integer.BYTES));
    }
  }
}
