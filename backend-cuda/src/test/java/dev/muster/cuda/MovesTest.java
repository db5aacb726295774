package dev.muster.cuda;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.cuda.kernel.StepEncoding;
import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import dev.muster.platform.internal.Reducer;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The kernel's own source for copies and reductions, compiled for the CPU, reads what {@link
 * StepEncoding} writes and gives the bits that {@link Reducer} does. Signals and waits need a GPU.
 */
@EnabledOnOs(OS.LINUX)
@SuppressWarnings("restricted")
class MovesTest {
  private static final int ROOM = 64 << 10;
  private static final int PLACES = 12;
  private static final int HEADER_BYTES = 6 * Long.BYTES;
  private static MethodHandle run;

  private final Random random = new Random(1);
  private final MemorySegment actual = Arena.ofAuto().allocate((long) PLACES * ROOM, 16);
  private final MemorySegment expected = Arena.ofAuto().allocate(actual.byteSize(), 16);
  private final MemorySegment noise = noise();

  @BeforeAll
  static void compile(@TempDir Path folder) throws Exception {
    Path library = folder.resolve("libmoves.so");
    String source =
        Files.readString(Path.of("src/test/resources/dev/muster/cuda/moves-on-cpu.cpp"));
    CToolchain.Outcome outcome =
        CToolchain.compile(
            "g++", source, "-std=c++20", "-shared", "-fPIC", "-Isrc/main/cuda", "-o" + library);
    assumeFalse(outcome.output().contains("_Float16"), "g++ is older than 12, and has no halves");
    assertThat(outcome.status()).as(outcome.output()).isZero();
    run =
        Linker.nativeLinker()
            .downcallHandle(
                SymbolLookup.libraryLookup(library, Arena.global()).findOrThrow("run"),
                FunctionDescriptor.ofVoid(ADDRESS, ADDRESS, JAVA_INT));
  }

  @ParameterizedTest
  @EnumSource
  void reductionsGiveTheReducersBits(DataType type) throws Throwable {
    DataType wide = type.accumulator();
    for (ReduceOp op : ReduceOp.values()) {
      for (int skew : List.of(0, 1)) {
        int sources = 2 + random.nextInt(9);
        int divisor = op == ReduceOp.AVERAGE ? sources : 1;
        check(1 + skew, reduce(sources, 1003, type, type, op, divisor, skew));
        check(1, reduce(1, 77, type, wide, op, 1, skew));
        check(1, reduce(2, 77, wide, type, op, divisor, skew));
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 7})
  void everyByteOfALongStepIsTakenByOneThread(int blocks) throws Throwable {
    for (int count : List.of(0, 1, 2048, 4096, 4099, 13_007)) {
      for (DataType type : List.of(DataType.FLOAT32, DataType.INT32)) {
        // In place, taking an element twice would show.
        List<Long> sources = places(0, 9, 0);
        check(blocks, new Step.Reduce(sources.subList(0, 2), sources, count, type, ReduceOp.SUM));
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 4, 8})
  void copiesInOneListKeepEveryBit(int skew) throws Throwable {
    for (int bytes : List.of(1, 16, 24, 8195, 40_002)) {
      long from = actual.address();
      check(
          3,
          new Step.Copy(places(1, 2, skew), from, bytes),
          new Step.Copy(places(3, 1, 0), from + skew, bytes),
          new Step.Copy(places(4, 3, skew), from + skew, bytes));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 4, 8})
  void aSwapTakesEachByteOnce(int skew) throws Throwable {
    for (int bytes : List.of(1, 16, 24, 8195, 40_002)) {
      long one = actual.address();
      check(3, new Step.Swap(one, one + ROOM + skew, bytes));
    }
  }

  private Step reduce(
      int sources, int count, DataType from, DataType to, ReduceOp op, int divisor, int skew) {
    return new Step.Reduce(
        places(sources, 2, skew * to.bytes()),
        places(0, sources, skew * from.bytes()),
        count,
        from,
        to,
        op,
        divisor);
  }

  private List<Long> places(int first, int count, int offset) {
    return IntStream.range(first, first + count)
        .mapToObj(place -> actual.address() + (long) place * ROOM + offset)
        .toList();
  }

  private void check(int blocks, Step... steps) throws Throwable {
    actual.copyFrom(noise);
    expected.copyFrom(noise);
    for (Step step : steps) {
      if (step instanceof Step.Reduce reduce) {
        new Reducer().reduce(reduce, mirror(reduce.to()), mirror(reduce.from()), reduce.count());
      } else if (step instanceof Step.Swap swap) {
        MemorySegment[] both = mirror(List.of(swap.one(), swap.other()));
        MemorySegment.copy(noise, swap.other() - actual.address(), both[0], 0, swap.bytes());
        MemorySegment.copy(noise, swap.one() - actual.address(), both[1], 0, swap.bytes());
      } else if (step instanceof Step.Copy copy) {
        for (MemorySegment to : mirror(copy.to())) {
          MemorySegment.copy(mirror(List.of(copy.from()))[0], 0, to, 0, copy.bytes());
        }
      }
    }
    long[] words = new long[StepEncoding.LONG_WORDS];
    int length = StepEncoding.encode(new StepList(List.of(steps), blocks, 0, 0, 0), 1, words);
    MemorySegment list = Arena.ofAuto().allocateFrom(JAVA_LONG, words);
    run.invokeExact(list.asSlice(HEADER_BYTES), list.asSlice((long) length * Long.BYTES), blocks);
    assertThat(actual.mismatch(expected))
        .as("the first wrong byte of %s", List.of(steps))
        .isEqualTo(-1);
  }

  private MemorySegment[] mirror(List<Long> addresses) {
    return addresses.stream()
        .map(address -> expected.asSlice(address - actual.address()))
        .toArray(MemorySegment[]::new);
  }

  /** Rich in the bytes that make zeros, subnormals, infinities and NaNs of every width. */
  private MemorySegment noise() {
    int[] edges = {0, 0, 0, 0, 0x80, 0x7f, 0xff, 0x7c, 0xf0, 0x3f};
    MemorySegment bytes = Arena.ofAuto().allocate((long) PLACES * ROOM);
    for (long at = 0; at < bytes.byteSize(); at++) {
      boolean edgy = at / 64 % 2 == 0;
      bytes.set(
          JAVA_BYTE, at, (byte) (edgy ? edges[random.nextInt(edges.length)] : random.nextInt()));
    }
    return bytes;
  }
}
