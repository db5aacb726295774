package dev.muster.conformance.differential.play;

import static dev.muster.conformance.differential.play.DeviceMoves.inContext;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.conformance.differential.play.Fixtures.Bench;
import dev.muster.conformance.differential.play.Holdings.Stream;
import dev.muster.platform.Kernels;
import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import dev.muster.platform.Streams;
import dev.muster.platform.Words;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** The step kernel and stream waits, on the bench's pinned page. */
final class StepMoves {
  static final List<Action> ALL =
      List.of(
          new Action("run steps", 5, StepMoves::runSteps),
          new Action("hold a stream", 4, StepMoves::holdStream),
          new Action("replay a graph", 2, StepMoves::replayGraph),
          new Action("misuse graphs", 2, StepMoves::misuseGraphs),
          inContext("synchronize all", 1, hand -> hand.platform.streams().synchronizeAll()),
          inContext(
              "is capturing",
              1,
              hand -> hand.say(hand.platform.streams().isCapturing(Streams.DEFAULT))),
          inContext("wait for words", 2, StepMoves::waitForWords),
          new Action("take signals", 3, 2, StepMoves::takeSignals),
          new Action("swap", 2, 2, StepMoves::swap),
          inContext("other step modules", 1, StepMoves::otherModules));

  // Offsets in the page.
  private static final int STATUS = 0;
  private static final int DONE = 8;
  private static final int WAITED = 16;
  private static final int ALSO_WAITED = 24;
  static final int SIGNALLED = 32;
  private static final int SOURCES = 64;
  private static final int TARGETS = 512;
  private static final int END = 1024;

  private static final int EXPECTED = 5;
  private static final long PATIENCE_NANOS = 3_000_000_000L;

  private StepMoves() {}

  static Bench clearBench(Hand hand) {
    hand.passIf(hand.held.currentDevice != 0);
    Bench bench = hand.fixtures.bench();
    hand.platform.memory().view(bench.page(), END).fill((byte) 0);
    hand.platform.deviceMemory().fill(bench.scratch(), 0, StepList.SCRATCH_BYTES / Integer.BYTES);
    hand.platform.streams().synchronize(Streams.DEFAULT);
    return bench;
  }

  static Stream streamOnBench(Hand hand) {
    Stream stream = StreamMoves.stream(hand);
    hand.passIf(stream.device() != 0);
    return stream;
  }

  static void signal(Hand hand, Bench bench, Stream stream) {
    Step signal = new Step.Signal(List.of(bench.pageOnDevice() + SIGNALLED), 7);
    launch(hand, bench, stream, 3, List.of(signal));
  }

  private static void launch(Hand hand, Bench bench, Stream stream, long ticket, List<Step> steps) {
    long page = bench.pageOnDevice();
    var list = new StepList(steps, hand.oneOf(1, 3), bench.scratch(), page + STATUS, page + DONE);
    hand.platform.kernels().launchSteps(bench.module(), list, stream.handle(), ticket);
  }

  /** Two lists. The first may halt, on a wrong value or on the status, and then both must. */
  private static void runSteps(Hand hand) {
    Bench bench = clearBench(hand);
    Stream stream = streamOnBench(hand);
    Words words = hand.platform.words();
    long page = bench.pageOnDevice();
    MemorySegment host = hand.platform.memory().view(bench.page(), END);
    for (int offset = SOURCES; offset < TARGETS; offset += Float.BYTES) {
      host.set(ValueLayout.JAVA_FLOAT, offset, offset / 7f);
    }
    int arrived = hand.oneOf(EXPECTED, EXPECTED, EXPECTED, EXPECTED, EXPECTED + 1, 0);
    words.store(bench.page() + WAITED, arrived);
    words.store(bench.page() + STATUS, arrived == 0 || hand.oneIn(10) ? 1 : 0);
    Step wait = new Step.Wait(List.of(page + WAITED), EXPECTED);
    Step signal = new Step.Signal(List.of(page + SIGNALLED), 7);
    Step move = move(hand, page);
    launch(
        hand, bench, stream, 1, hand.oneIn(2) ? List.of(wait, move) : List.of(move, signal, wait));
    launch(hand, bench, stream, 2, List.of(new Step.Signal(List.of(page + ALSO_WAITED), 9)));
    hand.platform.streams().synchronize(stream.handle());
    for (int offset = STATUS; offset <= SIGNALLED; offset += Long.BYTES) {
      hand.say(words.load(bench.page() + offset));
    }
    hand.say(Arrays.hashCode(host.asSlice(TARGETS).toArray(ValueLayout.JAVA_INT)));
  }

  private static Step move(Hand hand, long page) {
    long to = page + TARGETS + hand.oneOf(0, 4);
    long from = page + SOURCES;
    int count = hand.oneOf(0, 1, 37);

    return hand.oneIn(2)
        ? new Step.Copy(to, from, (long) count * Float.BYTES)
        : new Step.Reduce(
            List.of(to, to + 256),
            List.of(from, from + 16, from + 160),
            count,
            DataType.FLOAT32,
            ReduceOp.SUM);
  }

  /**
   * Work goes behind the wait only where it must stay there. Whether independent streams overtake
   * each other depends on the hardware queues that they were given.
   */
  private static void holdStream(Hand hand) throws InterruptedException {
    Bench bench = clearBench(hand);
    Streams streams = hand.platform.streams();
    Words words = hand.platform.words();
    Stream held = streamOnBench(hand);
    Stream other = streamOnBench(hand);
    boolean oneIsDefault = held.handle() == Streams.DEFAULT || other.handle() == Streams.DEFAULT;
    Stream behind = oneIsDefault && held.blocking() && other.blocking() ? other : held;
    long page = bench.pageOnDevice();
    streams.waitUntilNonZero(held.handle(), List.of(page + WAITED, page + ALSO_WAITED));
    try {
      hand.say(streams.isIdle(other.handle()));
      signal(hand, bench, behind);
      words.store(bench.page() + hand.oneOf(WAITED, ALSO_WAITED), 1);
      hand.say(streams.isIdle(behind.handle()));
      hand.say(words.load(bench.page() + SIGNALLED));
    } finally {
      words.storeInt(bench.page() + WAITED + Integer.BYTES, Integer.MIN_VALUE);
      words.storeInt(bench.page() + ALSO_WAITED, 2);
    }
    hand.say(words.awaitChange(bench.page() + DONE, 0, bench.page() + STATUS, PATIENCE_NANOS));
    hand.say(words.load(bench.page() + SIGNALLED));
    streams.synchronize(held.handle());
    streams.synchronize(behind.handle());
  }

  /** Captured work runs at each replay, and not before. */
  private static void replayGraph(Hand hand) {
    Bench bench = clearBench(hand);
    Streams streams = hand.platform.streams();
    Words words = hand.platform.words();
    Stream stream = streamOnBench(hand);
    long page = bench.pageOnDevice();
    streams.beginCapture(stream.handle());
    hand.say(streams.isCapturing(stream.handle()));
    streams.waitUntilNonZero(stream.handle(), List.of(page + WAITED));
    launch(hand, bench, stream, 4, List.of(new Step.Signal(List.of(page + SIGNALLED), 7)));
    long graph = streams.endCapture(stream.handle());
    words.store(bench.page() + WAITED, 1);
    for (int replay = 0; replay < 2; replay++) {
      hand.say(words.load(bench.page() + SIGNALLED));
      words.store(bench.page() + SIGNALLED, 0);
      streams.replay(graph, stream.handle());
      streams.synchronize(stream.handle());
    }
    streams.destroyGraph(graph);
  }

  private static void misuseGraphs(Hand hand) {
    var _ = clearBench(hand);
    Streams streams = hand.platform.streams();
    switch (hand.below(3)) {
      case 0 -> hand.say(streams.endCapture(streamOnBench(hand).handle()));
      case 1 -> streams.replay(0, Streams.DEFAULT);
      default -> streams.destroyGraph(0);
    }
  }

  private static void waitForWords(Hand hand) {
    Bench bench = hand.fixtures.bench();
    long stream = StreamMoves.stream(hand).handle();
    hand.platform.words().store(bench.page() + WAITED, -1);
    long word = bench.pageOnDevice() + WAITED;
    List<Long> words =
        switch (hand.below(8)) {
          case 0 -> List.of();
          case 1 -> List.of(word, 0L);
          case 2 -> List.of(word + 4);
          case 3 -> Collections.nCopies(hand.oneIn(4) ? 255 : 256, word);
          default -> List.of(word, word);
        };
    hand.platform.streams().waitUntilNonZero(stream, words);
    hand.platform.streams().synchronize(stream);
  }

  private static void swap(Hand hand) {
    Bench bench = clearBench(hand);
    Stream stream = streamOnBench(hand);
    MemorySegment host = hand.platform.memory().view(bench.page(), END);
    for (int offset = SOURCES; offset < END; offset++) {
      host.set(ValueLayout.JAVA_BYTE, offset, (byte) (offset % 251));
    }
    long page = bench.pageOnDevice();
    Step swap =
        new Step.Swap(
            page + SOURCES, page + TARGETS + hand.oneOf(0, 1, 4), hand.oneOf(0, 1, 32, 300));
    launch(hand, bench, stream, 1, List.of(swap));
    hand.platform.streams().synchronize(stream.handle());
    hand.say(Arrays.hashCode(host.toArray(ValueLayout.JAVA_BYTE)));
  }

  private static void takeSignals(Hand hand) {
    Bench bench = clearBench(hand);
    Words words = hand.platform.words();
    long stream = streamOnBench(hand).handle();
    words.store(bench.page() + WAITED, hand.oneIn(2) ? 5 : 1L << 32 | 5);
    words.store(bench.page() + ALSO_WAITED, 1L << 32);
    long word = bench.pageOnDevice() + WAITED;
    List<Long> awaited =
        switch (hand.below(8)) {
          case 0 -> List.of();
          case 1 -> List.of(word, 0L);
          case 2 -> Collections.nCopies(hand.oneIn(2) ? 127 : 128, word);
          default -> List.of(word, bench.pageOnDevice() + ALSO_WAITED);
        };
    long done = hand.oneIn(10) ? 0 : bench.pageOnDevice() + DONE;
    hand.platform.streams().takeSignals(stream, awaited, done, 1L << 40 | 3);
    hand.platform.streams().synchronize(stream);
    for (int offset = DONE; offset <= ALSO_WAITED; offset += Long.BYTES) {
      hand.say(words.load(bench.page() + offset));
    }
  }

  /** Loading the step kernel takes milliseconds, so it is rare. */
  private static void otherModules(Hand hand) {
    Kernels kernels = hand.platform.kernels();
    if (hand.oneIn(10) || hand.held.currentDevice < 0) {
      kernels.unload(kernels.loadSteps());
    } else {
      Bench bench = hand.fixtures.bench();
      var list = new StepList(List.of(), 1, bench.scratch(), bench.pageOnDevice(), 0);
      hand.passIf(hand.held.currentDevice > 0);
      kernels.launchSteps(hand.oneIn(2) ? 0 : bench.module(), list, Streams.DEFAULT, 1);
      hand.platform.streams().synchronize(Streams.DEFAULT);
    }
  }
}
