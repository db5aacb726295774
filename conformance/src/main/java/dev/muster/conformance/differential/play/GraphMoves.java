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

  private static void capture(MoveEnvironment env) {
    Streams streams = env.platform.streams();
    Bench bench = StepMoves.clearBench(env);
    Stream stream = StepMoves.streamOnBench(env);
    Stream other = StepMoves.streamOnBench(env);
    long signalled = bench.page() + StepMoves.SIGNALLED;
    streams.beginCapture(stream.handle());
    env.attempt(() -> StepMoves.signal(env, bench, stream));
    env.attempt(() -> disturb(env, stream));
    env.attempt(() -> env.say(streams.isCapturing(stream.handle())));
    long graph = streams.endCapture(stream.handle());
    try {
      for (int replays = env.below(3); replays > 0; replays--) {
        env.say(env.platform.words().load(signalled));
        env.platform.words().store(signalled, 0);
        streams.replay(graph, other.handle());
        streams.synchronizeAll();
      }
      env.say(env.platform.words().load(signalled));
    } finally {
      streams.destroyGraph(graph);
    }
  }

  private static void disturb(MoveEnvironment env, Stream capturing) {
    Streams streams = env.platform.streams();
    switch (env.below(12)) {
      case 0 -> streams.beginCapture(capturing.handle());
      case 1 -> env.say(streams.isIdle(capturing.handle()));
      case 2 -> streams.synchronize(capturing.handle());
      case 3 -> streams.synchronize(Streams.DEFAULT);
      case 4 -> streams.synchronizeAll();
      default -> {}
    }
  }

  private static void noCapture(MoveEnvironment env) {
    Streams streams = env.platform.streams();
    switch (env.below(5)) {
      case 0 -> env.say(streams.isCapturing(StreamMoves.stream(env).handle()));
      case 1 -> streams.endCapture(StreamMoves.stream(env).handle());
      case 2 -> streams.replay(0, StreamMoves.stream(env).handle());
      case 3 -> streams.destroyGraph(0);
      default -> streams.synchronizeAll();
    }
  }
}
