package dev.muster.conformance.differential.play;

import dev.muster.platform.PlatformException;
import dev.muster.platform.Streams;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Captures over several streams, and calls that are made beside a capture. */
final class CaptureMoves {
  static final List<Action> ALL =
      Action.since(
          3,
          new Action("fork and join", 5, env -> new CaptureScript(env).play()),
          new Action("call beside a capture", 6, CaptureMoves::callBeside),
          new Action("prepare", 2, env -> other(env).body().play(env)));

  private CaptureMoves() {}

  /** Any move that works in one process and needs no bench. */
  private static Action other(MoveEnvironment env) {
    List<Action> all = new ArrayList<>(Theme.COPIES.actions());
    Stream.of(EventMoves.ALL, StreamMoves.ALL, CuMemMoves.ALL, IpcMoves.ALL, ImageMoves.ALL)
        .forEach(all::addAll);
    Action action = env.pick(all);
    env.say(action.name());
    return action;
  }

  /** Plays another move during a capture, on either thread, with every pair of modes. */
  private static void callBeside(MoveEnvironment env) throws InterruptedException {
    Streams streams = env.platform.streams();
    Action action = other(env);
    boolean endsElsewhere = env.oneIn(12);
    long stream = streams.create(env.oneIn(5));
    streams.beginCapture(stream, mode(env));
    try {
      onEitherThread(
          env,
          env.oneIn(2),
          () -> {
            Streams.CaptureMode old = streams.exchangeCaptureMode(mode(env));
            try {
              action.body().play(env);
            } finally {
              streams.exchangeCaptureMode(old);
            }
          });
      env.say(streams.captureInfo(stream).status());
      onEitherThread(env, endsElsewhere, () -> streams.destroyGraph(streams.endCapture(stream)));
      if (streams.isCapturing(stream)) {
        env.say("still");
        env.attempt(() -> streams.destroyGraph(streams.endCapture(stream)));
      }
    } finally {
      streams.destroy(stream);
      streams.synchronizeAll();
    }
  }

  private static Streams.CaptureMode mode(MoveEnvironment env) {
    return env.oneIn(2)
        ? Streams.CaptureMode.GLOBAL
        : env.pick(List.of(Streams.CaptureMode.values()));
  }

  private static void onEitherThread(MoveEnvironment env, boolean other, Part part)
      throws InterruptedException {
    Runnable guarded =
        () -> {
          try {
            part.play();
          } catch (PlatformException e) {
            env.sayError(e);
          } catch (MoveEnvironment.Pass | InterruptedException _) {
            env.say("-");
          }
        };
    if (other) {
      env.platform
          .tasks()
          .start(
              "other",
              () -> {
                DeviceMoves.makeCurrent(env, env.held.currentDevice);
                guarded.run();
              })
          .join(Long.MAX_VALUE);
    } else {
      guarded.run();
    }
  }

  private interface Part {
    void play() throws InterruptedException;
  }
}
