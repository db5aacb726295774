package dev.muster.core.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.Transfer;
import dev.muster.core.plan.RankTable;
import dev.muster.platform.Loop;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Schedules of any shape of job, run with four slots in each FIFO and no platform. */
class CallScheduleTest {
  private static final int TRIALS = 120;

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "EXCHANGE")
  void everyCollectiveEndsWithTheRightResult(StreamCall.Kind kind) {
    for (int seed = 0; seed < TRIALS; seed++) {
      Random random = new Random(31L * seed + kind.name().hashCode());
      List<Topology> job = job(random);
      int size = job.size();
      Ranks ranks = new Ranks(job);
      int count =
          random.nextInt(4) == 0
              ? random.nextInt(3)
              : random.nextInt(kind.scatters() || kind.gathers() ? 20_000 / size : 12_000);
      int root = kind.hasRoot() ? random.nextInt(size) : 0;
      List<StreamCall> calls = new ArrayList<>();
      for (int rank = 0; rank < size; rank++) {
        long send = ranks.allocate(4L * count * (kind.scatters() ? size : 1));
        calls.add(
            new StreamCall(
                kind,
                send,
                ranks.allocate(4L * count * (kind.gathers() ? size : 1)),
                count,
                DataType.INT32,
                ReduceOp.SUM,
                root,
                null,
                List.of()));
        for (long i = 0; i < calls.getLast().sendBytes(rank, size) / 4; i++) {
          ranks.memory.set(ValueLayout.JAVA_INT, send + 4 * i, input(rank, i));
        }
      }
      List<CallSchedule> schedules =
          job.stream()
              .map(topology -> CallSchedule.of(calls.get(topology.rank()), topology, reach(random)))
              .toList();

      assertThat(ranks.run(schedules, random)).as("seed %d ends", seed).isTrue();
      for (int rank = 0; rank < size; rank++) {
        StreamCall call = calls.get(rank);
        int[] result =
            ranks
                .memory
                .asSlice(call.receive(), call.receiveBytes(rank, size))
                .toArray(ValueLayout.JAVA_INT);
        assertThat(Arrays.mismatch(result, expected(call, rank, size)))
            .as("seed %d, rank %d", seed, rank)
            .isNegative();
      }
    }
  }

  @Test
  void transfersMeetInOrderHoweverManyThereAre() {
    for (int seed = 0; seed < TRIALS; seed++) {
      Random random = new Random(seed);
      List<Topology> job = job(random);
      Ranks ranks = new Ranks(job);
      List<List<Transfer>> transfers =
          job.stream().<List<Transfer>>map(_ -> new ArrayList<>()).toList();
      List<Runnable> checks = new ArrayList<>();
      for (int left = random.nextInt(150); left > 0; left--) {
        int from = random.nextInt(Math.min(3, job.size()));
        int to = random.nextInt(job.size());
        int count = random.nextInt(30) == 0 ? 20_000 : random.nextInt(300);
        MemorySegment sent = MemorySegment.ofArray(random.ints(count).toArray());
        long source = ranks.allocate(sent.byteSize());
        long target = ranks.allocate(sent.byteSize());
        ranks.memory.asSlice(source, sent.byteSize()).copyFrom(sent);
        transfers.get(from).add(Transfer.send(source, count, DataType.INT32, to));
        transfers.get(to).add(Transfer.receive(target, count, DataType.INT32, from));
        checks.add(
            () ->
                assertThat(ranks.memory.asSlice(target, sent.byteSize()).mismatch(sent))
                    .isNegative());
      }
      List<CallSchedule> schedules =
          job.stream()
              .map(
                  topology ->
                      CallSchedule.of(
                          StreamCall.of(transfers.get(topology.rank())), topology, reach(random)))
              .toList();

      assertThat(ranks.run(schedules, random)).as("seed %d ends", seed).isTrue();
      checks.forEach(Runnable::run);
    }
  }

  @Test
  void aSignatureComesBackWhole() {
    Signature signature =
        new Signature(
            StreamCall.Kind.REDUCE, 1L << 40, DataType.FLOAT8_E5M2, ReduceOp.AVERAGE, true, 65_535);

    assertThat(Signature.decode(signature.encode())).contains(signature);
    assertThat(Signature.decode(new Loop.Signature(0, 0))).isEmpty();
  }

  /** Nodes of any sizes, whose ranks are in no order. */
  private static List<Topology> job(Random random) {
    int size = 1 + random.nextInt(random.nextInt(5) == 0 ? 40 : 9);
    int most = random.nextBoolean() ? 1 : 1 + random.nextInt(size);
    Map<Integer, Integer> numbers = new HashMap<>();
    RankTable table =
        new RankTable(
            random
                .ints(size, 0, most)
                .map(node -> numbers.computeIfAbsent(node, _ -> numbers.size()))
                .toArray());
    List<List<Integer>> rings = new ArrayList<>();
    List<Boolean> meshes = new ArrayList<>();
    for (int node = 0; node < table.nodes(); node++) {
      rings.add(new ArrayList<>(table.members(node)));
      Collections.shuffle(rings.getLast(), random);
      meshes.add(
          table.sizeOf(node) <= Topology.MAX_MESH
              && (table.sizeOf(node) == 1 || random.nextInt(3) > 0));
    }
    int blocks = 1 + random.nextInt(3);
    long slot = List.of(16, 256, 2048).get(random.nextInt(size > 12 ? 2 : 3));
    long oneShot = random.nextBoolean() ? 0 : 8192;
    return IntStream.range(0, size)
        .mapToObj(
            rank ->
                new Topology(
                    rank,
                    table,
                    rings.get(table.nodeOf(rank)),
                    meshes.get(table.nodeOf(rank)),
                    !meshes.contains(false),
                    blocks,
                    slot,
                    oneShot,
                    (_, _) -> false))
        .toList();
  }

  private static Reach reach(Random random) {
    return random.nextInt(6) == 0 ? Reach.none() : (_, address, _) -> address;
  }

  private static int input(int rank, long index) {
    return (int) ((rank + 1) * 1_000_003L + index * index);
  }

  private static int[] expected(StreamCall call, int rank, int size) {
    int count = (int) call.count();
    int[] result = new int[(int) call.receiveBytes(rank, size) / 4];
    for (int i = 0; i < result.length; i++) {
      long index = i % count + (call.kind().scatters() ? (long) rank * count : 0);
      result[i] =
          call.kind().reduces()
              ? IntStream.range(0, size).map(from -> input(from, index)).sum()
              : input(call.kind().gathers() ? i / count : call.root(), index);
    }
    return result;
  }
}
