package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.Options;
import dev.muster.UniqueId;
import dev.muster.core.Backends;
import dev.muster.core.NetworkReport;
import dev.muster.cuda.HostBackend;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Network;
import dev.muster.platform.Platform;
import dev.muster.platform.Plugin;
import dev.muster.platform.Plugin.Region;
import dev.muster.platform.Plugins;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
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
  @CsvSource({"4,6", "5,4", "6,5"})
  void n9_n13_n14_eachVersionCarriesEverySizeAndSums(int version, int collNet) throws Exception {
    Path library = CPlugin.build(folder, "-DVERSION=" + version, "-DCOLLNET=" + collNet);
    Peers peers = new Peers(3);
    Map<Integer, byte[]> facts = new ConcurrentHashMap<>();
    peers.onThreads(
        CPlugin.process(Map.of("NCCL_NET_PLUGIN", library.toString(), "NCCL_NET", "TestNet"), log),
        peer -> {
          assertThat(peer.transport().description())
              .isEqualTo("a version " + version + " plugin, on fast, with CollNet");
          peer.agree(facts);
          peer.swap(peer.others(), ScriptedPluginTest.SIZES);
          peer.sumInNetwork(600_001);
        });
    assertThat(peers.failures).isEmpty();
    assertThat(peers.refusals).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"4,", "5,", "6,", "6,6"})
  void anAllReduceIsRightThroughEachVersion(int version, Integer collNet) throws Exception {
    Path library =
        CPlugin.build(
            folder, "-DVERSION=" + version, collNet == null ? "-UCOLLNET" : "-DCOLLNET=" + collNet);
    Platform platform =
        CPlugin.process(Map.of("NCCL_NET_PLUGIN", library.toString(), "NCCL_DEBUG", "INFO"), log);
    try (Backend backend = Backends.onCpus(platform);
        ExecutorService threads = Executors.newCachedThreadPool()) {
      UniqueId id = backend.newId();
      List<Future<Optional<String>>> ranks = new ArrayList<>();
      for (int rank = 0; rank < 3; rank++) {
        int index = rank;
        ranks.add(
            threads.submit(
                () -> {
                  try (Communicator comm =
                          backend.join(id, index, 3, Options.defaults().forceNetwork(true));
                      Buffer buffer = comm.allocate(1_200_004)) {
                    StandardJob.allReduce(comm, buffer, 0);
                    return comm.network();
                  }
                }));
      }
      for (Future<Optional<String>> rank : ranks) {
        assertThat(rank.get()).contains("TestNet");
      }
    }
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

  @Test
  void n3_n10_version4IsAdapted() throws Exception {
    NetPlugin net = started(4);
    assertThat(net.properties(1))
        .isEqualTo(
            new Plugin.Properties("fast", "", 0x1122334455667788L, Plugin.HOST, 2000, 7, 0, 99, 1));
    log.clear();
    List<Region> two = List.of(new Region(8, 5, 6), new Region(8, 50, 60));
    assertThat(net.receive(0, List.of(), new int[0])).isEmpty();
    assertThat(net.flush(0, List.of())).isEmpty();
    assertThat(log).isEmpty();
    assertThat(net.flush(0, two.subList(0, 1))).isEmpty();
    assertThat(log).singleElement().asString().endsWith("flushed 5 bytes with 6");
    assertThatThrownBy(() -> net.receive(0, two, new int[2]))
        .hasMessageContaining("ncclInvalidArgument");
    assertThatThrownBy(() -> net.flush(0, two)).hasMessageContaining("ncclInvalidArgument");
    assertThat(log).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(ints = {5, 6})
  void n9_n10_laterVersionsGetTagsAndSeveralBuffers(int version) throws Exception {
    NetPlugin net = started(version);
    assertThat(net.properties(0))
        .isEqualTo(
            new Plugin.Properties(
                "slow",
                "/sys/devices/virtual",
                0x1122334455667788L,
                Plugin.HOST,
                1000,
                7,
                1.5f,
                99,
                3));
    List<Region> two = List.of(new Region(8, 5, 6), new Region(8, 50, 60));
    assertThatThrownBy(() -> net.receive(0, two, new int[] {3, 4}))
        .hasMessageContaining("netIrecv");
    assertThat(log.getLast()).endsWith("2 buffers; the last has 50 bytes and tag 4");
    assertThatThrownBy(() -> net.send(0, two.getFirst(), 9)).hasMessageContaining("netIsend");
    assertThat(log.getLast()).endsWith("tag 9");
    assertThat(net.flush(0, two)).isEmpty();
    assertThat(log.getLast()).endsWith("flushed 50 bytes with 60");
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
    Peers peers = new Peers(1);
    peers.options = Options.defaults().timeout(Duration.ofMillis(200));
    try {
      peers.onThreads(CPlugin.process(Map.of("NCCL_NET_PLUGIN", library.toString()), log), _ -> {});
    } finally {
      Files.createFile(gate);
      for (Thread thread : Thread.getAllStackTraces().keySet()) {
        if (thread.getName().equals("muster-net-0")) {
          thread.join();
        }
      }
    }
    assertThat(peers.stories()).containsExactly("TIMEOUT@0");
    assertThat(peers.refusals).singleElement().asString().contains("muster-net-0 was given up");
  }

  @Test
  void networksWrittenInJavaAreFoundByTheServiceLoaderPastFaultyOnes() throws Exception {
    Files.writeString(
        Files.createDirectories(folder.resolve("META-INF/services"))
            .resolve(Network.class.getName()),
        "no.such.Network\n" + TcpInJava.class.getName() + "\n");
    ClassLoader before = Thread.currentThread().getContextClassLoader();
    Peers peers = new Peers(2);
    try (var loader = new URLClassLoader(new URL[] {folder.toUri().toURL()}, before)) {
      Thread.currentThread().setContextClassLoader(loader);
      peers.onThreads(
          CPlugin.process(Map.of("JAVA_NETWORK_IP", "127.0.0.1", "NCCL_NET_PLUGIN", "none"), log),
          peer -> {
            assertThat(peer.transport().name()).isEqualTo("InJava");
            assertThat(peer.transport().notes().getLast()).contains("no.such.Network");
            peer.swap(peer.others(), ScriptedPluginTest.SIZES);
          });
    } finally {
      Thread.currentThread().setContextClassLoader(before);
    }
    assertThat(peers.failures).isEmpty();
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
    assertThat(report.name()).isEqualTo("Socket");
    return report.notes().getFirst();
  }
}
