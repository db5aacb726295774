package dev.muster.core.window;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.context.Context;
import dev.muster.core.control.Departures;
import dev.muster.core.control.NodeExchange;
import dev.muster.core.executor.CallLock;
import dev.muster.core.executor.Executor;
import dev.muster.core.executor.HostCopies;
import dev.muster.core.link.RankResources;
import dev.muster.core.memory.Releaser;
import dev.muster.core.support.Owner;
import dev.muster.core.support.SharedList;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.Platform;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * A rank among those of its node, and the frame of the calls that it makes with them. Those are
 * counted in the control block, apart from the communicator's, so other nodes need not make them.
 *
 * @param scopes those that are open, which end as the rank closes
 */
record NodeCalls(
    HostCopies copies,
    NodeBarrier barrier,
    Departures departures,
    Releaser releaser,
    SharedList<MappingScope> scopes) {

  RankResources resources() {
    return copies.resources();
  }

  Context context() {
    return resources().context();
  }

  Platform platform() {
    return context().platform();
  }

  NodeExchange exchange() {
    return resources().exchange();
  }

  Executor executor() {
    return copies.executor();
  }

  CallLock calls() {
    return copies.calls();
  }

  /** Owns what is needed only during a call. */
  Owner owner() {
    return resources().imports();
  }

  int size() {
    return context().localSize();
  }

  int index() {
    return context().localRank();
  }

  boolean leads() {
    return index() == 0;
  }

  /** A rank's index in the node, or a negative number if it is in another. */
  int indexOf(int rank, String step) {
    if (rank < 0 || rank >= context().size()) {
      throw new MusterException(
          Result.INVALID_RANK,
          step,
          "there is no rank " + rank,
          "Pass a rank of the communicator, from 0 to " + (context().size() - 1) + ".");
    }
    return context().node().localRankOf(rank);
  }

  /**
   * Makes a call on something that another thread may close. Nothing is unmapped during a call, so
   * what {@code requireOpen} finds holds to its end.
   */
  void run(String step, Runnable requireOpen, Runnable work) {
    var _ =
        calls()
            .call(
                step,
                requireOpen,
                () -> {
                  work.run();
                  return true;
                });
  }

  /** Makes a call once all of the node's ranks are in it, so none can leave unnoticed. */
  <T> T together(String step, Supplier<T> work) {
    return calls()
        .call(
            step,
            () -> {
              barrier.beforeValues();
              return work.get();
            });
  }

  /** For what is no call, but must not go on in a failed job. */
  void throwIfFailed() {
    if (context().failure().hasFailed()) {
      throw calls().thrown();
    }
  }

  List<WireReader> gather(String purpose, WireWriter value) {
    return exchange().gather(purpose, value);
  }

  /** Whether this holds on every rank. */
  boolean allAgree(String purpose, boolean here) {
    return gather(purpose, new WireWriter().putFlag(here)).stream().allMatch(WireReader::getFlag);
  }

  /** A random number of the leader's, as the ranks agree on what they are doing. */
  long drawToken(String purpose) {
    long token = leads() ? ByteBuffer.wrap(platform().self().random(Long.BYTES)).getLong() : 0;
    return gather(purpose, new WireWriter().putLong(token)).getFirst().getLong();
  }

  /** Has an entry released after a scope ends, once no call and no operation can be using it. */
  void releaseAfter(MappingScope scope, Releaser.Entry entry) {
    scopes.add(scope);
    scope.atEnd(
        () -> {
          scopes.remove(scope);
          var _ = entry.closeRegions();
          BooleanSupplier free = calls().whenFree();
          releaser.releaseWhen(entry, () -> free.getAsBoolean() && entry.closeRegions());
        });
  }

  void close(MappingScope scope) {
    scope.end();
    if (calls().isOpen()) {
      releaser.poll();
    }
  }
}
