package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.DataType;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.ReduceOp;
import dev.muster.core.control.Job;
import dev.muster.core.control.Members;
import dev.muster.core.control.Waits;
import dev.muster.core.device.Cpu;
import dev.muster.core.network.Courier;
import dev.muster.core.network.Piece;
import dev.muster.core.network.Transport;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Owner;
import dev.muster.platform.Memory;
import dev.muster.platform.Platform;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Transports with no communicator round them: the test carries their mail. */
final class Peers {
  interface Script {
    void run(Peer peer) throws Exception;
  }

  /** One rank's transport. */
  record Peer(int rank, Job job, Transport transport, Owner owner) {
    Memory memory() {
      return job.platform().memory();
    }

    long map(long bytes) {
      long address = memory().mapAnonymous(bytes + 1);
      owner.push(() -> memory().unmap(address, bytes + 1));
      return address;
    }

    Piece out(int to, int bytes, int signature) {
      long address = map(bytes);
      memory().view(address, bytes).copyFrom(MemorySegment.ofArray(pattern(rank, to, bytes)));
      return new Piece(to, address, bytes, signature);
    }

    Piece in(int from, int bytes, int signature) {
      return new Piece(from, map(bytes), bytes, signature);
    }

    void check(Piece received) {
      byte[] got =
          memory().view(received.address(), received.bytes()).toArray(ValueLayout.JAVA_BYTE);
      assertThat(Arrays.mismatch(got, pattern(received.rank(), rank, got.length))).isEqualTo(-1);
    }

    /** Passes pieces of these sizes both ways with each of some peers, all in one exchange. */
    void swap(List<Integer> others, int... sizes) {
      List<Piece> sends = new ArrayList<>();
      List<Piece> receives = new ArrayList<>();
      for (int other : others) {
        for (int size : sizes) {
          sends.add(out(other, size, size + 7));
          receives.add(in(other, size, size + 7));
        }
      }
      transport.exchange(sends, receives);
      receives.forEach(this::check);
    }

    /** Has the network sum floats with all the others, and checks the result. */
    void sumInNetwork(int count) {
      int size = job.members().total();
      long address = map(4L * count);
      MemorySegment floats = memory().view(address, 4L * count);
      for (int i = 0; i < count; i++) {
        floats.setAtIndex(ValueLayout.JAVA_FLOAT, i, (rank + 1f) * (i % 1001));
      }
      List<Integer> all = IntStream.range(0, size).boxed().toList();
      transport.allReduce(all, address, count, DataType.FLOAT32, ReduceOp.SUM, 0);
      float[] expected = new float[count];
      for (int i = 0; i < count; i++) {
        expected[i] = size * (size + 1) / 2f * (i % 1001);
      }
      assertThat(Arrays.mismatch(floats.toArray(ValueLayout.JAVA_FLOAT), expected)).isEqualTo(-1);
    }

    /** Holds this rank's choice of network to that of every other. */
    void agree(Map<Integer, byte[]> facts) throws InterruptedException {
      facts.put(rank, transport.facts());
      while (facts.size() < job.members().total()) {
        job.platform().tasks().sleep(1_000_000);
      }
      others().forEach(other -> transport.agree(other, facts.get(other)));
    }

    List<Integer> others() {
      return IntStream.range(0, job.members().total())
          .filter(other -> other != rank)
          .boxed()
          .toList();
    }

    private static byte[] pattern(int from, int to, int bytes) {
      byte[] content = new byte[bytes];
      new Random(31L * from + 1009L * to + bytes).nextBytes(content);
      return content;
    }
  }

  final Map<Integer, MusterException> failures = new ConcurrentHashMap<>();
  final Map<Integer, Job> jobs = new ConcurrentHashMap<>();
  final List<String> refusals = Collections.synchronizedList(new ArrayList<>());
  Options options = Options.defaults().timeout(Duration.ofSeconds(20));
  IntFunction<Optional<String>> usualIp = _ -> Optional.empty();
  IntFunction<String> secret = _ -> "secret";

  private final int size;
  private final Map<List<Integer>, Queue<byte[]>> mail = new ConcurrentHashMap<>();

  Peers(int size) {
    this.size = size;
  }

  void run(int rank, Platform platform, Script script) throws Exception {
    Job job = new Job(platform, Settings.read(platform, options, true), Members.alone(rank, size));
    jobs.put(rank, job);
    Waits waits = new Waits(job, job.after(Duration.ZERO));
    waits.joined();
    Owner memory = new Owner();
    Owner owner = new Owner();
    try {
      Transport transport =
          Transport.open(
              job,
              waits,
              courier(rank),
              new Cpu(platform.memory()),
              (role, message) -> sign(secret.apply(rank) + role, message),
              usualIp.apply(rank),
              owner);
      script.run(new Peer(rank, job, transport, memory));
    } catch (MusterException e) {
      failures.put(rank, e);
      Thread.interrupted();
    } finally {
      owner.unwind();
      owner.takeRefusals().forEach(refusal -> refusals.add(refusal.getMessage()));
      memory.unwind();
    }
  }

  /** Runs every rank on a real thread of its own. */
  void onThreads(Platform platform, Script script) throws Exception {
    try (ExecutorService threads = Executors.newCachedThreadPool()) {
      List<Future<Object>> ranks = new ArrayList<>();
      for (int rank = 0; rank < size; rank++) {
        int index = rank;
        ranks.add(
            threads.submit(
                () -> {
                  run(index, platform, script);
                  return null;
                }));
      }
      for (Future<Object> rank : ranks) {
        rank.get();
      }
    }
  }

  /** How each rank ended, such as {@code REMOTE_ERROR@2}. */
  List<String> stories() {
    return IntStream.range(0, size)
        .mapToObj(failures::get)
        .map(
            e ->
                e == null
                    ? "SUCCESS"
                    : e.code() + (e.culprit().isEmpty() ? "" : "@" + e.culprit().getAsInt()))
        .toList();
  }

  private Courier courier(int self) {
    return new Courier() {
      @Override
      public void send(int rank, byte[] message) {
        queue(self, rank).add(message);
      }

      @Override
      public Optional<byte[]> poll(int rank) {
        return Optional.ofNullable(queue(rank, self).poll());
      }
    };
  }

  private Queue<byte[]> queue(int from, int to) {
    return mail.computeIfAbsent(List.of(from, to), _ -> new ConcurrentLinkedQueue<>());
  }

  private static byte[] sign(String key, byte[] message) {
    try {
      MessageDigest digest = MessageDigest.getInstance("SHA-256");
      digest.update(key.getBytes(StandardCharsets.UTF_8));
      return digest.digest(message);
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError(e);
    }
  }
}
