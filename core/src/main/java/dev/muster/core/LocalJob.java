package dev.muster.core;

import dev.muster.Communicator;
import dev.muster.Failure;
import dev.muster.LocalRanks;
import dev.muster.MusterException;
import dev.muster.core.bootstrap.NodeBootstrap;
import dev.muster.core.context.ControlBlock;
import dev.muster.core.context.Identity;
import dev.muster.core.context.Origin;
import dev.muster.core.device.Processor;
import dev.muster.core.memory.Segments;
import dev.muster.core.rank.BringUp;
import dev.muster.core.rank.Group;
import dev.muster.core.rank.Joiner;
import dev.muster.core.rank.Session;
import dev.muster.core.rank.Sessions;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Shared;
import dev.muster.core.wire.Channel;
import dev.muster.platform.Platform;
import dev.muster.platform.Sockets;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** All ranks of a job in one process: the same sessions and stages as a join, wired by hand. */
final class LocalJob implements LocalRanks {
  private final Platform platform;
  private final Sessions backend;
  private final List<Session> sessions = new ArrayList<>();
  private final List<Communicator> communicators = new ArrayList<>();
  private final Runnable forEachRank = this::forEachRank;
  private @Nullable Group group;
  private Consumer<Communicator> groupBody = _ -> {};
  private boolean blockIsPinned;

  private LocalJob(Platform platform, Sessions backend) {
    this.platform = platform;
    this.backend = backend;
  }

  static LocalRanks start(Platform platform, Sessions backend, List<Settings> settings) {
    LocalJob job = new LocalJob(platform, backend);
    try {
      for (int rank = 0; rank < settings.size(); rank++) {
        job.sessions.add(
            backend.open(
                settings.get(rank),
                Identity.ofJob(settings.get(rank).options()),
                rank,
                settings.size()));
      }
      job.bringUp();
    } catch (RuntimeException | VirtualMachineError | LinkageError e) {
      MusterException failure = job.cause(e);
      job.sessions.forEach(session -> session.context().failure().fail(failure.failure()));
      job.sessions.forEach(session -> session.calls().exit());
      backend.closeAll(job.sessions).forEach(failure::addSuppressed);
      throw failure;
    }
    job.sessions.forEach(session -> session.calls().exit());
    return job;
  }

  @Override
  public List<Communicator> communicators() {
    return List.copyOf(communicators);
  }

  @Override
  public <T extends @Nullable Object> List<T> each(Function<Communicator, T> body) {
    return new SideBySide<>(platform.tasks(), communicators, body).run();
  }

  @Override
  public void group(Consumer<Communicator> body) {
    group = group != null ? group : new Group(communicators);
    groupBody = body;
    group.run(forEachRank);
  }

  private void forEachRank() {
    Consumer<Communicator> body = groupBody;
    for (int rank = 0; rank < communicators.size(); rank++) {
      body.accept(communicators.get(rank));
    }
  }

  @Override
  public void close() {
    Failures.report(backend.closeAll(sessions), OptionalInt.empty());
  }

  private void bringUp() {
    int size = sessions.size();
    Shared memory = new Shared(platform.tasks());
    sessions.forEach(session -> memory.holdFor(session.foundation()));
    ControlBlock block =
        new ControlBlock(
                platform,
                Segments.mapPrivate(platform, ControlBlock.bytes(size), memory.resources()),
                size)
            .create();
    List<NavigableMap<Integer, Channel>> channels = connect();
    List<BringUp> ranks = new ArrayList<>();
    for (Session session : sessions) {
      session.start(new NodeBootstrap.Connected(channels.get(session.context().rank()), block, 0));
      ranks.add(
          new BringUp(
              session,
              new Joiner(platform, backend),
              (processor, _, _) -> pin(processor, block, memory),
              true));
    }
    while (communicators.isEmpty()) {
      ranks.forEach(rank -> rank.advance().ifPresent(communicators::add));
    }
  }

  private List<NavigableMap<Integer, Channel>> connect() {
    List<NavigableMap<Integer, Channel>> channels = new ArrayList<>();
    for (int rank = 0; rank < sessions.size(); rank++) {
      channels.add(new TreeMap<>());
      for (int peer = 0; peer < rank; peer++) {
        Sockets.Pair pair = platform.sockets().createPair();
        channels.get(rank).put(peer, channel(rank, pair.first()));
        channels.get(peer).put(rank, channel(peer, pair.second()));
      }
    }
    return channels;
  }

  private Channel channel(int rank, int socket) {
    Channel channel = new Channel(platform, socket).trust();
    sessions.get(rank).sockets().push(channel::close);
    return channel;
  }

  /** The ranks have one mapping of the control block, so the first pins it for all. */
  private long pin(Processor processor, ControlBlock block, Shared memory) {
    if (blockIsPinned) {
      return processor.pinned(block.address());
    }
    blockIsPinned = true;
    return processor.pin(block.address(), block.bytes(), memory.resources());
  }

  /** The caller acts for every rank, so it gets the culprit's own code and not a peer's view. */
  private MusterException cause(Throwable e) {
    Failure failure =
        sessions.stream()
            .flatMap(session -> session.context().failure().origin().stream())
            .map(Origin::failure)
            .findFirst()
            .orElseGet(() -> Failures.of(e, OptionalInt.empty(), Failure.JOINING));
    return new MusterException(failure, e instanceof MusterException ? e.getCause() : e);
  }
}
