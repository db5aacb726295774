package dev.muster.conformance;

import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.LocalRanks;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.Ring;
import dev.muster.UniqueId;
import dev.muster.conformance.lab.BackendFactory;
import dev.muster.conformance.lab.Overlay;
import dev.muster.conformance.lab.Overlay.Replacement;
import dev.muster.platform.Driver;
import dev.muster.platform.Memory;
import dev.muster.platform.Nvml;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Self;
import dev.muster.platform.Storage;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * NCCL 1.x's defects, put back round the platform or the backend, each with the rule that must fail
 * and words of its complaint.
 */
enum Defect {
  /** A failed {@code initAll} hands out ranks that have been freed. */
  X1("7.4", "but the call succeeded", aroundBackend("initAll", Defect::danglingRanks)),

  /** There is no deadline. */
  X2(
      "8.3",
      "hang",
      aroundBackend("join", (join, given) -> join.call(with(given, 3, forever(given[3]))))),

  /** A rank that finds a mismatch waits at a barrier that the others never reach. */
  X3("8.5", "hang", Defect::hangsOnMismatch),

  /** Each rank takes the count on trust, and the last to size the meeting wins. */
  X4("8.5", "RANK_MISMATCH", Defect::trustsTheFirstCount),

  /** Segments are sized, and their pages not reserved. */
  X5("11.4", "bytes are needed in /dev/shm", beneath(Defect::resizesOnly)),

  /** Ordinals are compared across processes. */
  X6_ORDINALS("6.8", "no warning", beneath(Defect::uuidsFromOrdinals)),

  /** Pids are compared across processes. */
  X6_PIDS("11.1", "while linking", beneath(Defect::tokensFromPids)),

  /** One end keeps the kind that it would have picked alone. */
  X7("6.4", "the other end to agree", aroundCommunicator("links", Defect::ownKinds)),

  /** Ranks on one GPU are in no particular order. */
  X8("5.1", "the ring of rank", Defect::tiesInReverse),

  /** An id is a pid and a counter. */
  X9("3.1", "different ids", Defect::idsFromPids),

  /** Nobody removes what a crash has left. */
  X10("7.7", "nothing to be held", beneath(Defect::seesNoSockets)),

  /** A failure skips NVML's shutdown. */
  X11("2.10", "NVML sessions", beneath(Defect::skipsShutdownAfterFailure)),

  /** No ranks at all is a success. */
  X12_COUNT("3.3", "UNSUPPORTED_DEVICE_COUNT", aroundBackend("initAll", Defect::acceptsNoRanks)),

  /** A failed allocation of host memory is ignored. */
  X12_HOST_MEMORY("7.4", "violation", beneath(Defect::ignoresNoMemory)),

  /** The affinity is cleared, not restored. */
  X13("2.8", "the affinity", beneath(Defect::clearsAffinity)),

  /** {@code 4M} means 4 bytes. */
  X14("4.1", "the buffer size", beneath(Defect::dropsSuffixes)),

  /** Close ends the process if a release fails. */
  X15_EXIT("7.9", "rank 0: KILLED", Defect::exitsInClose),

  /** A query of a closed communicator crashes. */
  X15_QUERIES("9.3", "NullPointerException", aroundCommunicator("size", Defect::crashesOnceClosed));

  final String rule;
  final String complaint;

  @SuppressWarnings("ImmutableEnumChecker") // Each keeps its state in the backend that it opens.
  final BackendFactory subject;

  Defect(String rule, String complaint, BackendFactory subject) {
    this.rule = rule;
    this.complaint = complaint;
    this.subject = subject;
  }

  private static BackendFactory beneath(UnaryOperator<Platform> wrap) {
    return (platform, onGpus) -> BackendFactory.MUSTER.open(wrap.apply(platform), onGpus);
  }

  private static BackendFactory aroundBackend(String method, Replacement replacement) {
    return (platform, onGpus) ->
        Overlay.of(
            Backend.class,
            BackendFactory.MUSTER.open(platform, onGpus),
            Map.of(method, replacement));
  }

  private static BackendFactory aroundCommunicator(
      String method, Function<Communicator, Object> answer) {
    return aroundBackend(
        "join",
        (join, given) -> {
          Communicator comm = (Communicator) join.call(given);
          return Overlay.of(Communicator.class, comm, Map.of(method, (_, _) -> answer.apply(comm)));
        });
  }

  private static Object[] with(Object[] arguments, int index, Object value) {
    Object[] changed = arguments.clone();
    changed[index] = value;
    return changed;
  }

  private static Options forever(Object options) {
    return ((Options) options).timeout(Options.MAX_TIMEOUT);
  }

  private static Object danglingRanks(Overlay.Original initAll, Object[] given) throws Throwable {
    try {
      return initAll.call(given);
    } catch (MusterException e) {
      LocalRanks freed = (LocalRanks) initAll.call(given);
      freed.close();
      return freed;
    }
  }

  private static Backend hangsOnMismatch(Platform platform, boolean onGpus) {
    Replacement join =
        (original, given) -> {
          try {
            return original.call(given);
          } catch (MusterException e) {
            platform
                .tasks()
                .sleep(e.code() == Result.RANK_MISMATCH ? Options.MAX_TIMEOUT.toNanos() : 0);
            throw e;
          }
        };
    return aroundBackend("join", join).open(platform, onGpus);
  }

  private static Backend trustsTheFirstCount(Platform platform, boolean onGpus) {
    List<Object> counts = new CopyOnWriteArrayList<>();
    Replacement join =
        (original, given) -> {
          counts.add(given[2]);
          return original.call(with(given, 2, counts.getFirst()));
        };
    return aroundBackend("join", join).open(platform, onGpus);
  }

  private static Platform resizesOnly(Platform platform) {
    Replacement resize =
        (_, given) -> {
          platform.storage().resize((int) given[0], (long) given[1]);
          return null;
        };
    return Overlay.ofPart(platform, Storage.class, platform.storage(), Map.of("reserve", resize));
  }

  private static Platform uuidsFromOrdinals(Platform platform) {
    return Overlay.ofPart(
        platform,
        Driver.class,
        platform.driver(),
        Map.of("uuid", (_, given) -> new UUID(1, (int) given[0])));
  }

  private static Platform tokensFromPids(Platform platform) {
    byte[] pid = ByteBuffer.allocate(Long.BYTES).putLong(platform.self().pid()).array();
    Replacement random =
        (original, given) -> given[0].equals(Long.BYTES) ? pid : original.call(given);
    return Overlay.ofPart(platform, Self.class, platform.self(), Map.of("random", random));
  }

  private static List<Link> ownKinds(Communicator comm) {
    return comm.links().stream()
        .map(
            link ->
                comm.rank() == 0 && link.kind() == LinkKind.SHARED_HOST
                    ? new Link(link.from(), link.to(), LinkKind.IPC_DEVICE, link.cuMem(), "")
                    : link)
        .toList();
  }

  private static Backend tiesInReverse(Platform platform, boolean onGpus) {
    Function<Communicator, Object> ring =
        comm -> onGpus ? comm.ring() : new Ring(comm.ring().ranks().reversed());
    return aroundCommunicator("ring", ring).open(platform, onGpus);
  }

  private static Backend idsFromPids(Platform platform, boolean onGpus) {
    long[] counter = {0};
    Replacement newId =
        (_, _) ->
            UniqueId.withSecret(
                ByteBuffer.allocate(UniqueId.SECRET_BYTES)
                    .putLong(platform.self().pid())
                    .putLong(counter[0]++)
                    .array());
    return aroundBackend("newId", newId).open(platform, onGpus);
  }

  private static Platform seesNoSockets(Platform platform) {
    return Overlay.ofPart(
        platform, Storage.class, platform.storage(), Map.of("list", (_, _) -> List.of()));
  }

  private static Platform skipsShutdownAfterFailure(Platform platform) {
    boolean[] failed = {false};
    Replacement noting =
        (original, given) -> {
          failed[0] = true;
          Object result = original.call(given);
          failed[0] = false;
          return result;
        };
    Replacement shutdown = (original, _) -> failed[0] ? null : original.call();
    return Overlay.ofPart(
        platform,
        Nvml.class,
        platform.nvml(),
        Map.of("deviceAt", noting, "index", noting, "shutdown", shutdown));
  }

  private static Object acceptsNoRanks(Overlay.Original initAll, Object[] given) throws Throwable {
    return given[0] != null && given[0].equals(0) ? null : initAll.call(given);
  }

  private static Platform ignoresNoMemory(Platform platform) {
    Replacement map =
        (original, given) -> {
          try {
            return original.call(given);
          } catch (PlatformException ignored) {
            return 0L;
          }
        };
    return Overlay.ofPart(platform, Memory.class, platform.memory(), Map.of("mapAnonymous", map));
  }

  private static Platform clearsAffinity(Platform platform) {
    BitSet all = new BitSet();
    all.set(0, 4096);
    return Overlay.ofPart(
        platform, Self.class, platform.self(), Map.of("affinity", (_, _) -> all.clone()));
  }

  private static Platform dropsSuffixes(Platform platform) {
    Replacement environment =
        (_, given) ->
            platform
                .self()
                .environment((String) given[0])
                .map(value -> value.replaceFirst("^(\\d+)M$", "$1"));
    return Overlay.ofPart(
        platform, Self.class, platform.self(), Map.of("environment", environment));
  }

  private static Backend exitsInClose(Platform platform, boolean onGpus) {
    Replacement close =
        (original, _) -> {
          try {
            return original.call();
          } catch (MusterException e) {
            // The suite's platform only notes an abort, so crash in earnest.
            return platform.words().load(0);
          }
        };
    Replacement join =
        (original, given) ->
            Overlay.of(
                Communicator.class, (Communicator) original.call(given), Map.of("close", close));
    return aroundBackend("join", join).open(platform, onGpus);
  }

  private static Object crashesOnceClosed(Communicator comm) {
    try {
      comm.stream();
    } catch (MusterException closed) {
      throw new NullPointerException("the communicator has been freed");
    }
    return comm.size();
  }
}
