package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.DebugLevel;
import dev.muster.Options;
import dev.muster.core.NetworkReport;
import dev.muster.cuda.HostBackend;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Network;
import dev.muster.platform.Plugin;
import dev.muster.platform.Plugin.Region;
import dev.muster.platform.Plugins;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Real libraries, built from {@code plugin.c}, over loopback. */
@Timeout(120)
class NativePluginTest {
  private final Plugins plugins = HostBackend.platform().plugins();
  private final List<String> log = new CopyOnWriteArrayList<>();
  @TempDir private Path folder;

  @ParameterizedTest
  @CsvSource({"4,6", "5,4", "6,5", "7,7", "8,8", "9,9", "10,10", "11,11", "12,12", "7,"})
  void n9_n13_n14_eachVersionCarriesEverySizeAndSums(int version, Integer collNet)
      throws Exception {
    Path library =
        CPlugin.build(
            folder, "-DVERSION=" + version, collNet == null ? "-UCOLLNET" : "-DCOLLNET=" + collNet);
    Ranks ranks = new Ranks(3);
    ranks.options = ranks.options.debug(DebugLevel.INFO);
    Map<String, String> variables =
        Map.of("NCCL_NET_PLUGIN", "" + library, "NCCL_NET", "TestNet", "NCCL_COLLNET_ENABLE", "1");
    ranks.onThreads(
        CPlugin.process(variables, log),
        peer -> {
          assertThat(peer.comm().network()).contains("TestNet");
          peer.swap(Ranks.SIZES);
          peer.sum(600_001);
        });
    ranks.requireSuccess();
    String description = "a version " + version + " plugin, on fast";
    assertThat(log)
        .anyMatch(line -> line.endsWith(description + (collNet == null ? "" : ", with CollNet")));
    assertThat(log.stream().anyMatch(line -> line.contains("CollNet sums")))
        .isEqualTo(collNet != null);
  }

  @Test
  void n11_theLoggerIsVariadic() throws Exception {
    started(6);
    assertThat(log)
        .containsExactly(
            "3 plugin.c:7 v6 grüß -5000000000 0xff z  3.14 1 2 3 4 5 6 7 8 9.5 1099511627776   42 100%",
            "3 plugin.c:8 %Lf is not formatted", "3 :9 ");
  }

  @ParameterizedTest
  @ValueSource(ints = {4, 5, 6, 7, 8, 9, 10, 11, 12})
  void n3_n9_n10_eachVersionGetsItsOwnLayoutAndSizes(int version) throws Exception {
    NetPlugin net = started(version);
    // The fast device needs code on the GPU to unpack what it receives, as Google's does.
    int pointers = Plugin.HOST | Plugin.CUDA | (version >= 6 ? Plugin.DMA_BUF : 0);
    long most = version >= 9 ? 1 << 20 : Plugin.MOST_MESSAGE_BYTES;
    assertThat(net.properties(0))
        .isEqualTo(new Plugin.Properties("slow", "/sys/devices/virtual", pointers, 1000, most));
    assertThat(net.properties(1).pointers()).isEqualTo(version >= 7 ? Plugin.HOST : pointers);

    assertThat(net.flush(0, new Region(8, 5, 6))).isEmpty();
    assertThat(log.getLast()).endsWith("flushed 5 bytes with 6");
    assertThatThrownBy(() -> net.register(0, 8, 5L << 30, Plugin.CUDA))
        .hasMessageContaining(version >= 8 ? "ncclInternalError" : "at most 2147483647 bytes");
    assertThat(log.getLast().endsWith("5368709120 bytes of a GPU")).isEqualTo(version >= 8);
    assertThatThrownBy(() -> net.registerDmaBuf(0, 8, 5L << 30, 64, 9))
        .hasMessageContaining("netRegMrDmaBuf");
    assertThat(log.getLast().endsWith("5368709120 bytes at 64 in dma-buf 9"))
        .isEqualTo(version >= 6);
    assertThatThrownBy(() -> net.send(0, new Region(8, 1L << 32, 6)))
        .hasMessageContaining("at most 1073741824 bytes");
  }

  @ParameterizedTest
  @ValueSource(strings = {"return", "exit", "halt"})
  void aPluginMayLogAsTheProcessEnds(String ending) throws Exception {
    Process java =
        new ProcessBuilder(
                ProcessHandle.current().info().command().orElseThrow(),
                "--enable-native-access=ALL-UNNAMED",
                "-XX:ErrorFile=" + folder.resolve("crash"),
                "-cp",
                System.getProperty("java.class.path"),
                Ending.class.getName(),
                CPlugin.build(folder, "-DVERSION=6", "-DLOG_AT_EXIT").toString(),
                ending)
            .redirectErrorStream(true)
            .start();
    String output = new String(java.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertThat(java.waitFor()).as(output).isZero();
    assertThat(output).contains("the plugin logged at exit");
  }

  static final class Ending {
    public static void main(String[] arguments) {
      Plugins plugins = HostBackend.platform().plugins();
      plugins.net(plugins.load(arguments[0]), 6).orElseThrow().init((_, _, _, _) -> {});
      switch (arguments[1]) {
        case "exit" -> System.exit(0);
        case "halt" -> Runtime.getRuntime().halt(0);
        default -> {}
      }
    }
  }

  @Test
  void aMemberThatIsNotFilledInIsAnErrorAndNoCrash() throws Exception {
    NetPlugin net =
        plugins.net(plugins.load(CPlugin.build(folder, "-DVERSION=4").toString()), 4).orElseThrow();
    assertThatThrownBy(net::devices).hasMessageContaining("has no such function");
  }

  @Test
  void n1_n2_x20_whatCannotBeUsedIsToldApartAndSocketTakesOver() throws Exception {
    Path text = Files.writeString(folder.resolve("text.so"), "not a library ".repeat(10));
    Path gone = CPlugin.build(folder, "-DVERSION=6");
    Path orphan =
        CPlugin.build(folder, "-DVERSION=6", "-x", "none", "-Wl,--no-as-needed", gone.toString());
    Files.delete(gone);
    assertThat(noteOn(gone)).isEqualTo("there is no plugin " + gone);
    assertThat(noteOn(text)).contains("cannot be loaded", "invalid ELF header");
    assertThat(noteOn(orphan)).contains("cannot be loaded", gone.toString());
    assertThat(noteOn(CPlugin.build(folder, "-DVERSION=6", "-DNEEDS_SYMBOL")))
        .contains("undefined symbol: ibv_nowhere");
    Path tooOld = CPlugin.build(folder, "-DVERSION=3");
    assertThat(noteOn(tooOld)).contains("exports none");
    assertThat(Files.readString(Path.of("/proc/self/maps"))).doesNotContain(tooOld.toString());
  }

  @Test
  void aPluginThatBlocksInNativeCodeCannotDefeatTheDeadline() throws Exception {
    Path gate = folder.resolve("gate");
    Path library =
        CPlugin.build(folder, "-DVERSION=6", "-DBLOCK_INIT", "-DPLUGIN_GATE=\"" + gate + "\"");
    Ranks ranks = new Ranks(2);
    ranks.options = Options.defaults().timeout(Duration.ofSeconds(2));
    try {
      ranks.onThreads(CPlugin.process(Map.of("NCCL_NET_PLUGIN", library.toString()), log), _ -> {});
    } finally {
      Files.createFile(gate);
      for (Thread thread : Thread.getAllStackTraces().keySet()) {
        if (thread.getName().startsWith("muster-net-")) {
          thread.join();
        }
      }
    }
    assertThat(ranks.stories()).allMatch(story -> story.startsWith("TIMEOUT"));
    assertThat(ranks.refusals).singleElement().asString().contains("was given up");
  }

  @Test
  void networksWrittenInJavaAreFoundByTheServiceLoaderPastFaultyOnes() throws Exception {
    Files.writeString(
        Files.createDirectories(folder.resolve("META-INF/services"))
            .resolve(Network.class.getName()),
        "no.such.Network\n" + TcpInJava.class.getName() + "\n");
    ClassLoader before = Thread.currentThread().getContextClassLoader();
    Ranks ranks = new Ranks(2);
    ranks.options = ranks.options.debug(DebugLevel.INFO);
    try (var loader = new URLClassLoader(new URL[] {folder.toUri().toURL()}, before)) {
      Thread.currentThread().setContextClassLoader(loader);
      ranks.onThreads(
          CPlugin.process(Map.of("JAVA_NETWORK_IP", "127.0.0.1", "NCCL_NET_PLUGIN", "none"), log),
          peer -> {
            assertThat(peer.comm().network()).contains("InJava");
            peer.swap(Ranks.SIZES);
          });
    } finally {
      Thread.currentThread().setContextClassLoader(before);
    }
    ranks.requireSuccess();
    assertThat(log).anyMatch(line -> line.contains("no.such.Network"));
  }

  private NetPlugin started(int version) throws Exception {
    long library = plugins.load(CPlugin.build(folder, "-DVERSION=" + version).toString());
    NetPlugin net = plugins.net(library, version).orElseThrow();
    assertThat(plugins.collNet(library, version)).isEmpty();
    net.init(
        (level, file, line, message) -> log.add(level + " " + file + ":" + line + " " + message));
    assertThat(net.name()).isEqualTo("TestNet");
    return net;
  }

  private String noteOn(Path library) {
    NetworkReport report =
        NetworkReport.of(
            CPlugin.process(Map.of("NCCL_NET_PLUGIN", library.toString()), log),
            Options.defaults());
    assertThat(report.name()).isIn("Socket", "IB");
    return report.notes().getFirst();
  }
}
