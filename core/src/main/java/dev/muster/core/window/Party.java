package dev.muster.core.window;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.collective.Engine;
import dev.muster.core.control.Exchange;
import dev.muster.core.control.Job;
import dev.muster.core.control.Members;
import dev.muster.core.link.Holdings;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.Platform;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Supplier;

/**
 * A rank among those of its node, and the frame of the calls that it makes with them. Those are
 * numbered on the board, apart from the communicator's, so that other nodes need not make them.
 */
record Party(
    Holdings holdings,
    Exchange exchange,
    Engine engine,
    Calls calls,
    Owner owner,
    Meeting meeting,
    Releases releases) {
  Job job() {
    return holdings.job();
  }

  Platform platform() {
    return job().platform();
  }

  int size() {
    return job().size();
  }

  int index() {
    return job().rank();
  }

  boolean leads() {
    return index() == 0;
  }

  /** A rank's index in the node, or a negative number if it is in another. */
  int indexOf(int rank, String step) {
    Members members = job().members();
    if (rank < 0 || rank >= members.total()) {
      throw new MusterException(
          Result.INVALID_RANK,
          step,
          "there is no rank " + rank,
          "Pass a rank of the communicator, from 0 to " + (members.total() - 1) + ".");
    }
    return members.indexOf(rank);
  }

  /** Begins a call, which must end with {@code calls().exit()}. */
  void enter(String step) {
    calls.enter(step);
    if (job().hasFailed()) {
      calls.exit();
      throw job().exception();
    }
    job().step(step);
  }

  /**
   * Makes a call on something that another thread may close. Nothing is unmapped during a call, so
   * what {@code requireOpen} finds holds to its end. A failure of the work ends the job.
   */
  <T> T call(String step, Runnable requireOpen, Supplier<T> work) {
    enter(step);
    try {
      requireOpen.run();
      try {
        return work.get();
      } catch (RuntimeException e) {
        throw job().fail(e);
      }
    } finally {
      calls.exit();
    }
  }

  void run(String step, Runnable requireOpen, Runnable work) {
    var _ =
        call(
            step,
            requireOpen,
            () -> {
              work.run();
              return true;
            });
  }

  /** Makes a call once all of the node's ranks are in it, so none can leave unnoticed. */
  <T> T together(String step, Supplier<T> work) {
    return call(
        step,
        () -> {},
        () -> {
          meeting.beforeValues();
          return work.get();
        });
  }

  List<WireReader> gather(String purpose, WireWriter value) {
    exchange.post(purpose, value.toBytes());
    return exchange.collect().stream().map(WireReader::new).toList();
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

  /** What the leader found in the way, on every rank. The others' findings are ignored. */
  Optional<Obstacle> verdict(Optional<Obstacle> found) {
    WireWriter out = new WireWriter().putFlag(found.isPresent());
    found.ifPresent(obstacle -> out.putText(obstacle.detail()).putText(obstacle.remedy()));
    WireReader in = gather("the leader's verdict", out).getFirst();
    return in.getFlag() ? Optional.of(new Obstacle(in.getText(), in.getText())) : Optional.empty();
  }

  /** Ends the job over a state of the machine, which is no rank's fault. */
  MusterException fail(Obstacle obstacle) {
    job()
        .fail(
            new Failure(
                Result.SYSTEM_ERROR,
                OptionalInt.empty(),
                job().step(),
                obstacle.detail(),
                Optional.empty(),
                obstacle.remedy()));
    return job().exception();
  }

  /** Has something released after its lease ends, by whatever ends it. */
  void releaseAfter(Lease lease, boolean usesDriver, Runnable release) {
    lease.atEnd(() -> releases.add(usesDriver, release));
  }

  /** Releases now if that cannot block, and else before the rank next maps anything on the node. */
  void close(Lease lease) {
    lease.end();
    if (calls.tryEnter()) {
      try {
        releaseClosed();
      } finally {
        calls.exit();
      }
    }
  }

  /** During a call, lets go of what has been closed. The driver's frees wait for enqueued work. */
  void releaseClosed() {
    for (Runnable release :
        releases.takeDue(() -> !job().hasFailed() && engine.endsBy(job().after(Duration.ZERO)))) {
      calls.forgetOperands();
      release.run();
    }
  }
}
