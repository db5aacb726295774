package dev.muster.harness;

import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.harness.fault.Fault;
import org.jspecify.annotations.Nullable;
import java.util.Objects;
import java.util.Optional;
import dev.muster.Options;
import dev.muster.platform.Platform;
import dev.muster.UniqueId;

/** What one rank's code is given. All that it does through this is watched, and can be faulted. */
public final class Rank {
  private final RankHost host;
  private final Assignment assignment;
  private final int index;
  private volatile Outcome.@Nullable Joined joined;

  Rank(RankHost host, Assignment assignment, int index) {
    this.host = host;
    this.assignment = assignment;
    this.index = index;
  }

  /** This rank, from 0. */
  public int index() {
    return index;
  }

  /** The number of ranks in the job. */
  public int count() {
    return assignment.ranks();
  }

  /** The job's id. */
  public UniqueId id() {
    return assignment.id();
  }

  /** The rank's options: its device, the time-out and, after a restart, the generation. */
  public Options options() {
    return Objects.requireNonNull(assignment.options().get(index));
  }

  /** The process's platform. */
  public Platform platform() {
    return host.probe().platform();
  }

  /** The process's backend. It is closed once the process's ranks have all ended. */
  public Backend backend() {
    return host.backend();
  }

  /** Joins the job with {@link #options}. */
  public Communicator join() {
    return join(options());
  }

  /** Joins the job, and notes the ring, links and phases for the {@link Outcome}. */
  public Communicator join(Options options) {
    Communicator comm = backend().join(id(), index, count(), options);
    joined = new Outcome.Joined(comm.ring(), comm.links(), comm.isRingDirect(), comm.phases());
    return comm;
  }

  /** Marks a place in the code, at which a fault can strike as {@code @name}. */
  public void point(String name) {
    String point = "@" + name;
    Fault.requirePoint(point);
    host.probe().pass(point);
  }

  Optional<Outcome.Joined> joined() {
    return Optional.ofNullable(joined);
  }
}
