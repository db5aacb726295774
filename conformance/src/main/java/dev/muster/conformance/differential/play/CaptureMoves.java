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
          new Action("fork and join", 5, hand -> new CaptureScript(hand).play()),
          new Action("call beside a capture", 6, CaptureMoves::callBeside),
          new Action("prepare", 2, hand -> other(hand).body().play(hand)));

  private CaptureMoves() {}

  /** Any move that works in one process and needs no bench. */
  private static Action other(Hand hand) {
    List<Action> all = new ArrayList<>(Theme.COPIES.actions());
    Stream.of(EventMoves.ALL, StreamMoves.ALL, CuMemMoves.ALL, IpcMoves.ALL, ImageMoves.ALL)
        .forEach(all::addAll);
    Action action = hand.pick(all);
    hand.say(action.name());
    return action;
  }

  /** Plays another move during a capture, on either thread, with every pair of modes. */
  private static void callBeside(Hand hand) throws InterruptedException {
    Streams streams = hand.platform.streams();
    Action action = other(hand);
    boolean endsElsewhere = hand.oneIn(12);
    long stream = streams.create(hand.oneIn(5));
    streams.beginCapture(stream, mode(hand));
    try {
      onEitherThread(
          hand,
          hand.oneIn(2),
          () -> {
            Streams.CaptureMode old = streams.exchangeCaptureMode(mode(hand));
            try {
              action.body().play(hand);
            } finally {
              streams.exchangeCaptureMode(old);
            }
          });
      hand.say(streams.captureInfo(stream).status());
      onEitherThread(hand, endsElsewhere, () -> streams.destroyGraph(streams.endCapture(stream)));
      if (streams.isCapturing(stream)) {
        hand.say("still");
        hand.attempt(() -> streams.destroyGraph(streams.endCapture(stream)));
      }
    } finally {
      streams.destroy(stream);
      streams.synchronizeAll();
    }
  }

  private static Streams.CaptureMode mode(Hand hand) {
    return hand.oneIn(2)
        ? Streams.CaptureMode.GLOBAL
        : hand.pick(List.of(Streams.CaptureMode.values()));
  }

  private static void onEitherThread(Hand hand, boolean other, Part part)
      throws InterruptedException {
    Runnable guarded =
        () -> {
          try {
            part.play();
          } catch (PlatformException e) {
            hand.sayError(e);
          } catch (Hand.Pass | InterruptedException _) {
            hand.say("-");
          }
        };
    if (other) {
      hand.platform
          .tasks()
          .start(
              "other",
              () -> {
                DeviceMoves.makeCurrent(hand, hand.held.currentDevice);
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
