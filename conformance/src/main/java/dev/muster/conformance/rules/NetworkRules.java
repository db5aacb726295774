package dev.muster.conformance.rules;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.ProcessSettings;
import dev.muster.harness.Rank;
import dev.muster.harness.Run;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.platform.Descriptors;
import dev.muster.platform.Endpoint;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import dev.muster.platform.Verbs;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import net.jqwik.api.Arbitraries;

/**
 * Networks. With the network forced each rank is a node, and all that they send stays on loopback.
 */
final class NetworkRules {
  private static final String LOOPBACK = "127.0.0.1";
  private static final long PATIENCE_NANOS = 20_000_000_000L;

  /** A setting that leaves no network, and what the failure must say. */
  private record Refusal(String variable, String value, String words) implements Serializable {}

  private NetworkRules() {}

  static List<Rule> all() {
    List<Refusal> refusals =
        List.of(
            new Refusal("NCCL_NET", "IB", "IB is turned off"),
            new Refusal("NCCL_NET", "Sockets", "NCCL_NET=Sockets names no network"),
            new Refusal("NCCL_SOCKET_IFNAME", "=nowhere0", "matches no interface"));
    return List.of(
        Rule.of(
            "12.1",
            Jobs.ANY,
            Arbitraries.integers().between(1, 3_000_000),
            NetworkRules::tcpKeepsOrder),
        Rule.of(
            "12.2",
            Jobs.SEVERAL,
            Arbitraries.integers().between(1, 100_000),
            NetworkRules::socketCarries),
        Rule.of(
            "12.3",
            Jobs.SEVERAL,
            List.of("none", "/nowhere/net.so", "libm.so.6"),
            NetworkRules::fallsBack),
        Rule.of("12.4", Jobs.SEVERAL, refusals, NetworkRules::noNetworkIsInvalidUsage),
        Rule.of("12.5", Jobs.ANY, NetworkRules::oneNodeNeedsNone),
        Rule.of(
            "12.6",
            Jobs.SEVERAL,
            Arbitraries.integers().between(1, 100_000),
            NetworkRules::ibComesBeforeSocket));
  }

  private static void tcpKeepsOrder(Lab lab, Job job, int bytes) {
    lab.pass(
        job.alone(),
        rank -> {
          Sockets sockets = rank.platform().sockets();
          Descriptors descriptors = rank.platform().descriptors();
          int listener = sockets.createTcp(false);
          sockets.bind(listener, new Endpoint.Inet(LOOPBACK, 0));
          sockets.listen(listener, 1);
          int caller = sockets.createTcp(false);
          sockets.connect(caller, sockets.localEndpoint(listener));
          awaitReadable(rank, listener);
          int callee = sockets.accept(listener);
          ByteBuffer sent = ByteBuffer.wrap(DataRules.pattern(0, bytes));
          ByteBuffer received = ByteBuffer.allocateDirect(bytes);
          while (received.hasRemaining()) {
            sockets.send(callee, sent, Sockets.NONE);
            awaitReadable(rank, caller);
            Expect.that(
                sockets.receive(caller, received).bytes() > 0, "bytes that were sent to arrive");
          }
          Expect.equal("the first wrong byte", received.flip().mismatch(sent.flip()), -1);
          descriptors.close(callee);
          awaitReadable(rank, caller);
          Expect.equal("the end", sockets.receive(caller, received).bytes(), -1);
          List.of(caller, listener).forEach(descriptors::close);
        });
  }

  private static void socketCarries(Lab lab, Job job, int count) {
    lab.pass(job, rank -> reduceOver("Socket", set(rank, "NCCL_NET", "Socket"), count));
  }

  private static void fallsBack(Lab lab, Job job, String plugin) {
    lab.pass(
        job, rank -> reduceOver("Socket", set(withoutIb(rank), "NCCL_NET_PLUGIN", plugin), 100));
  }

  private static void noNetworkIsInvalidUsage(Lab lab, Job job, Refusal refusal) {
    List<String> failures =
        lab.ask(
                job,
                rank -> {
                  var _ = set(withoutIb(rank), refusal.variable(), refusal.value());
                  try (Communicator comm = rank.join(rank.options().forceNetwork(true))) {
                    throw new AssertionError("expected no network, but there is " + comm.network());
                  } catch (MusterException e) {
                    return String.valueOf(e.getMessage());
                  }
                })
            .answers();
    failures.forEach(message -> Expect.says(message, "INVALID_USAGE", refusal.words()));
  }

  private static void oneNodeNeedsNone(Lab lab, Job job) {
    Run run =
        lab.pass(
            job.with(Job.Trait.RECORDED),
            rank -> {
              try (Communicator comm = set(rank, "NCCL_NET", "IB").join()) {
                Scripts.reduce(comm);
                Expect.equal("the network", comm.network(), Optional.empty());
              }
            });
    Expect.that(!Scripts.calls(run).contains("netLoad"), "no plugin to be looked for");
  }

  private static void ibComesBeforeSocket(Lab lab, Job job, int count) {
    lab.pass(job, rank -> reduceOver(builtInNetwork(rank), withoutPlugin(rank), count));
  }

  /** The network that a rank should choose if it has no plugin. */
  static String builtInNetwork(Rank rank) {
    return hasActivePort(rank.platform().verbs()) ? "IB" : "Socket";
  }

  static Rank withoutPlugin(Rank rank) {
    return set(rank, "NCCL_NET_PLUGIN", "none");
  }

  private static boolean hasActivePort(Verbs verbs) {
    boolean found = false;
    try {
      for (String device : verbs.devices()) {
        long context = verbs.open(device);
        found |= verbs.port(context, 1).active();
        verbs.close(context);
      }
    } catch (PlatformException noLibraryOrDriver) {
      return found;
    }
    return found;
  }

  private static Rank withoutIb(Rank rank) {
    return set(rank, "NCCL_IB_DISABLE", "1");
  }

  private static void reduceOver(String network, Rank rank, int count) {
    try (Communicator comm = rank.join(rank.options().forceNetwork(true));
        Buffer buffer = comm.allocate(4L * count)) {
      StandardJob.allReduce(comm, buffer, 0);
      Expect.equal("the network", comm.network(), Optional.of(network));
      Scripts.expectOnlyNetworkLinks(comm);
    }
  }

  private static void awaitReadable(Rank rank, int socket) {
    int[] wanted = {Descriptors.READABLE};
    int[] ready = rank.platform().descriptors().poll(new int[] {socket}, wanted, PATIENCE_NANOS);
    Expect.equal("what is ready", ready, wanted);
  }

  private static Rank set(Rank rank, String variable, String value) {
    ProcessSettings.of(rank).set(variable, value);
    return rank;
  }
}
