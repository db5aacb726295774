package dev.muster.conformance.network;

import dev.muster.core.control.Members;
import static org.assertj.core.api.Assertions.assertThat;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.time.Duration;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.List;
import java.util.Map;
import dev.muster.platform.Memory;
import java.lang.foreign.MemorySegment;
import java.security.MessageDigest;
import dev.muster.MusterException;
import java.security.NoSuchAlgorithmException;
import java.util.Optional;
import dev.muster.Options;
import dev.muster.platform.Platform;
import java.util.Queue;
import java.util.Random;
import java.nio.charset.StandardCharsets;
import java.lang.foreign.ValueLayout;
import dev.muster.core.control.Job;
import dev.muster.core.control.Waits;
import dev.muster.core.device.Cpu;
import dev.muster.core.network.Courier;
import dev.muster.core.network.Piece;
import dev.muster.core.network.Transport;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Owner;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;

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
      byte[] got = memory().view(received.address(), received.bytes()).toArray(ValueLayout.JAVA_BYTE);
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

    List<Integer> others() {
      return IntStream.range(0, job.members().total()).filter(other -> other != rank).boxed().toList();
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
