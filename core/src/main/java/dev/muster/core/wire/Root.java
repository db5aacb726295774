package dev.muster.core.wire;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where rank 0 listens, as {@code host:port} or {@code [IPv6]:port}. */
public record Root(String host, int port) {
  private static final Pattern FORM =
      Pattern.compile("(?:\\[([^\\s\\]]+)]|([^\\s:\\[\\]]+)):(\\d{1,5})");

  public static Root parse(String text) {
    Matcher form = FORM.matcher(text.strip());
    int port = form.matches() ? Integer.parseInt(form.group(3)) : 0;
    if (port < 1 || port > 65535) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          Failure.JOINING,
          "the root '" + text + "' is not understood",
          "Give rank 0's host and a free port, as HOST:PORT or [IPV6]:PORT.");
    }
    return new Root(form.group(1) != null ? form.group(1) : form.group(2), port);
  }

  /** Whether the job is meant to stay on this host, so that nothing should listen beyond it. */
  public boolean isLocal() {
    return host.equals("localhost") || Tcp.isLoopback(host);
  }

  @Override
  public String toString() {
    return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
  }
}
