package dev.muster.conformance.differential.play;

import static dev.muster.conformance.differential.play.DeviceMoves.inContext;

import dev.muster.platform.Events;
import dev.muster.platform.Streams;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** Events and host functions, outside any capture. */
final class EventMoves {
  static final List<Action> ALL =
      Action.since(
          3,
          inContext("create event", 2, EventMoves::create),
          inContext("destroy event", 2, EventMoves::destroy),
          inContext("record", 4, EventMoves::record),
          inContext("wait for event", 2, EventMoves::waitFor),
          inContext("is done", 2, env -> env.say(events(env).isDone(event(env)))),
          inContext("synchronize event", 1, env -> events(env).synchronize(event(env))),
          inContext("elapsed", 2, env -> events(env).elapsedMillis(event(env), event(env))),
          inContext("host function", 1, EventMoves::hostFunction));

  /** These need the bench. */
  static final List<Action> HELD =
      Action.since(3, new Action("hold an event", 4, EventMoves::hold));

  private EventMoves() {}

  private static Events events(MoveEnvironment env) {
    return env.platform.events();
  }

  private static long event(MoveEnvironment env) {
    return env.oneIn(20)
        ? 0
        : env.pickOrMake(env.held.events, _ -> true, EventMoves::create)
            .map(Holdings.Event::handle)
            .orElse(0L);
  }

  private static void create(MoveEnvironment env) {
    env.held.events.add(
        new Holdings.Event(events(env).create(!env.oneIn(3)), env.held.currentDevice));
  }

  private static void destroy(MoveEnvironment env) {
    long event = event(env);
    // It is forgotten even if the call fails, since a failed context may have destroyed it.
    env.held.events.removeIf(held -> held.handle() == event);
    events(env).destroy(event);
  }

  private static void record(MoveEnvironment env) {
    long event = event(env);
    long stream = StreamMoves.stream(env).handle();
    if (env.oneIn(10)) {
      events(env).recordExternal(event, stream);
    } else {
      events(env).record(event, stream);
    }
    env.platform.streams().synchronize(stream);
  }

  private static void waitFor(MoveEnvironment env) {
    long event = event(env);
    long stream = StreamMoves.stream(env).handle();
    if (env.oneIn(10)) {
      env.platform.streams().waitEventExternal(stream, event);
    } else {
      env.platform.streams().waitEvent(stream, event);
    }
    env.platform.streams().synchronize(stream);
  }

  private static void hostFunction(MoveEnvironment env) {
    long stream = StreamMoves.stream(env).handle();
    AtomicInteger runs = new AtomicInteger();
    env.platform.streams().launchHostFunction(stream, runs::incrementAndGet);
    env.platform.streams().synchronize(stream);
    env.say(runs.get());
  }

  /** An event behind a held stream is not done, and holds the stream that waits for it. */
  private static void hold(MoveEnvironment env) {
    Fixtures.Bench bench = StepMoves.clearBench(env);
    Streams streams = env.platform.streams();
    long first = StepMoves.streamOnBench(env).handle();
    long second = StepMoves.streamOnBench(env).handle();
    long event = events(env).create(true);
    long gate = bench.pageOnDevice();
    streams.waitUntilNonZero(first, List.of(gate));
    try {
      events(env).record(event, first);
      streams.waitEvent(second, event);
      env.platform.deviceMemory().fillAsync(gate + 8, 7, 1, second);
      env.say(events(env).isDone(event));
      env.attempt(() -> events(env).elapsedMillis(event, event));
    } finally {
      events(env).destroy(event);
      env.say(streams.isIdle(second));
      env.say(env.platform.words().load(bench.page() + 8));
      env.platform.words().store(bench.page(), 1);
    }
    streams.synchronize(second);
    env.say(env.platform.words().load(bench.page() + 8));
    streams.synchronize(first);
  }
}
