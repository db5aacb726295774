package dev.muster.core.settings;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Options;
import dev.muster.RingOrder;
import dev.muster.platform.Platform;
import dev.muster.platform.Self;
import dev.muster.platform.Storage;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
  private final Map<String, String> environment = new HashMap<>();
  private final Map<String, String> files = new HashMap<>();

  @Test
  void hasDefaults() {
    Settings settings = read();

    assertThat(settings.timeout()).isEqualTo(Duration.ofMinutes(2));
    assertThat(settings.peerAccess()).isTrue();
    assertThat(settings.ringOrder()).isEqualTo(RingOrder.NVML_INDEX);
    assertThat(settings.generation()).isZero();
    assertThat(settings.socketDirectory()).isEmpty();
    assertThat(settings.hardwareQueues()).isEqualTo(8);
  }

  @ParameterizedTest
  @CsvSource({"250ms, 250", "' 3 s ', 3000", "7, 7000", "2m, 120000"})
  void aTimeHasAUnitOrIsSeconds(String value, long millis) {
    assertThat(with("MUSTER_TIMEOUT", value).timeout()).hasMillis(millis);
  }

  @ParameterizedTest
  @CsvSource({"1, 1", "1099511627776, 1099511627776", "1099511627777, 2097152", "0x100, 2097152"})
  void aBufferSizeIsDecimalUpToATebibyte(String value, long bytes) {
    assertThat(with("NCCL_BUFFSIZE", value).bufferSize()).isEqualTo(bytes);
  }

  @ParameterizedTest
  @CsvSource({"1, false", "0, true", "'', true", "-1, false"})
  void anyNumberButZeroDisablesPeerAccess(String value, boolean allowed) {
    assertThat(with("NCCL_P2P_DISABLE", value).peerAccess()).isEqualTo(allowed);
  }

  @ParameterizedTest
  @CsvSource({"fastest, FASTEST_LINKS", "FASTEST_LINKS, FASTEST_LINKS", "nvml-index, NVML_INDEX"})
  void aRingOrderHasSeveralSpellings(String value, RingOrder order) {
    assertThat(with("MUSTER_RING", value).ringOrder()).isEqualTo(order);
  }

  @ParameterizedTest
  @CsvSource({"0, 1", "4, 4", "99, 32"})
  void hardwareQueuesAreWithinTheDriversRange(String value, int queues) {
    assertThat(with("CUDA_DEVICE_MAX_CONNECTIONS", value).hardwareQueues()).isEqualTo(queues);
  }

  @ParameterizedTest
  @CsvSource({"0x1F, 31", "017, 15", "' -12 apples', -12", "+8, 8", "089, 0", "text, 0"})
  void aValueIsItsLeadingCInteger(String value, long number) {
    assertThat(new Variables.Variable("NAME", value).leadingInteger()).hasValue(number);
  }

  @Test
  void aFileReadsAsPeopleSaveIt() {
    files.put(
        "/etc/nccl.conf",
        "\ufeffexport MUSTER_GENERATION='4' # restarts\r\n=\r\nno value\r\nMUSTER_SOCKET_DIR = \"/run/a b\"\r\nMUSTER_BUFFSIZE=64\nNCCL_BUFFSIZE=32");

    Settings settings = read();

    assertThat(settings.generation()).isEqualTo(4);
    assertThat(settings.socketDirectory()).contains("/run/a b");
    assertThat(settings.bufferSize()).isEqualTo(64);
  }

  @Test
  void anEmptyFileNameMeansTheUsersFile() {
    environment.put("HOME", "/home/user");
    files.put("/home/user/.nccl.conf", "NCCL_BUFFSIZE=64");

    assertThat(with("NCCL_CONF_FILE", "").bufferSize()).isEqualTo(64);
  }

  private Settings with(String name, String value) {
    environment.put(name, value);
    return read();
  }

  private Settings read() {
    Self self =
        stub(
            Self.class,
            (_, method, given) ->
                method.getName().equals("once")
                    ? ((Supplier<?>) given[1]).get()
                    : Optional.ofNullable(environment.get(given[0])));
    Storage storage =
        stub(Storage.class, (_, _, given) -> Optional.ofNullable(files.get(given[0])));
    Platform platform =
        stub(
            Platform.class,
            (_, method, _) -> method.getReturnType() == Self.class ? self : storage);
    return Settings.read(platform, Options.defaults(), false);
  }

  private static <T> T stub(Class<T> type, InvocationHandler handler) {
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }
}
