package dev.muster.harness.process;

import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.Link;
import dev.muster.Options;
import dev.muster.Ring;
import dev.muster.UniqueId;
import dev.muster.harness.LedgerEntry;
import dev.muster.harness.Outcome;
import dev.muster.harness.Rank;
import dev.muster.harness.concurrent.TaskClock;
import dev.muster.harness.concurrent.TaskExecutor;
import dev.muster.harness.concurrent.TaskLock;
import dev.muster.harness.fault.Fault;
import dev.muster.platform.Platform;
import dev.muster.platform.Tasks;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import org.jspecify.annotations.Nullable;

/** A rank of a {@link ProcessRanks}. */
final class ProbedRank implements Rank {
  private final ProcessRanks process;
  private final Assignment assignment;
  private final int index;
  private volatile Options options;
  private volatile Outcome.@Nullable Joined joined;
  private volatile @Nullable Communicator spanning;

  ProbedRank(ProcessRanks process, Assignment assignment, int index) {
    this.process = process;
    this.assignment = assignment;
    this.index = index;
    this.options = Objects.requireNonNull(assignment.options().get(index));
  }

  @Override
  public int index() {
    return index;
  }

  @Override
  public int count() {
    return assignment.ranks();
  }

  @Override
  public UniqueId id() {
    return assignment.id();
  }

  @Override
  public Options options() {
    return options;
  }

  @Override
  public void nextGeneration() {
    Options before = options;
    options = before.generation(before.generation().orElse(0) + 1);
  }

  @Override
  public Platform platform() {
    return process.probe().ownPlatform();
  }

  @Override
  public Backend backend() {
    return process.backend();
  }

  @Override
  public Communicator join() {
    return join(options());
  }

  @Override
  public Communicator join(Options options) {
    Communicator comm = backend().join(id(), index, count(), options);
    joined =
        new Outcome.Joined(
            options.generation().orElse(0),
            index == 0 || count() <= Backend.MAX_RANKS ? comm.ring() : new Ring(List.of()),
            comm.links(),
            comm.isRingDirect(),
            comm.phases(),
            comm.network());
    spanning = comm.network().isPresent() ? comm : null;
    return comm;
  }

  @Override
  public void point(String name) {
    String point = Fault.namedPoint(name);
    noteNewLinks();
    process.probe().pass(point);
  }

  @Override
  public List<LedgerEntry> held() {
    return process.probe().held().stream().filter(held -> held.rank() == index).toList();
  }

  @Override
  public Tasks.Task startThread(String name, Runnable body) {
    return platform().tasks().start(name, body);
  }

  @Override
  public Lock newLock() {
    return new TaskLock(platform().tasks());
  }

  @Override
  public ExecutorService newExecutor(int threads) {
    return new TaskExecutor(platform().tasks(), threads);
  }

  @Override
  public Clock clock() {
    return new TaskClock(platform().tasks());
  }

  @Override
  public void sleep(Duration time) throws InterruptedException {
    platform().tasks().sleep(Math.max(0, TimeUnit.NANOSECONDS.convert(time)));
  }

  /** Network links are made when they are first needed. */
  private void noteNewLinks() {
    Communicator comm = spanning;
    Outcome.Joined before = joined;
    if (comm != null && before != null) {
      List<Link> links = comm.links();
      if (links.size() > before.links().size()) {
        joined =
            new Outcome.Joined(
                before.generation(),
                before.ring(),
                links,
                before.ringDirect(),
                before.phases(),
                before.network());
      }
    }
  }

  Optional<Outcome.Joined> joined() {
    return Optional.ofNullable(joined);
  }
}
