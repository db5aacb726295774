package dev.muster.harness;

import static dev.muster.harness.RunAssert.assertThatRun;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.process.ProcessReport;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.Memory;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Resource;
import dev.muster.platform.Sockets;
import dev.muster.platform.Storage;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The interceptor, under rank code that makes platform calls of its own. */
class ProbeTest {
  private static final long PAGE = 4096;

  private static Scenario alone(RankCode code) {
    return Scenario.of(code).ranks(1);
  }

  private static void mapAndUnmap(Rank rank) {
    Memory memory = rank.platform().memory();
    memory.unmap(memory.mapAnonymous(PAGE), PAGE);
  }

  @ParameterizedTest
  @CsvSource({"0:mmap:2=ENOMEM, .x..", "0:mmap:2+=ENOMEM, .xxx"})
  void anErrorStrikesOnceOrFromThenOn(String fault, String expected) {
    StringBuilder seen = new StringBuilder();
    alone(
            rank -> {
              for (int i = 0; i < 4; i++) {
                try {
                  mapAndUnmap(rank);
                  seen.append('.');
                } catch (PlatformException e) {
                  seen.append(e.is(Errno.ENOMEM) ? 'x' : '?');
                }
              }
            })
        .run(fault);

    assertThat(seen).hasToString(expected);
  }

  @Test
  void ranksInOneProcessCountTheirOwnCallsAndTheirThreads() {
    Scenario scenario =
        Scenario.of(
                rank -> {
                  rank.startThread("helper", () -> mapAndUnmap(rank)).join(Long.MAX_VALUE);
                  mapAndUnmap(rank);
                })
            .layout(Layout.threads(3));

    for (long seed = 0; seed < 10; seed++) {
      Run run = scenario.run(Trial.of(seed, Fault.parseAll("1:mmap:2=ENOMEM")));
      assertThat(run.outcomes())
          .map(Outcome::label)
          .containsExactly("SUCCESS", "FAILED", "SUCCESS");
    }
  }

  @Test
  void aShortCallMovesFewBytesAndLeavesTheBufferWhole() {
    Run run =
        alone(
                rank -> {
                  Sockets sockets = rank.platform().sockets();
                  Sockets.Pair pair = sockets.createPair();
                  ByteBuffer bytes = ByteBuffer.allocate(10);
                  assertThat(sockets.send(pair.first(), bytes, Sockets.NONE)).isEqualTo(3);
                  assertThat(bytes.remaining()).isEqualTo(7);
                  assertThat(sockets.receive(pair.second(), bytes).bytes()).isEqualTo(1);
                  rank.platform().descriptors().close(pair.first());
                  rank.platform().descriptors().close(pair.second());
                })
            .run("0:sendmsg=short:3, 0:recvmsg=short");

    assertThatRun(run).keptEveryPromise().succeeded().holdsNothing();
  }

  @Test
  void aLeakNamesItsCallAndStack() {
    Run run = alone(rank -> rank.platform().sockets().createPair()).run();

    assertThat(run.leaks())
        .hasSize(2)
        .allSatisfy(
            leak -> {
              assertThat(leak.resource()).isEqualTo(Resource.DESCRIPTOR);
              assertThat(leak.call()).isEqualTo("socketpair");
              assertThat(leak.stack().getFirst()).contains("ProbeTest.java");
            });
    assertThat(run.breaches())
        .map(Breach::kind)
        .containsExactly(Breach.Kind.LEAK, Breach.Kind.LEAK);
  }

  @Test
  void namesAndThreadsAreInTheLedger() {
    Run run =
        alone(
                rank -> {
                  Platform platform = rank.platform();
                  platform
                      .descriptors()
                      .close(platform.storage().open("/dev/shm/a", Storage.Open.CREATE_NEW));
                  int socket = platform.sockets().create();
                  platform.sockets().bind(socket, new Endpoint.File("/dev/shm/b"));
                  platform.descriptors().close(socket);
                  var lock = rank.newLock();
                  lock.lock();
                  rank.startThread("stuck", lock::lock);
                  assertThat(rank.held()).hasSize(3);
                })
            .run();

    assertThat(run.leaks())
        .map(LedgerEntry::handle)
        .containsExactly("/dev/shm/a", "/dev/shm/b", "stuck");
  }

  @Test
  void aNameThatAPeerRemovedIsNoLeakAndAKilledRanksIsAnOrphan() {
    Scenario scenario =
        Scenario.of(
            rank -> {
              Storage storage = rank.platform().storage();
              if (rank.index() == 0) {
                rank.platform()
                    .descriptors()
                    .close(storage.open("/dev/shm/a", Storage.Open.CREATE_NEW));
              } else {
                rank.sleep(Duration.ofSeconds(1));
                storage.unlink("/dev/shm/a");
              }
            });

    assertThatRun(scenario.run()).keptEveryPromise().holdsNothing();
    Run killed = scenario.run("0:close=kill, 1=absent");
    assertThatRun(killed).keptEveryPromise();
    assertThat(killed.orphans()).map(LedgerEntry::handle).containsExactly("/dev/shm/a");
  }

  @Test
  void aRefusedReleaseIsNoLeak() {
    Run run =
        alone(
                rank -> {
                  rank.platform().nvml().init();
                  rank.platform().nvml().shutdown();
                })
            .run("0:nvmlShutdown=UNKNOWN");

    assertThatRun(run).keptEveryPromise();
    assertThat(run.refused())
        .singleElement()
        .asString()
        .contains("NVML_SESSION", "nvmlShutdown failed");
  }

  @Test
  void sigtermInterruptsAndThenKills() {
    Scenario scenario =
        alone(
            rank -> {
              try {
                rank.point("serving");
                rank.sleep(Duration.ofMinutes(1));
              } catch (InterruptedException e) {
                rank.sleep(Duration.ofSeconds(2));
                throw e;
              }
            });

    assertThat(scenario.run("0:@serving=terminate:3s").outcome(0).message())
        .contains("Interrupted");
    assertThat(scenario.run("0:@serving=terminate:1s").outcome(0).label()).isEqualTo("KILLED");
  }

  @Test
  void aStalledProcessGoesOnOnceTheOthersHaveFinished() {
    Run run =
        Scenario.of(rank -> rank.sleep(Duration.ofSeconds(1 + 9L * rank.index()))).run("0=stall");

    assertThatRun(run).keptEveryPromise().succeeded();
    assertThat(run.outcome(0).endedNanos()).isGreaterThan(run.outcome(1).endedNanos());
  }

  @Test
  void aFaultThatIsNeverReachedIsListed() {
    Run run = alone(ProbeTest::mapAndUnmap).run("0:mmap:2=ENOMEM, 0:any:2=kill");

    assertThat(run.missedFaults()).containsExactly(Fault.parse("0:mmap:2=ENOMEM"));
    assertThat(run.traceEvents().getLast().point()).isEqualTo("munmap");
    assertThatThrownBy(() -> alone(_ -> {}).run("1=absent")).hasMessageContaining("from 0 to 0");
  }

  @Test
  void aReportCrossesBetweenProcessesUnchanged() {
    Run run =
        Scenario.of(new StandardJob(64))
            .run("1:cuMemFree=UNKNOWN, 1:cuStreamCreate:1+=OUT_OF_MEMORY");

    assertThat(run.outcome(0).failure()).isPresent();
    for (ProcessReport report : run.processes()) {
      assertThat(ProcessReport.fromJson(report.toJson())).isEqualTo(report);
    }
    assertThatThrownBy(() -> ProcessReport.fromJson("{\"version\":2}"))
        .hasMessageContaining("version 1");
  }

  @Test
  void theTraceHasALaneForEachRankAndMarksFaults() throws IOException {
    StringWriter out = new StringWriter();
    Scenario.of(
            rank -> {
              rank.startThread("a \"quoted\" name", () -> mapAndUnmap(rank)).join(Long.MAX_VALUE);
            })
        .run("1:mmap=delay:2ms")
        .writeTrace(out);

    List<JsonObject> events =
        JsonParser.parseString(out.toString())
            .getAsJsonObject()
            .getAsJsonArray("traceEvents")
            .asList()
            .stream()
            .map(JsonElement::getAsJsonObject)
            .toList();
    assertThat(events)
        .filteredOn(event -> event.get("ph").getAsString().equals("M"))
        .map(event -> event.getAsJsonObject("args").get("name").getAsString())
        .contains("rank 0", "rank 1", "a \"quoted\" name");
    assertThat(events)
        .filteredOn(event -> event.get("name").getAsString().equals("mmap"))
        .map(event -> event.get("dur").getAsDouble() >= 2000)
        .containsExactly(false, true);
    assertThat(events)
        .map(event -> event.get("name").getAsString())
        .contains("fault 1:mmap:1=delay:2ms");
  }
}
