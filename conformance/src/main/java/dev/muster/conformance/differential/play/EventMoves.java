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
          inContext("is done", 2, hand -> hand.say(events(hand).isDone(event(hand)))),
          inContext("synchronize event", 1, hand -> events(hand).synchronize(event(hand))),
          inContext("elapsed", 2, hand -> events(hand).elapsedMillis(event(hand), event(hand))),
          inContext("host function", 1, EventMoves::hostFunction));

  /** These need the bench. */
  static final List<Action> HELD =
      Action.since(3, new Action("hold an event", 4, EventMoves::hold));

  private EventMoves() {}

  private static Events events(Hand hand) {
    return hand.platform.events();
  }

  private static long event(Hand hand) {
    return hand.oneIn(20)
        ? 0
        : hand.pickOrMake(hand.held.events, _ -> true, EventMoves::create)
            .map(Holdings.Event::handle)
            .orElse(0L);
  }

  private static void create(Hand hand) {
    hand.held.events.add(
        new Holdings.Event(events(hand).create(!hand.oneIn(3)), hand.held.currentDevice));
  }

  private static void destroy(Hand hand) {
    long event = event(hand);
    // It is forgotten even if the call fails, since a failed context may have destroyed it.
    hand.held.events.removeIf(held -> held.handle() == event);
    events(hand).destroy(event);
  }

  private static void record(Hand hand) {
    long event = event(hand);
    long stream = StreamMoves.stream(hand).handle();
    if (hand.oneIn(10)) {
      events(hand).recordExternal(event, stream);
    } else {
      events(hand).record(event, stream);
    }
    hand.platform.streams().synchronize(stream);
  }

  private static void waitFor(Hand hand) {
    long event = event(hand);
    long stream = StreamMoves.stream(hand).handle();
    if (hand.oneIn(10)) {
      hand.platform.streams().waitEventExternal(stream, event);
    } else {
      hand.platform.streams().waitEvent(stream, event);
    }
    hand.platform.streams().synchronize(stream);
  }

  private static void hostFunction(Hand hand) {
    long stream = StreamMoves.stream(hand).handle();
    AtomicInteger runs = new AtomicInteger();
    hand.platform.streams().launchHostFunction(stream, runs::incrementAndGet);
    hand.platform.streams().synchronize(stream);
    hand.say(runs.get());
  }

  /** An event behind a held stream is not done, and holds the stream that waits for it. */
  private static void hold(Hand hand) {
    Fixtures.Bench bench = StepMoves.clearBench(hand);
    Streams streams = hand.platform.streams();
    long first = StepMoves.streamOnBench(hand).handle();
    long second = StepMoves.streamOnBench(hand).handle();
    long event = events(hand).create(true);
    long gate = bench.pageOnDevice();
    streams.waitUntilNonZero(first, List.of(gate));
    try {
      events(hand).record(event, first);
      streams.waitEvent(second, event);
      hand.platform.deviceMemory().fillAsync(gate + 8, 7, 1, second);
      hand.say(events(hand).isDone(event));
      hand.attempt(() -> events(hand).elapsedMillis(event, event));
    } finally {
      events(hand).destroy(event);
      hand.say(streams.isIdle(second));
      hand.say(hand.platform.words().load(bench.page() + 8));
      hand.platform.words().store(bench.page(), 1);
    }
    streams.synchronize(second);
    hand.say(hand.platform.words().load(bench.page() + 8));
    streams.synchronize(first);
  }
}
