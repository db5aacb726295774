package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Transfer;
import dev.muster.UniqueId;
import dev.muster.core.Backends;
import dev.muster.core.support.Interrupts;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.platform.Memory;
import dev.muster.platform.Platform;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** CPU ranks that each are a node, and how each of them ended. */
final class Ranks {
  /** Round a small message, a FIFO's slot and the whole FIFO. */
  static final int[] SIZES = {0, 1, 16_352, 16_353, 262_016, 262_017, 0, 2_400_001, 5};

  private static final UniqueId ID = UniqueId.withSecret(new byte[UniqueId.SECRET_BYTES]);

  interface Script {
    void run(Peer peer) throws Exception;
  }

  /** One rank that has joined. */
  record Peer(Communicator comm, Platform platform) {
    int rank() {
      return comm.rank();
    }

    List<Integer> others() {
      return IntStream.range(0, comm.size()).filter(other -> other != rank()).boxed().toList();
    }

    /** The ranks to which this one has a link by network. */
    List<Integer> connected() {
      return comm.links().stream()
          .filter(link -> link.kind() == LinkKind.NETWORK)
          .map(Link::to)
          .toList();
    }

    void sleep(long millis) {
      Interrupts.sleep(platform.tasks(), millis * 1_000_000);
    }

    void send(int to, int... sizes) {
      exchange(List.of(to), List.of(), sizes);
    }

    void receive(int from, int... sizes) {
      exchange(List.of(), List.of(from), sizes);
    }

    /** Passes messages of these sizes both ways with every other rank, in one exchange. */
    void swap(int... sizes) {
      exchange(others(), others(), sizes);
    }

    /** Sends and receives a message of each size, and checks what came. */
    void exchange(List<Integer> to, List<Integer> from, int... sizes) {
      long total = IntStream.of(sizes).asLongStream().sum() * (to.size() + from.size());
      List<Transfer> transfers = new ArrayList<>();
      Memory memory = platform.memory();
      long start = memory.mapAnonymous(total + 1);
      try {
        long at = start;
        for (int size : sizes) {
          for (int other : to) {
            memory.view(at, size).copyFrom(pattern(rank(), other, size));
            transfers.add(Transfer.send(at, size, DataType.UINT8, other));
            at += size;
          }
          for (int other : from) {
            transfers.add(Transfer.receive(at, size, DataType.UINT8, other));
            at += size;
          }
        }
        comm.exchange(transfers, comm.stream());
        for (Transfer each : transfers) {
          if (each.direction() == Transfer.Direction.RECEIVE) {
            MemorySegment expected = pattern(each.peer(), rank(), (int) each.count());
            assertThat(memory.view(each.address(), each.count()).mismatch(expected)).isNegative();
          }
        }
      } finally {
        memory.unmap(start, total + 1);
      }
    }

    /** Sums so many floats with all the others, and checks the result. */
    void sum(int count) {
      try (Buffer buffer = comm.allocate(4L * count)) {
        StandardJob.allReduce(comm, buffer, 0);
      }
    }

    /** Does something on another thread, so many milliseconds from now. */
    void later(long millis, Runnable action) {
      platform
          .tasks()
          .start(
              "later",
              () -> {
                sleep(millis);
                action.run();
              });
    }

    private static MemorySegment pattern(int from, int to, int bytes) {
      byte[] content = new byte[bytes];
      new Random(31L * from + 1009L * to + bytes).nextBytes(content);
      return MemorySegment.ofArray(content);
    }
  }

  final Map<Integer, MusterException> failures = new ConcurrentHashMap<>();

  /** What was thrown in closing. */
  final List<String> refusals = new CopyOnWriteArrayList<>();

  Options options = Options.defaults().timeout(Duration.ofSeconds(20));
  private final int size;

  Ranks(int size) {
    this.size = size;
  }

  /** Runs one rank, which meets the others where {@code meeting} says. */
  void run(int rank, Platform platform, UniqueId id, Options meeting, Script script)
      throws Exception {
    try (Backend backend = Backends.onCpus(platform);
        Communicator comm = join(backend, id, rank, meeting)) {
      try {
        if (comm != null) {
          script.run(new Peer(comm, platform));
        }
      } catch (MusterException e) {
        note(rank, e);
      }
    } catch (MusterException e) {
      refusals.add(e.getMessage());
    }
  }

  /** Runs one rank of a job whose root is on the simulator's first host. */
  void runOnHost(int rank, Platform platform, String root, Script script) throws Exception {
    run(rank, platform, ID, options.root(root), script);
  }

  /** Runs every rank on a real thread of its own. */
  void onThreads(Platform platform, Script script) throws Exception {
    UniqueId id = UniqueId.withSecret(platform.self().random(UniqueId.SECRET_BYTES));
    try (ExecutorService threads = Executors.newCachedThreadPool()) {
      List<Callable<Object>> ranks = new ArrayList<>();
      for (int index = 0; index < size; index++) {
        int rank = index;
        ranks.add(
            () -> {
              run(rank, platform, id, options.forceNetwork(true), script);
              return rank;
            });
      }
      for (Future<Object> rank : threads.invokeAll(ranks)) {
        rank.get();
      }
    }
  }

  /** How each rank ended, such as {@code REMOTE_ERROR@2}. */
  List<String> stories() {
    return IntStream.range(0, size).mapToObj(failures::get).map(Ranks::story).toList();
  }

  void requireSuccess() {
    assertThat(failures).isEmpty();
    assertThat(refusals).isEmpty();
  }

  private Communicator join(Backend backend, UniqueId id, int rank, Options meeting) {
    try {
      return backend.join(id, rank, size, meeting);
    } catch (MusterException e) {
      note(rank, e);
      Stream.of(e.getSuppressed()).forEach(refusal -> refusals.add(refusal.getMessage()));
      return null;
    }
  }

  private void note(int rank, MusterException e) {
    failures.put(rank, e);
    Thread.interrupted();
  }

  private static String story(MusterException e) {
    return e == null
        ? "SUCCESS"
        : e.code() + (e.culprit().isEmpty() ? "" : "@" + e.culprit().getAsInt());
  }
}
