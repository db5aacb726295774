package dev.muster.conformance.protocol;

import static dev.muster.DataType.FLOAT32;
import static dev.muster.ReduceOp.SUM;
import static dev.muster.conformance.protocol.Checks.ranks;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.platform.Driver;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The caller works on another GPU between its calls. */
class CallersContextTest {
  private static final int OTHER = 5;
  private static final int COUNT = 5000;

  @ParameterizedTest
  @ValueSource(strings = {"0 1", "0 0"})
  void noCallLeavesMustersContextCurrent(String devices) {
    ranks(
            new SimulatedJob("dgx-a100", 1),
            devices,
            (comm, platform) -> {
              Driver driver = platform.driver();
              long own = driver.retainPrimaryContext(comm.device().orElseThrow());
              driver.setCurrentContext(own);
              long foreign = platform.deviceMemory().allocate(4);
              long other = driver.retainPrimaryContext(OTHER);
              driver.setCurrentContext(other);
              Buffer buffer = comm.allocate(4L * COUNT);
              List<Runnable> calls =
                  List.of(
                      comm::stream,
                      () -> buffer.write(new float[] {1}),
                      () -> comm.allReduce(buffer, buffer, COUNT, FLOAT32, SUM, comm.stream()),
                      () -> comm.allReduce(foreign, foreign, 1, FLOAT32, SUM, comm.stream()),
                      () -> comm.await(comm.stream()),
                      () -> assertThat(buffer.readFloats(1)).containsExactly(2),
                      buffer::close,
                      comm::close);
              for (Runnable call : calls) {
                call.run();
                assertThat(driver.currentContext()).isEqualTo(other);
              }
              driver.setCurrentContext(own);
              platform.deviceMemory().free(foreign);
              driver.releasePrimaryContext(OTHER);
              driver.releasePrimaryContext(devices.charAt(2 * comm.rank()) - '0');
            })
        .succeed();
  }
}
