package dev.muster.conformance.differential.play;

import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Events;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Streams;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * One move: a relaxed capture over three streams and two events of its own, mostly by the rules.
 * Each fill has a word to itself, so the words show which of them a replay ran.
 */
final class CaptureScript {
  private static final int MOST_FILLS = 16;

  private final MoveEnvironment env;
  private final Streams streams;
  private final Events events;
  private final Fixtures.Bench bench;
  private final long[] own = new long[3];
  private final long[] marks = new long[2];
  private final List<Long> graphs = new ArrayList<>();
  private final AtomicInteger calls = new AtomicInteger();
  private int fills;
  private int steps = 1;

  CaptureScript(MoveEnvironment env) {
    this.env = env;
    this.streams = env.platform.streams();
    this.events = env.platform.events();
    this.bench = StepMoves.clearBench(env);
    Arrays.setAll(own, _ -> streams.create(env.oneIn(4)));
    Arrays.setAll(marks, _ -> events.create(env.oneIn(2)));
  }

  void play() {
    try {
      if (env.oneIn(2)) {
        step("record", own[2], () -> events.record(marks[1], own[2]));
      }
      capture();
      for (int i = env.below(3); i > 0; i--) {
        anyStep();
      }
      for (long stream : own) {
        if (streams.isCapturing(stream)) {
          end(stream);
        }
      }
      replay();
    } finally {
      graphs.forEach(streams::destroyGraph);
      Arrays.stream(own).forEach(streams::destroy);
      Arrays.stream(marks).forEach(events::destroy);
    }
  }

  private void capture() {
    streams.beginCapture(own[0]);
    if (env.oneIn(2)) {
      fill(own[0]);
    }
    boolean forks = !env.oneIn(4);
    if (forks) {
      follow(own[1], own[0]);
    }
    if (forks && !env.oneIn(3)) {
      fill(own[1]);
    }
    for (int i = env.below(4); i > 0; i--) {
      anyStep();
    }
    if (forks && !env.oneIn(5)) {
      follow(own[0], own[1]);
    }
    end(own[0]);
  }

  private void anyStep() {
    long stream = env.oneIn(10) ? Streams.DEFAULT : own[env.oneOf(0, 0, 1, 1, 2)];
    long event = marks[env.below(2)];
    switch (env.below(24)) {
      case 0, 1, 2 -> step("record", stream, () -> events.record(event, stream));
      case 3, 4, 5, 6 -> step("wait", stream, () -> streams.waitEvent(stream, event));
      case 7 -> step("recordx", stream, () -> events.recordExternal(event, stream));
      case 8 -> step("waitx", stream, () -> streams.waitEventExternal(stream, event));
      case 9 -> step("query", stream, () -> env.say(events.isDone(event)));
      case 10 -> step("sync", stream, () -> events.synchronize(event));
      case 11 -> step("info", stream, () -> describe(stream));
      case 12, 13 -> step("begin", stream, () -> streams.beginCapture(stream));
      case 14 -> end(stream);
      case 15 ->
          step("call", stream, () -> streams.launchHostFunction(stream, calls::incrementAndGet));
      case 16 ->
          step(
              "pool",
              stream,
              () -> env.platform.pools().free(env.platform.pools().allocate(104, stream), stream));
      case 17 -> step("idle", stream, () -> env.say(streams.isIdle(stream)));
      case 18, 19, 20 -> rareStep(stream);
      default -> fill(stream);
    }
  }

  private void rareStep(long stream) {
    DeviceMemory memory = env.platform.deviceMemory();
    long context = DeviceMoves.context(env, 0);
    long scratch = bench.scratch();
    long spare = bench.pageOnDevice() + (long) Long.BYTES * (MOST_FILLS + steps);
    switch (env.below(8)) {
      case 0 -> step("bad fill", stream, () -> memory.fillAsync(0, 1, 1, stream));
      case 1 -> step("bad launch", stream, () -> env.platform.kernels().launch(0, 1, 1, stream));
      case 2 -> step("bad wait", stream, () -> streams.waitEvent(stream, 0));
      case 3 -> step("copy", stream, () -> memory.copyAsync(spare, scratch, 8, stream));
      case 4 ->
          step(
              "peer",
              stream,
              () ->
                  memory.copyPeerAsync(scratch + 8L * steps, context, scratch, context, 8, stream));
      case 5 ->
          step(
              "upload",
              stream,
              () -> memory.writeAsync(spare, MemorySegment.ofArray(new long[1]), stream));
      case 6 ->
          step(
              "nest",
              stream,
              () -> streams.replay(graphs.isEmpty() ? 0 : graphs.getFirst(), stream));
      default -> replace(env.below(3));
    }
  }

  private void replace(int index) {
    env.say("destroy");
    if (env.attempt(() -> streams.destroy(own[index]))) {
      own[index] = streams.create(false);
    }
  }

  private void describe(long stream) {
    Streams.CaptureInfo info = streams.captureInfo(stream);
    env.say(info.status());
    env.say(info.id() == streams.captureInfo(own[0]).id());
  }

  private void follow(long stream, long ahead) {
    step("record", ahead, () -> events.record(marks[0], ahead));
    step("wait", stream, () -> streams.waitEvent(stream, marks[0]));
  }

  private void fill(long stream) {
    long word = bench.pageOnDevice() + (long) Long.BYTES * fills++;
    step("fill", stream, () -> env.platform.deviceMemory().fillAsync(word, 1, 1, stream));
  }

  private void end(long stream) {
    step("end", stream, () -> graphs.add(streams.endCapture(stream)));
  }

  /** Work that was not captured is awaited, so that nothing later depends on timing. */
  private void step(String name, long stream, Runnable call) {
    env.say(name);
    steps++;
    if (env.attempt(call)) {
      try {
        if (!streams.isCapturing(stream)) {
          streams.synchronize(stream);
        }
      } catch (PlatformException _) {
        // The default stream is of no use beside a capture, so the call has put no work there.
      }
    }
  }

  private void replay() {
    sayEffects();
    for (long graph : graphs) {
      for (int i = 1 + env.below(2); i > 0; i--) {
        long stream = own[env.below(3)];
        step("replay", stream, () -> streams.replay(graph, stream));
      }
    }
    sayEffects();
    env.attempt(() -> env.say(events.isDone(marks[env.below(2)])));
  }

  private void sayEffects() {
    long filled = 0;
    for (int i = 0; i < MOST_FILLS; i++) {
      filled |= env.platform.words().load(bench.page() + (long) Long.BYTES * i) << i;
    }
    env.say(filled + "/" + calls.get());
  }
}
