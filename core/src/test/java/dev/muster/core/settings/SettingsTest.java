package dev.muster.core.settings;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Options;
import dev.muster.RingOrder;
import dev.muster.platform.Platform;
import dev.muster.platform.Self;
import dev.muster.platform.Storage;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class SettingsTest {
  private final Map<String, String> environment = new HashMap<>();
  private final Map<String, String> files = new HashMap<>();
  private final Map<Object, Object> singletons = new HashMap<>();
  private final List<String> logged = new ArrayList<>();

  @Test
  void hasDefaults() {
    Settings settings = read();

    assertThat(settings.timeout()).isEqualTo(Duration.ofMinutes(10));
    assertThat(settings.peerAccess()).isTrue();
    assertThat(settings.ringOrder()).isEqualTo(RingOrder.FASTEST_LINKS);
    assertThat(settings.generation()).isZero();
    assertThat(settings.socketDirectory()).isEmpty();
    assertThat(settings.hardwareQueues()).isEqualTo(8);
  }

  @ParameterizedTest
  @CsvSource({"250ms, 250", "' 3 s ', 3000", "7, 7000", "2m, 120000", "1h, 3600000", "1.5S, 1500"})
  void aTimeHasAUnitOrIsSeconds(String value, long millis) {
    assertThat(with("MUSTER_TIMEOUT", value).timeout()).hasMillis(millis);
  }

  @ParameterizedTest
  @CsvSource({
    "1, 1",
    "1099511627776, 1099511627776",
    "1099511627777, 8388608",
    "0x100, 256",
    "4M, 4194304"
  })
  void aBufferSizeIsUpToATebibyte(String value, long bytes) {
    assertThat(with("NCCL_BUFFSIZE", value).bufferSize()).isEqualTo(bytes);
  }

  @ParameterizedTest
  @CsvSource({"1, false", "0, true", "'', true", "-1, false", "true, false", "Off, true"})
  void aSwitchIsANumberOrAWord(String value, boolean allowed) {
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

  @Test
  void aBadValueMeantForNcclIsNamedOnce() {
    assertThat(with("NCCL_P2P_DISABLE", "perhaps").peerAccess()).isTrue();
    read();

    assertThat(logged).singleElement().asString().contains("NCCL_P2P_DISABLE=perhaps", "on or off");
  }

  @ParameterizedTest
  @EnumSource
  void theManualHasEverySetting(Setting setting) throws IOException {
    assertThat(Files.readString(Path.of("../docs/settings.md")))
        .containsPattern("`" + setting.names().getLast() + "[`=]");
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
                switch (method.getName()) {
                  case "once" ->
                      singletons.computeIfAbsent(given[0], _ -> ((Supplier<?>) given[1]).get());
                  case "variableNames" -> environment.keySet();
                  case "logger" ->
                      stub(System.Logger.class, (_, _, line) -> logged.add((String) line[1]));
                  default -> Optional.ofNullable(environment.get(given[0]));
                });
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
