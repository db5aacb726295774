package dev.muster.conformance.differential.play;

import static dev.muster.conformance.differential.play.DeviceMoves.inContext;

import dev.muster.conformance.differential.play.Fixtures.Bench;
import dev.muster.conformance.differential.play.Holdings.Stream;
import dev.muster.platform.Streams;
import java.util.List;

/** Capturing and replaying work. No capture and no graph outlasts its move. */
final class GraphMoves {
  static final List<Action> ALL =
      List.of(
          new Action("capture", 3, GraphMoves::capture),
          inContext("no capture", 2, GraphMoves::noCapture));

  private GraphMoves() {}

  private static void capture(Hand hand) {
    Streams streams = hand.platform.streams();
    Bench bench = StepMoves.clearBench(hand);
    Stream stream = StepMoves.streamOnBench(hand);
    Stream other = StepMoves.streamOnBench(hand);
    long signalled = bench.page() + StepMoves.SIGNALLED;
    streams.beginCapture(stream.handle());
    hand.attempt(() -> StepMoves.signal(hand, bench, stream));
    hand.attempt(() -> disturb(hand, stream));
    hand.attempt(() -> hand.say(streams.isCapturing(stream.handle())));
    long graph = streams.endCapture(stream.handle());
    try {
      for (int replays = hand.below(3); replays > 0; replays--) {
        hand.say(hand.platform.words().load(signalled));
        hand.platform.words().store(signalled, 0);
        streams.replay(graph, other.handle());
        streams.synchronizeAll();
      }
      hand.say(hand.platform.words().load(signalled));
    } finally {
      streams.destroyGraph(graph);
    }
  }

  private static void disturb(Hand hand, Stream capturing) {
    Streams streams = hand.platform.streams();
    switch (hand.below(12)) {
      case 0 -> streams.beginCapture(capturing.handle());
      case 1 -> hand.say(streams.isIdle(capturing.handle()));
      case 2 -> streams.synchronize(capturing.handle());
      case 3 -> streams.synchronize(Streams.DEFAULT);
      case 4 -> streams.synchronizeAll();
      default -> {}
    }
  }

  private static void noCapture(Hand hand) {
    Streams streams = hand.platform.streams();
    switch (hand.below(5)) {
      case 0 -> hand.say(streams.isCapturing(StreamMoves.stream(hand).handle()));
      case 1 -> streams.endCapture(StreamMoves.stream(hand).handle());
      case 2 -> streams.replay(0, StreamMoves.stream(hand).handle());
      case 3 -> streams.destroyGraph(0);
      default -> streams.synchronizeAll();
    }
  }
}
