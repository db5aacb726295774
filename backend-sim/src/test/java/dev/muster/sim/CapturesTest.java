package dev.muster.sim;

import static dev.muster.sim.Runs.SECOND;
import static dev.muster.sim.Runs.TWO_GPUS;
import static dev.muster.sim.Runs.check;
import static dev.muster.sim.Runs.fails;
import static dev.muster.sim.Runs.pinnedPage;
import static dev.muster.sim.Runs.readInt;
import static dev.muster.sim.Runs.use;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.muster.platform.CuMem;
import dev.muster.platform.CudaError;
import dev.muster.platform.Platform;
import dev.muster.platform.Streams;
import dev.muster.platform.Streams.CaptureMode;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the recordings of a real driver cannot show: order, and several GPUs. */
class CapturesTest {
  private static void follow(Platform p, long stream, long ahead) {
    long event = p.events().create(false);
    p.events().record(event, ahead);
    p.streams().waitEvent(stream, event);
    p.events().destroy(event);
  }

  @Test
  void aReplayRunsItsBranchesInEitherOrderAndEndsAfterBoth() {
    Set<String> orders = new TreeSet<>();
    for (int seed = 0; seed < 30; seed++) {
      check(
          Simulation.on(TWO_GPUS).seed(seed).build(),
          p -> {
            use(p, 0);
            Streams streams = p.streams();
            long main = streams.create(false);
            long side = streams.create(false);
            StringBuilder order = new StringBuilder();
            streams.beginCapture(main);
            streams.launchHostFunction(main, () -> order.append('('));
            follow(p, side, main);
            assertThat(streams.captureInfo(side)).isEqualTo(streams.captureInfo(main));
            streams.launchHostFunction(main, () -> order.append('a'));
            streams.launchHostFunction(side, () -> order.append('b'));
            follow(p, main, side);
            streams.launchHostFunction(main, () -> order.append(')'));
            streams.replay(streams.endCapture(main), side);
            streams.synchronize(side);
            orders.add(order.toString());
          });
    }
    assertThat(orders).containsExactly("(ab)", "(ba)");
  }

  @Test
  void kernelsOnTwoBranchesRunSideBySide() {
    check(
        p -> {
          use(p, 0);
          var first = new Lists(p);
          var second = new Lists(p);
          p.streams().beginCapture(first.stream);
          follow(p, second.stream, first.stream);
          second.port = first.port;
          first.launch(1, Lists.RECEIVE);
          second.launch(1, Lists.SEND);
          follow(p, first.stream, second.stream);
          p.streams().replay(p.streams().endCapture(first.stream), first.stream);
          assertThat(first.ends()).isTrue();
        });
  }

  @Test
  void externalEventsOrderAReplayWithWorkOutsideIt() {
    check(
        p -> {
          use(p, 0);
          long gate = pinnedPage(p);
          long before = p.events().create(false);
          long after = p.events().create(false);
          long outside = p.streams().create(false);
          long inside = p.streams().create(false);
          p.streams().beginCapture(inside);
          p.streams().waitEventExternal(inside, before);
          p.events().recordExternal(after, inside);
          long graph = p.streams().endCapture(inside);
          p.streams().waitUntilNonZero(outside, List.of(gate));
          p.events().record(before, outside);
          p.streams().replay(graph, inside);
          p.tasks().sleep(SECOND);
          assertThat(p.events().isDone(after)).isFalse();
          p.words().store(gate, 1);
          p.events().synchronize(after);
        });
  }

  @Test
  void anEventOrdersStreamsOfTwoGpus() {
    for (int seed = 0; seed < 20; seed++) {
      check(
          Simulation.on(TWO_GPUS).seed(seed).build(),
          p -> {
            long far = use(p, 1);
            long target = p.deviceMemory().allocate(64);
            long second = p.streams().create(false);
            long near = use(p, 0);
            long source = p.deviceMemory().allocate(64);
            long first = p.streams().create(false);
            p.deviceMemory().fillAsync(source, 7, 16, first);
            follow(p, second, first);
            p.deviceMemory().copyPeerAsync(target, far, source, near, 64, second);
            p.streams().synchronize(second);
            assertThat(readInt(p, target + 60)).isEqualTo(7);
          });
    }
  }

  @ParameterizedTest
  @CsvSource({
    "GLOBAL, GLOBAL, true",
    "GLOBAL, RELAXED, false",
    "GLOBAL, THREAD_LOCAL, false",
    "THREAD_LOCAL, GLOBAL, false"
  })
  void anotherThreadsAllocationOnAnotherGpuInvalidatesAGlobalCapture(
      CaptureMode capture, CaptureMode thread, boolean invalidates) {
    check(
        p -> {
          use(p, 0);
          long stream = p.streams().create(false);
          p.streams().beginCapture(stream, capture);
          Runnable allocate =
              () -> {
                use(p, 1);
                p.streams().exchangeCaptureMode(thread);
                assertThat(catchThrowable(() -> p.deviceMemory().allocate(8)) != null)
                    .isEqualTo(invalidates);
              };
          p.tasks().start("other", allocate).join(SECOND);
          assertThat(p.streams().captureInfo(stream).status())
              .isEqualTo(
                  invalidates ? Streams.CaptureStatus.INVALIDATED : Streams.CaptureStatus.ACTIVE);
        });
  }

  @Test
  void aHostFunctionMayUseThePlatformButNotTheDriver() {
    check(
        p -> {
          use(p, 0);
          long page = pinnedPage(p);
          p.streams()
              .launchHostFunction(
                  Streams.DEFAULT,
                  () -> {
                    fails(CudaError.NOT_PERMITTED, () -> p.deviceMemory().allocate(8));
                    p.words().store(page, 3);
                  });
          p.streams().synchronizeAll();
          assertThat(p.words().load(page)).isEqualTo(3);
        });
  }

  @Test
  void peerAccessCoversNeitherPoolNorCuMemMemory() {
    check(
        p -> {
          long owner = use(p, 1);
          long plain = p.deviceMemory().allocate(8);
          long pooled = p.pools().allocate(8, Streams.DEFAULT);
          long mapped = p.cuMem().reserve(2 << 20);
          p.cuMem().map(mapped, 2 << 20, p.cuMem().create(2 << 20, new CuMem.OnDevice(1)));
          p.cuMem().allowAccess(mapped, 2 << 20, new CuMem.OnDevice(1));
          use(p, 0);
          fails(CudaError.INVALID_VALUE, () -> p.deviceMemory().devicePointer(plain));
          p.driver().enablePeerAccess(owner);
          assertThat(p.deviceMemory().devicePointer(plain)).isEqualTo(plain);
          for (long address : List.of(pooled, mapped)) {
            assertThat(p.deviceMemory().attributes(address).device()).isEqualTo(1);
            fails(CudaError.INVALID_VALUE, () -> p.deviceMemory().devicePointer(address));
          }
          p.pools().allowAccess(p.pools().defaultPool(1), 0);
          assertThat(p.deviceMemory().devicePointer(pooled)).isEqualTo(pooled);
        });
  }
}
