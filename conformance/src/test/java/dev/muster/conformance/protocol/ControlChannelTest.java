package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.Checks.MILLI;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Failure;
import dev.muster.core.context.Origin;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.core.wire.Channel;
import dev.muster.core.wire.Message;
import dev.muster.core.wire.Poller;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.OptionalInt;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Framing, back-pressure and errors on one control socket. */
class ControlChannelTest {
  private final SimulatedJob job = new SimulatedJob("no-gpu", 0);
  private final Meddler meddler = new Meddler(job);
  private Platform platform;
  private Poller poller;

  private int farSocket;
  private Channel near;
  private Channel far;

  private void run(ThrowingCallable test) {
    Alone.run(
        job,
        given -> {
          platform = given;
          Sockets.Pair pair = platform.sockets().createPair();
          Owner owner = new Owner();
          poller = new Poller(ControlWaitsTest.contextOf(platform), owner);
          farSocket = pair.second();
          near = new Channel(platform, pair.first());
          far = new Channel(platform, farSocket);
          assertThatCode(test).doesNotThrowAnyException();
          near.close();
          far.close();
          owner.unwind();
        });
  }

  /** What arrives at the near end within a few turns. */
  private Message arrival() {
    Message message = near.next();
    for (int turn = 0; turn < 50 && message == null; turn++) {
      poller.exchange(List.of(near, far), 0);
      message = near.next();
    }
    return message;
  }

  private void sendRaw(ByteBuffer bytes) {
    platform.sockets().send(farSocket, bytes, Sockets.NONE);
  }

  @ParameterizedTest
  @CsvSource({"0,true", "-1,true", "100,false", "101,true"})
  void aLengthThatCannotBeRightEndsTheChannelAtOnce(int length, boolean ends) {
    run(
        () -> {
          near.allowFrames(100);
          sendRaw(ByteBuffer.allocate(4).putInt(0, length));
          assertThat(arrival()).isNull();
          assertThat(near.hasEnded()).isEqualTo(ends);
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void onlyAPeerThatIsTrustedMaySendADescriptor(boolean trusted) {
    run(
        () -> {
          if (trusted) {
            near.trust();
          }
          int descriptor = platform.descriptors().createEventFd();
          far.send(new Message.Go(descriptor));
          platform.descriptors().close(descriptor);
          Message message = arrival();
          assertThat(message != null).isEqualTo(trusted);
          assertThat(near.hasEnded()).isEqualTo(!trusted);
          if (trusted) {
            platform.descriptors().close(message.descriptor());
          }
        });
  }

  @Test
  void aFailureTravelsWithItsNativeCall() {
    Failure failure =
        Failures.of(new PlatformException("mmap", Errno.ENOMEM), OptionalInt.of(3), "mapping");
    run(
        () -> {
          far.send(new Message.Failed(Origin.of(failure), true));
          assertThat(arrival()).isEqualTo(new Message.Failed(Origin.of(failure), true));
        });
  }

  @Test
  void activityIsBytesThatCame() {
    run(
        () -> {
          far.send(new Message.Heartbeat());
          assertThat(arrival()).isNotNull();
          assertThat(near.takeActivity()).isTrue();
          assertThat(near.takeActivity()).isFalse();
          meddler.fail(0, "descriptors.poll", Errno.ENOMEM);
          poller.exchange(List.of(near), 0);
          assertThat(near.takeActivity()).isFalse();
        });
  }

  @Test
  void ifPollFailsThereIsAPauseAndAllIsTried() {
    run(
        () -> {
          meddler.fail(0, "descriptors.poll", Errno.ENOMEM);
          far.send(new Message.Heartbeat());
          poller.exchange(List.of(near), -1);
          assertThat(near.next()).isEqualTo(new Message.Heartbeat());
          assertThat(job.simulation.nanoTime()).isGreaterThan(MILLI);
        });
  }

  @Test
  void aWakeUpEndsOneWait() {
    run(
        () -> {
          poller.wake();
          poller.pause(50 * MILLI);
          assertThat(job.simulation.nanoTime()).isLessThan(50 * MILLI);
          poller.pause(50 * MILLI);
          assertThat(job.simulation.nanoTime()).isGreaterThan(50 * MILLI);
        });
  }

  @Test
  void aQuietListenerHasNoCaller() {
    run(
        () -> {
          assertThat(poller.exchange(List.of(near), farSocket, 0)).isFalse();
          near.send(new Message.Heartbeat());
          assertThat(poller.exchange(List.of(near), farSocket, 0)).isTrue();
          assertThat(poller.exchange(List.of(far), Sockets.NONE, 0)).isFalse();
        });
  }

  @Test
  void theOtherEndsTroubleIsNotThrown() {
    run(
        () -> {
          meddler.fail(0, "sockets.send", Errno.EPIPE, 1);
          near.send(new Message.Heartbeat());
          assertThat(near.hasUnsent()).isFalse();

          far.send(new Message.Heartbeat());
          clog();
          near.send(new Message.Heartbeat());
          meddler.fail(0, "sockets.receive", Errno.ECONNRESET);
          poller.exchange(List.of(near), 0);
          assertThat(near.hasEnded()).isTrue();
          assertThat(near.hasUnsent()).isFalse();
        });
  }

  @Test
  void anErrorOnThisSideIsThrownAndASecondClosesTheChannel() {
    run(
        () -> {
          meddler.fail(0, "sockets.send", Errno.ENOMEM);
          assertThatThrownBy(() -> near.send(new Message.Heartbeat()))
              .hasMessageContaining("ENOMEM");
          assertThat(near.hasEnded()).isFalse();
          assertThatThrownBy(() -> near.send(new Message.Heartbeat()))
              .hasMessageContaining("ENOMEM");
          assertThat(near.hasEnded()).isTrue();
          assertThat(near.hasUnsent()).isFalse();

          far.trySend(new Message.Heartbeat());
          assertThat(far.hasEnded()).isTrue();
        });
  }

  @Test
  void lastWordsWaitForRoom() {
    run(
        () -> {
          far.send(new Message.Linked());
          meddler.replace(
              0,
              "sockets.send",
              (original, given) -> meddler.count(0, "sockets.send") < 5 ? 0 : original.call(given));
          poller.dismiss(List.of(far), new Message.Heartbeat());
          assertThat(job.simulation.nanoTime()).isLessThan(100 * MILLI);
          assertThat(arrival()).isEqualTo(new Message.Linked());
          assertThat(arrival()).isEqualTo(new Message.Heartbeat());
          assertThat(arrival()).isNull();
          assertThat(near.hasEnded()).isTrue();
        });
  }

  @Test
  void butOnlyForAMoment() {
    run(
        () -> {
          while (!far.hasUnsent()) {
            far.send(new Message.Complete(new byte[60_000]));
          }
          poller.dismiss(List.of(far), new Message.Heartbeat());
          assertThat(job.simulation.nanoTime()).isBetween(500 * MILLI, 600 * MILLI);
        });
  }

  @Test
  void aChannelThatFailsWhileItIsFlushedIsClosed() {
    run(
        () -> {
          clog();
          far.send(new Message.Heartbeat());
          meddler.fail(0, "sockets.send", Errno.ENOMEM, 1);
          poller.flush(List.of(far), Deadline.after(platform.tasks(), Duration.ofSeconds(1)));
          assertThat(far.hasEnded()).isTrue();
        });
  }

  private void clog() {
    meddler.replace(0, "sockets.send", (_, _) -> 0);
  }
}
