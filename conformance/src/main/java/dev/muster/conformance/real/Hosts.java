package dev.muster.conformance.real;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * Hosts made of Linux namespaces, each with a name and an {@code eth0} on one bridge, and no way
 * out. They have the names and addresses of simulated hosts, need no privilege, and leave nothing
 * behind even if this process is killed.
 */
public final class Hosts implements AutoCloseable {
  private static final String READY = "ready";

  /** A namespace lives as long as a process in it, which ends with its standard input. */
  private static final String HOLD = " && echo " + READY + " && exec cat";

  private final List<Process> holders = new ArrayList<>();

  private Hosts() {}

  /**
   * Makes this many, up to 250.
   *
   * @throws IOException with the system's words, where namespaces or their tools cannot be had
   */
  public static Hosts make(int count) throws IOException {
    Hosts hosts = new Hosts();
    try {
      hosts.hold(
          List.of("unshare", "--user", "--map-root-user", "--net", "--uts"),
          "ip link add br0 type bridge && ip link set br0 up");
      for (int host = 0; host < count; host++) {
        hosts.add(host);
      }
      return hosts;
    } catch (IOException e) {
      hosts.close();
      throw e;
    }
  }

  /** Why this process cannot make hosts, if it cannot. */
  public static Optional<String> refusal() {
    try {
      make(1).close();
      return Optional.empty();
    } catch (IOException e) {
      return Optional.of(
          "needs network namespaces, util-linux and iproute2 (" + e.getMessage() + ")");
    }
  }

  /** A host's IPv4 address. */
  public static String address(int host) {
    return "10.0.0." + (host + 1);
  }

  /** A command that runs this one on a host. */
  public List<String> around(int host, List<String> command) {
    return within(holders.get(host + 1), command);
  }

  /** Takes a host off the bridge, of which it learns nothing. */
  public void cut(int host) {
    onBridge("ip link set port" + host + " nomaster");
  }

  /** Puts it back, and has all hosts forget whom they could not reach. */
  public void repair(int host) {
    onBridge("ip link set port" + host + " master br0");
    holders.forEach(holder -> runUnchecked(holder, "ip neigh flush all"));
  }

  @Override
  public void close() {
    holders.forEach(Process::destroyForcibly);
  }

  private void add(int host) throws IOException {
    Process bridge = holders.getFirst();
    Process own =
        hold(within(bridge, List.of("unshare", "--net", "--uts")), "hostname node" + host);
    run(
        bridge,
        "ip link add port%1$d type veth peer name eth0 netns %2$d && ip link set port%1$d master br0 up"
            .formatted(host, own.pid()));
    run(
        own,
        "ip link set lo up && ip address add "
            + address(host)
            + "/24 dev eth0 && ip link set eth0 up");
  }

  private void onBridge(String script) {
    runUnchecked(holders.getFirst(), script);
  }

  private Process hold(List<String> prefix, String script) throws IOException {
    Process holder = start(prefix, script + HOLD);
    holders.add(holder);
    awaitReady(holder);
    return holder;
  }

  private static void runUnchecked(Process holder, String script) {
    try {
      run(holder, script);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void run(Process holder, String script) throws IOException {
    Process process = start(within(holder, List.of()), script + " && echo " + READY);
    process.getOutputStream().close();
    awaitReady(process);
    var _ = process.onExit().join();
  }

  private static Process start(List<String> prefix, String script) throws IOException {
    List<String> command = new ArrayList<>(prefix);
    command.addAll(List.of("sh", "-c", "PATH=$PATH:/usr/sbin:/sbin; " + script));
    return new ProcessBuilder(command).redirectErrorStream(true).start();
  }

  private static void awaitReady(Process process) throws IOException {
    try (BufferedReader output = process.inputReader(StandardCharsets.UTF_8)) {
      String said = output.readLine();
      if (!READY.equals(said)) {
        throw new IOException(Objects.requireNonNullElse(said, "refused"));
      }
    }
  }

  private static List<String> within(Process holder, List<String> command) {
    List<String> all = new ArrayList<>(List.of("nsenter", "--target", Long.toString(holder.pid())));
    all.addAll(List.of("--user", "--net", "--uts", "--preserve-credentials"));
    all.addAll(command);
    return all;
  }
}
