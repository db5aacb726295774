package dev.muster.cuda;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.muster.DataType;
import dev.muster.PreMulSum;
import dev.muster.ReduceOp;
import dev.muster.cuda.jvm.JvmWords;
import dev.muster.cuda.kernel.StepEncoding;
import dev.muster.cuda.linux.LinuxMemory;
import dev.muster.platform.Loop;
import dev.muster.platform.Move;
import dev.muster.platform.Port;
import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import dev.muster.platform.internal.HostBus;
import dev.muster.platform.internal.Interpreter;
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
 * StepEncoding} writes and gives the bits that {@link Interpreter} does. Messages and waits need a
 * GPU.
 */
@EnabledOnOs(OS.LINUX)
@SuppressWarnings("restricted")
class MovesTest {
  private static final int ROOM = 64 << 10;
  private static final int PLACES = 12;

  /** The words before a list's first move: its header, a port, a track, a loop and a step. */
  private static final int HEADER_WORDS = 5 + 6 + 1 + 5 + 2;

  private static MethodHandle run;

  private final Random random = new Random(1);
  private final MemorySegment actual = Arena.ofAuto().allocate((long) PLACES * ROOM, 16);
  private final MemorySegment expected = Arena.ofAuto().allocate(actual.byteSize(), 16);
  private final MemorySegment control = Arena.ofAuto().allocate(Port.CONTROL_BYTES, 8);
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
                FunctionDescriptor.ofVoid(ADDRESS, JAVA_INT, JAVA_LONG, JAVA_LONG));
  }

  @ParameterizedTest
  @EnumSource
  void reductionsGiveTheInterpretersBits(DataType type) throws Throwable {
    for (ReduceOp op : ReduceOp.values()) {
      for (int skew : List.of(0, type.bytes())) {
        int sources = 2 + random.nextInt(9);
        int divisor = op == ReduceOp.AVERAGE ? sources : 1;
        check(
            type,
            op,
            null,
            new Move(places(sources, 2, skew), places(0, sources, skew), 1003, divisor));
      }
    }
    PreMulSum factor =
        new PreMulSum.Immediate(
            noise.get(JAVA_LONG, 64) >>> (Long.SIZE - Byte.SIZE * type.bytes()));
    check(type, ReduceOp.SUM, factor, new Move(places(3, 1, 0), places(0, 3, 0), 77, 1));
  }

  @ParameterizedTest
  @EnumSource
  void partialResultsAreWide(DataType type) throws Throwable {
    Move.Operand slot = new Move.Slot(0, true);
    for (ReduceOp op : ReduceOp.values()) {
      check(type, op, null, new Move(List.of(slot), places(0, 2, 0), 77, 1));
      check(
          type,
          op,
          null,
          new Move(
              places(2, 1, 0),
              List.of(slot, places(0, 1, 0).getFirst()),
              77,
              op == ReduceOp.AVERAGE ? 3 : 1));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 3, 4, 5, 9})
  void everyByteOfALongChunkIsTakenByOneThread(int sources) throws Throwable {
    for (int count : List.of(0, 1, 2048, 4096, 4099, 13_007)) {
      for (DataType type :
          List.of(DataType.FLOAT32, DataType.BFLOAT16, DataType.FLOAT16, DataType.INT32)) {
        // In place, taking an element twice would show.
        check(type, ReduceOp.SUM, null, new Move(places(0, 2, 0), places(0, sources, 0), count, 1));
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 4, 8})
  void copiesInOneStepKeepEveryBit(int skew) throws Throwable {
    for (int bytes : List.of(1, 16, 24, 8195, 40_002)) {
      check(
          DataType.UINT8,
          ReduceOp.SUM,
          null,
          Move.copy(places(1, 2, skew), places(0, 1, 0).getFirst(), bytes),
          Move.copy(places(3, 1, 0), places(0, 1, skew).getFirst(), bytes),
          Move.copy(places(4, 3, skew), places(0, 1, skew).getFirst(), bytes));
    }
  }

  private List<Move.Operand> places(int first, int count, int offset) {
    return IntStream.range(first, first + count)
        .<Move.Operand>mapToObj(
            place -> new Move.Local(actual.address() + (long) place * ROOM + offset))
        .toList();
  }

  /** A slot is the last place. */
  private void check(DataType type, ReduceOp op, PreMulSum scale, Move... moves) throws Throwable {
    long slot = actual.address() + (PLACES - 1L) * ROOM;
    control.fill((byte) 0);
    control.set(JAVA_LONG, Port.FLAG, Port.flag(0, 0));
    Port port = new Port(0, control.address(), control.address(), slot, slot, 2, 0, 0, 1);
    Loop loop =
        new Loop(
            List.of(Step.of(List.of(moves))),
            Loop.When.ALWAYS,
            1,
            1,
            ROOM,
            type,
            op,
            new Loop.Signature(0, 0));
    StepList list =
        new StepList(List.of(List.of(loop)), List.of(port), scale, 0, 0, 1, false, false);

    actual.copyFrom(noise);
    Interpreter interpreter = new Interpreter(new HostBus(new LinuxMemory(), new JvmWords()), 0);
    interpreter.start(list);
    assertThat(interpreter.step()).isEqualTo(Interpreter.Outcome.ADVANCED);

    expected.copyFrom(actual);

    actual.copyFrom(noise);
    long[] words = StepEncoding.encode(list);
    run.invokeExact(
        Arena.ofAuto().allocateFrom(JAVA_LONG, words), HEADER_WORDS, (long) words.length, slot);
    assertThat(actual.mismatch(expected)).as("the first wrong byte of %s", loop).isEqualTo(-1);
  }

  /** Rich in the bytes that make zeros, subnormals, infinities and NaNs of every width. */
  private MemorySegment noise() {
    int[] edges = {0, 0, 0, 0, 0x80, 0x7f, 0xff, 0x7c, 0xf0, 0x3f};
    MemorySegment bytes = Arena.ofAuto().allocate((long) PLACES * ROOM, 8);
    for (long at = 0; at < bytes.byteSize(); at++) {
      boolean edgy = at / 64 % 2 == 0;
      bytes.set(
          JAVA_BYTE, at, (byte) (edgy ? edges[random.nextInt(edges.length)] : random.nextInt()));
    }
    return bytes;
  }
}
