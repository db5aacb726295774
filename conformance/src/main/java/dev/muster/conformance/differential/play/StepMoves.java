package dev.muster.conformance.differential.play;

import static dev.muster.conformance.differential.play.DeviceMoves.inContext;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.conformance.differential.play.Fixtures.Bench;
import dev.muster.conformance.differential.play.Holdings.Stream;
import dev.muster.platform.Kernels;
import dev.muster.platform.Loop;
import dev.muster.platform.Move.Local;
import dev.muster.platform.Move.Slot;
import dev.muster.platform.Port;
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
          retired("run steps", 5, 1),
          new Action("hold a stream", 4, StepMoves::holdStream),
          new Action("replay a graph", 2, StepMoves::replayGraph),
          new Action("misuse graphs", 2, StepMoves::misuseGraphs),
          inContext("synchronize all", 1, env -> env.platform.streams().synchronizeAll()),
          inContext(
              "is capturing",
              1,
              env -> env.say(env.platform.streams().isCapturing(Streams.DEFAULT))),
          inContext("wait for words", 2, StepMoves::waitForWords),
          retired("take signals", 3, 2),
          retired("swap", 2, 2),
          new Action("run a step list", 6, 5, StepMoves::runList),
          new Action("wait for a count", 3, 5, StepMoves::waitForCount),
          inContext("other step modules", 1, StepMoves::otherModules));

  // Offsets in the page.
  private static final int STATUS = 0;

  private static final int WAITED = 16;
  private static final int ALSO_WAITED = 24;
  static final int SIGNALLED = 32;
  private static final int SOURCES = 64;
  private static final int TARGETS = 512;
  private static final int SEVEN = 1016;
  private static final int CONTROL = 1024;
  private static final int DONE = CONTROL + StepList.DONE;
  private static final int PORT = 2048;
  private static final int SLOTS = 3072;
  private static final int SLOT_BYTES = 64;
  private static final int END = Bench.PAGE_BYTES;

  private static final long PATIENCE_NANOS = 3_000_000_000L;

  private StepMoves() {}

  static Bench clearBench(MoveEnvironment env) {
    env.passIf(env.held.currentDevice != 0);
    Bench bench = env.fixtures.bench();
    env.platform.memory().view(bench.page(), END).fill((byte) 0);
    env.platform.deviceMemory().fill(bench.scratch(), 0, StepList.SCRATCH_BYTES / Integer.BYTES);
    env.platform.streams().synchronize(Streams.DEFAULT);
    return bench;
  }

  static Stream streamOnBench(MoveEnvironment env) {
    Stream stream = StreamMoves.stream(env);
    env.passIf(stream.device() != 0);
    return stream;
  }

  /** Enqueues a kernel that writes 7 to {@link #SIGNALLED}. */
  static void signal(MoveEnvironment env, Bench bench, Stream stream) {
    signal(env, bench, stream, 3);
  }

  private static void signal(MoveEnvironment env, Bench bench, Stream stream, long ticket) {
    long page = bench.pageOnDevice();
    env.platform.memory().view(bench.page(), END).set(ValueLayout.JAVA_INT, SEVEN, 7);
    Step copy =
        Step.of(
            List.of(
                dev.muster.platform.Move.copy(
                    List.of(new Local(page + SIGNALLED)), new Local(page + SEVEN), 1)));
    StepList list =
        listOf(bench, List.of(loop(List.of(copy), env.oneOf(1, 3), 1, ReduceOp.SUM, 0)), List.of());
    env.platform.kernels().launchSteps(bench.module(), list, stream.handle(), ticket);
  }

  /** A move of an earlier kernel. All that is left of it is the stream that it may have made. */
  private static Action retired(String name, int weight, int since) {
    return new Action(
        name,
        weight,
        since,
        4,
        env -> {
          var _ = clearBench(env);
          var _ = streamOnBench(env);
        });
  }

  /**
   * A rank that sends to itself, and reduces what comes. It may instead wait for a message of
   * another call, or for one that is never sent, until it yields or is aborted. A second list
   * follows.
   */
  private static void runList(MoveEnvironment env) {
    Bench bench = clearBench(env);
    long stream = streamOnBench(env).handle();
    long page = bench.pageOnDevice();
    MemorySegment host = env.platform.memory().view(bench.page(), END);
    for (int offset = SOURCES; offset < TARGETS; offset += Float.BYTES) {
      host.set(ValueLayout.JAVA_FLOAT, offset, offset / 7f);
    }
    host.set(ValueLayout.JAVA_LONG, CONTROL + StepList.STATUS, StepList.ABORT);
    int blocks = env.oneOf(1, 2);
    int count = env.oneOf(0, 1, 37, 64);
    ReduceOp op = env.pick(List.of(ReduceOp.SUM, ReduceOp.MAX, ReduceOp.PRODUCT));
    Slot slot = new Slot(0, false);
    Step send =
        Step.of(
            List.of(
                dev.muster.platform.Move.copy(List.of(slot), new Local(page + SOURCES), count)));
    Step reduce =
        Step.of(
            List.of(
                new dev.muster.platform.Move(
                    List.of(new Local(page + TARGETS + env.oneOf(0, 4))),
                    List.of(slot, new Local(page + SOURCES + 16)),
                    count,
                    env.oneOf(1, 3))));
    List<Loop> track =
        switch (env.below(6)) {
          case 0 -> List.of(loop(List.of(reduce), blocks, 1, op, 0));
          case 1 ->
              List.of(
                  loop(List.of(send), blocks, 1, op, 0), loop(List.of(reduce), blocks, 1, op, 1));
          default -> List.of(loop(List.of(send, reduce), blocks, 4 / blocks, op, 0));
        };
    StepList list =
        listOf(
            bench,
            track,
            List.of(
                new Port(
                    0, page + PORT, page + PORT, page + SLOTS, page + SLOTS, 2, SLOT_BYTES, 0, 1)));
    env.platform
        .kernels()
        .launchSteps(bench.module(), list.asLaunch(false, env.oneIn(3)), stream, 1);
    env.platform
        .kernels()
        .launchSteps(bench.module(), listOf(bench, List.of(), List.of()), stream, 2);
    env.platform.streams().synchronize(stream);
    env.say(Arrays.hashCode(host.asSlice(TARGETS, SEVEN - TARGETS).toArray(ValueLayout.JAVA_INT)));
    for (int word : List.of(StepList.DONE, StepList.MISMATCH, StepList.WAITS, StepList.DOORBELLS)) {
      env.say(host.get(ValueLayout.JAVA_LONG, CONTROL + word));
    }
    env.say(host.get(ValueLayout.JAVA_LONG, PORT + Port.WITHDRAWN));
  }

  private static Loop loop(List<Step> steps, int blocks, int rounds, ReduceOp op, int call) {
    return new Loop(
        steps,
        Loop.When.ALWAYS,
        blocks,
        rounds,
        SLOT_BYTES / Float.BYTES,
        DataType.FLOAT32,
        op,
        new Loop.Signature(call, 0));
  }

  private static StepList listOf(Bench bench, List<Loop> track, List<Port> ports) {
    return new StepList(
        List.of(track),
        ports,
        null,
        bench.scratch(),
        bench.pageOnDevice() + CONTROL,
        1,
        false,
        false);
  }

  /**
   * Work goes behind the wait only where it must stay there. Whether independent streams overtake
   * each other depends on the hardware queues that they were given.
   */
  private static void holdStream(MoveEnvironment env) throws InterruptedException {
    Bench bench = clearBench(env);
    Streams streams = env.platform.streams();
    Words words = env.platform.words();
    Stream held = streamOnBench(env);
    Stream other = streamOnBench(env);
    boolean oneIsDefault = held.handle() == Streams.DEFAULT || other.handle() == Streams.DEFAULT;
    Stream behind = oneIsDefault && held.blocking() && other.blocking() ? other : held;
    long page = bench.pageOnDevice();
    streams.waitUntilNonZero(held.handle(), List.of(page + WAITED, page + ALSO_WAITED));
    try {
      env.say(streams.isIdle(other.handle()));
      signal(env, bench, behind);
      words.store(bench.page() + env.oneOf(WAITED, ALSO_WAITED), 1);
      env.say(streams.isIdle(behind.handle()));
      env.say(words.load(bench.page() + SIGNALLED));
    } finally {
      words.storeInt(bench.page() + WAITED + Integer.BYTES, Integer.MIN_VALUE);
      words.storeInt(bench.page() + ALSO_WAITED, 2);
    }
    env.say(words.awaitChange(bench.page() + DONE, 0, bench.page() + STATUS, PATIENCE_NANOS));
    env.say(words.load(bench.page() + SIGNALLED));
    streams.synchronize(held.handle());
    streams.synchronize(behind.handle());
  }

  /** Captured work runs at each replay, and not before. */
  private static void replayGraph(MoveEnvironment env) {
    Bench bench = clearBench(env);
    Streams streams = env.platform.streams();
    Words words = env.platform.words();
    Stream stream = streamOnBench(env);
    long page = bench.pageOnDevice();
    streams.beginCapture(stream.handle());
    env.say(streams.isCapturing(stream.handle()));
    streams.waitUntilNonZero(stream.handle(), List.of(page + WAITED));
    signal(env, bench, stream, 4);
    long graph = streams.endCapture(stream.handle());
    words.store(bench.page() + WAITED, 1);
    for (int replay = 0; replay < 2; replay++) {
      env.say(words.load(bench.page() + SIGNALLED));
      words.store(bench.page() + SIGNALLED, 0);
      streams.replay(graph, stream.handle());
      streams.synchronize(stream.handle());
    }
    streams.destroyGraph(graph);
  }

  private static void misuseGraphs(MoveEnvironment env) {
    var _ = clearBench(env);
    Streams streams = env.platform.streams();
    switch (env.below(3)) {
      case 0 -> env.say(streams.endCapture(streamOnBench(env).handle()));
      case 1 -> streams.replay(0, Streams.DEFAULT);
      default -> streams.destroyGraph(0);
    }
  }

  private static void waitForWords(MoveEnvironment env) {
    Bench bench = env.fixtures.bench();
    long stream = StreamMoves.stream(env).handle();
    env.platform.words().store(bench.page() + WAITED, -1);
    long word = bench.pageOnDevice() + WAITED;
    List<Long> words =
        switch (env.below(8)) {
          case 0 -> List.of();
          case 1 -> List.of(word, 0L);
          case 2 -> List.of(word + 4);
          case 3 -> Collections.nCopies(env.oneIn(4) ? 255 : 256, word);
          default -> List.of(word, word);
        };
    env.platform.streams().waitUntilNonZero(stream, words);
    env.platform.streams().synchronize(stream);
  }

  private static void waitForCount(MoveEnvironment env) {
    Bench bench = clearBench(env);
    long stream = streamOnBench(env).handle();
    Words words = env.platform.words();
    words.store(bench.page() + WAITED, 1L << 32);
    try {
      env.platform
          .streams()
          .waitUntilAtLeast(
              stream, env.oneIn(8) ? 0 : bench.pageOnDevice() + WAITED, (1L << 32) + 1);
      env.say(env.platform.streams().isIdle(stream));
    } finally {
      words.store(bench.page() + WAITED, (1L << 32) + env.oneOf(1, 2));
    }
    env.platform.streams().synchronize(stream);
  }

  /** Loading the step kernel takes milliseconds, so it is rare. */
  private static void otherModules(MoveEnvironment env) {
    Kernels kernels = env.platform.kernels();
    if (env.oneIn(10) || env.held.currentDevice < 0) {
      kernels.unload(kernels.loadSteps());
    } else {
      Bench bench = env.fixtures.bench();
      var list = listOf(bench, List.of(), List.of());
      env.passIf(env.held.currentDevice > 0);
      kernels.launchSteps(env.oneIn(2) ? 0 : bench.module(), list, Streams.DEFAULT, 1);
      env.platform.streams().synchronize(Streams.DEFAULT);
    }
  }
}
