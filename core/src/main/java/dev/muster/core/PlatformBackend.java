package dev.muster.core;

import dev.muster.Backend;
import dev.muster.Bootstrap;
import dev.muster.Communicator;
import dev.muster.Failure;
import dev.muster.LocalRanks;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.PendingJoin;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.core.bootstrap.ExternalBootstrap;
import dev.muster.core.bootstrap.IdClient;
import dev.muster.core.context.Identity;
import dev.muster.core.context.JoinContext;
import dev.muster.core.context.Origin;
import dev.muster.core.device.DriverStart;
import dev.muster.core.device.Gpus;
import dev.muster.core.network.Interfaces;
import dev.muster.core.rank.Group;
import dev.muster.core.rank.JoinRequest;
import dev.muster.core.rank.Joiner;
import dev.muster.core.rank.Sessions;
import dev.muster.core.settings.Settings;
import dev.muster.core.settings.Variables;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Phrases;
import dev.muster.core.support.WaitStrategy;
import dev.muster.core.wire.Root;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Checks a job's arguments, and starts its ranks. */
final class PlatformBackend implements Backend {
  private final Platform platform;
  private final boolean cpuOnly;
  private final Sessions sessions;
  private final Joiner joiner;

  PlatformBackend(Platform platform, boolean cpuOnly) {
    this.platform = platform;
    this.cpuOnly = cpuOnly;
    this.sessions = new Sessions(platform);
    this.joiner = new Joiner(platform, sessions);
  }

  @Override
  public Platform platform() {
    return platform;
  }

  @Override
  public Duration timeout(Options options) {
    return settings(options).timeout();
  }

  @Override
  public UniqueId newId() {
    return UniqueId.withSecret(platform.self().random(UniqueId.SECRET_BYTES));
  }

  @Override
  public UniqueId newIdWithAddress() {
    Settings settings = Settings.read(platform, Options.defaults(), true);
    try {
      String ip = Interfaces.choose(platform, new Variables(platform), Optional.empty());
      return sessions.serve(
          JoinContext.of(platform, settings, Identity.ofJob(settings.options()), 0, 1),
          newId(),
          ip);
    } catch (PlatformException e) {
      throw new MusterException(Failures.of(e, OptionalInt.empty(), "making an id"), e);
    }
  }

  @Override
  public Communicator join(UniqueId id, int rank, int ranks, Options options) {
    requirePresent(id, options);
    Settings settings = settings(options);
    check(settings, rank, ranks, mostRanks(id, settings));
    if (settings.root().isEmpty() && id.address().isPresent()) {
      Owner rootSocket = new Owner();
      try {
        return joiner.join(
            request(
                IdClient.meet(context(settings, rank, ranks), id, rootSocket),
                rank,
                ranks,
                settings));
      } finally {
        rootSocket.unwind(settings.log()::warn);
      }
    } else if (settings.forceNetwork() && settings.root().isEmpty()) {
      return joinOverLoopback(id, rank, ranks, options);
    }
    return joiner.join(request(id, rank, ranks, settings));
  }

  @Override
  public void abortJoin(UniqueId id, int rank, int ranks, Options options, String cause) {
    requirePresent(id, options);
    Settings settings = settings(options.cpu(true));
    check(settings, rank, ranks, mostRanks(id, settings));
    Origin origin =
        new Origin(
            Failures.cancelled(
                rank, "starting", "aborted before it joined: " + Phrases.oneLine(cause)),
            Origin.Loss.RANK);
    if (settings.root().isPresent() || id.address().isEmpty()) {
      joiner.abort(request(id, rank, ranks, settings), origin);
      return;
    }
    JoinContext context = context(settings, rank, ranks);
    context.failure().fail(origin);
    Owner rootSocket = new Owner();
    try {
      joiner.abort(request(IdClient.meet(context, id, rootSocket), rank, ranks, settings), origin);
    } catch (MusterException e) {
      // The id's maker has no root to name, and tells every rank of the failure itself.
      settings.log().info(String.valueOf(e.getMessage()));
    } finally {
      rootSocket.unwind(settings.log()::warn);
    }
  }

  @Override
  public void group(List<Communicator> communicators, Runnable body) {
    if (communicators.isEmpty()) {
      body.run();
    } else {
      new Group(communicators).run(body);
    }
  }

  private JoinContext context(Settings settings, int rank, int ranks) {
    return JoinContext.of(platform, settings, Identity.ofJob(settings.options()), rank, ranks);
  }

  private static int mostRanks(UniqueId id, Settings settings) {
    return settings.root().isPresent() || id.address().isPresent()
        ? MAX_RANKS_ACROSS_HOSTS
        : MAX_RANKS;
  }

  private static JoinRequest request(UniqueId id, int rank, int ranks, Settings settings) {
    return request(
        new ExternalBootstrap.Meeting(id, settings.root().map(Root::parse), Optional.empty()),
        rank,
        ranks,
        settings);
  }

  private static JoinRequest request(
      ExternalBootstrap.Meeting meeting, int rank, int ranks, Settings settings) {
    return new JoinRequest(
        meeting.id(),
        rank,
        ranks,
        settings,
        Identity.ofJob(settings.options()),
        meeting.root(),
        meeting.listener());
  }

  @Override
  public Communicator join(Bootstrap bootstrap, Options options) {
    requirePresent(bootstrap, options);
    return introduceAndJoin(bootstrap, options, joiner::join);
  }

  private Communicator introduceAndJoin(
      Bootstrap bootstrap, Options options, Function<JoinRequest, Communicator> join) {
    Settings settings = settings(options);
    check(settings, bootstrap.rank(), bootstrap.size(), MAX_RANKS_ACROSS_HOSTS);
    Owner listener = new Owner();
    try {
      ExternalBootstrap.Meeting meeting =
          new ExternalBootstrap(platform, bootstrap, settings, listener).meet(this::newId);
      check(
          settings,
          bootstrap.rank(),
          bootstrap.size(),
          meeting.root().isPresent() ? MAX_RANKS_ACROSS_HOSTS : MAX_RANKS);
      return join.apply(request(meeting, bootstrap.rank(), bootstrap.size(), settings));
    } finally {
      listener.unwind(settings.log()::warn);
    }
  }

  /**
   * With no root given the ranks are on one host, and a brief job of its CPUs can find them one.
   */
  private Communicator joinOverLoopback(UniqueId id, int rank, int ranks, Options options) {
    try (Communicator local =
        join(id, rank, ranks, options.forceNetwork(false).cpu(true).bufferSize(1))) {
      // Until the tree stands, only that job can tell of a death.
      return introduceAndJoin(
          new Gatherer(local), options, request -> joiner.joinBeside(local, request));
    }
  }

  private record Gatherer(Communicator communicator) implements Bootstrap {
    @Override
    public int rank() {
      return communicator.rank();
    }

    @Override
    public int size() {
      return communicator.size();
    }

    @Override
    public List<byte[]> allGather(byte[] value) {
      return communicator.allGather(value);
    }
  }

  @Override
  public PendingJoin startJoin(UniqueId id, int rank, int ranks, Options options) {
    requirePresent(id, options);
    Options resolved =
        cpuOnly || options.device().isPresent() || options.cpu().orElse(false)
            ? options
            : withCurrentDevice(options);
    return BackgroundJoin.start(
        platform.tasks(), sessions, rank, () -> join(id, rank, ranks, resolved));
  }

  @Override
  public LocalRanks initAll(List<Integer> devices, Options options) {
    requirePresent(devices, options);
    check(settings(options.cpu(false)), 0, devices.size(), MAX_RANKS);
    return LocalJob.start(
        platform,
        sessions,
        devices.stream().map(device -> settings(options.device(device))).toList());
  }

  @Override
  public LocalRanks initAll(int ranks, Options options) {
    requirePresent(ranks, options);
    Settings settings = settings(options);
    check(settings, 0, ranks, MAX_RANKS);
    return settings.cpu()
        ? LocalJob.start(platform, sessions, Collections.nCopies(ranks, settings))
        : initAll(IntStream.range(0, ranks).boxed().toList(), options);
  }

  @Override
  public boolean awaitReleased(Duration timeout) throws InterruptedException {
    return sessions.awaitReleased(Deadline.after(platform.tasks(), timeout));
  }

  @Override
  public void close() {
    sessions.close();
  }

  /** A process starts the driver once, so a backend that has none must not try. */
  private Settings settings(Options options) {
    Settings settings = Settings.read(platform, options, cpuOnly);
    if (cpuOnly && !settings.cpu()) {
      throw new MusterException(
          Result.SYSTEM_ERROR,
          Failure.JOINING,
          "a GPU is asked for, and the host backend has no driver",
          "Name no device, or open the CUDA backend.");
    }
    return settings;
  }

  /** The current context is the caller's thread's, so another thread cannot ask for it. */
  private Options withCurrentDevice(Options options) {
    try {
      return options.device(Gpus.currentOrdinal(platform.driver()));
    } catch (PlatformException driverNotStarted) {
      return options;
    }
  }

  private void check(Settings settings, int rank, int ranks, int most) {
    boolean countIsValid = ranks >= 1 && ranks <= most;
    if (countIsValid && rank >= 0 && rank < ranks) {
      return;
    }
    if (!settings.cpu()) {
      // As in NCCL, an unusable driver is reported first.
      var _ = DriverStart.of(platform, WaitStrategy.upTo(platform.tasks(), settings.timeout()));
    }
    throw countIsValid
        ? new MusterException(
            Result.INVALID_RANK,
            Failure.JOINING,
            "there is no rank " + rank + " in a job of " + ranks,
            "Give a rank from 0 to " + (ranks - 1) + ".")
        : new MusterException(
            Result.UNSUPPORTED_DEVICE_COUNT,
            Failure.JOINING,
            "the number of ranks is " + ranks,
            "Give one from 1 to "
                + most
                + (most == MAX_RANKS ? "; more need several hosts." : "."));
  }

  private static void requirePresent(@Nullable Object job, @Nullable Options options) {
    if (job == null || options == null) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          Failure.JOINING,
          "an argument is null",
          "Pass an id or devices, and at least Options.defaults().");
    }
  }
}
