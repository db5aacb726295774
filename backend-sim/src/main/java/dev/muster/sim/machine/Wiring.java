package dev.muster.sim.machine;

import dev.muster.Internal;
import java.util.List;

/**
 * How the GPUs and network cards of a host are joined.
 *
 * @param connections for each pair of GPUs, what joins them; symmetric
 * @param nvSwitch whether NVLinks go to switches and not from GPU to GPU
 * @param peerAccess whether the row's GPU can reach the column's memory
 * @param nics the network cards
 */
public record Wiring(
    Matrix<Connection> connections,
    boolean nvSwitch,
    Matrix<PeerAccess> peerAccess,
    List<Nic> nics) {
  /** Checks that the parts agree. */
  @Internal
  public Wiring {
    int gpus = connections.size();
    Require.that(peerAccess.size() == gpus, "peer access is not given for " + gpus + " GPUs");
    for (int a = 0; a < gpus; a++) {
      Require.that(connections.at(a, a).equals(Connection.SELF), "a GPU's link to itself is X");
      Require.that(peerAccess.at(a, a) == PeerAccess.WORKS, "a GPU always reaches its own memory");
      for (int b = 0; b < a; b++) {
        if (!connections.at(a, b).equals(connections.at(b, a))) {
          throw new IllegalArgumentException(
              "the link from GPU %d to GPU %d is not the one back".formatted(a, b));
        }
      }
    }
    nics = List.copyOf(nics);
    for (Nic nic : nics) {
      Require.that(
          nic.paths().size() == gpus, nic.name() + " needs a path to each of " + gpus + " GPUs");
    }
  }

  /** GPUs that are all joined alike and all reach each other, with no network cards. */
  public static Wiring uniform(int gpus, Connection connection) {
    Require.within("the number of GPUs", gpus, 0, Machine.MAX_GPUS);
    return new Wiring(
        Matrix.of(gpus, (a, b) -> a.equals(b) ? Connection.SELF : connection),
        false,
        Matrix.of(gpus, (_, _) -> PeerAccess.WORKS),
        List.of());
  }

  /** A copy in which all GPUs are joined so. */
  public Wiring withConnections(Matrix<Connection> connections) {
    return new Wiring(connections, nvSwitch, peerAccess, nics);
  }

  /** A copy in which two GPUs are joined so. */
  public Wiring withConnection(int a, int b, Connection connection) {
    return withConnections(connections.with(a, b, connection).with(b, a, connection));
  }

  /** A copy whose NVLinks do, or do not, go to switches. */
  public Wiring withNvSwitch(boolean nvSwitch) {
    return new Wiring(connections, nvSwitch, peerAccess, nics);
  }

  /** A copy with this peer access. */
  public Wiring withPeerAccess(Matrix<PeerAccess> peerAccess) {
    return new Wiring(connections, nvSwitch, peerAccess, nics);
  }

  /** A copy with the same peer access between all GPUs. */
  public Wiring withPeerAccess(PeerAccess access) {
    return withPeerAccess(
        Matrix.of(peerAccess.size(), (a, b) -> a.equals(b) ? PeerAccess.WORKS : access));
  }

  /** A copy with this peer access between two GPUs, both ways. */
  public Wiring withPeerAccess(int a, int b, PeerAccess access) {
    return withPeerAccess(peerAccess.with(a, b, access).with(b, a, access));
  }

  /** A copy with these network cards. */
  public Wiring withNics(List<Nic> nics) {
    return new Wiring(connections, nvSwitch, peerAccess, nics);
  }
}
