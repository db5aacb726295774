package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaMember;
import com.tngtech.archunit.core.domain.JavaModifier;
import dev.muster.Bootstrap;
import dev.muster.Internal;
import dev.muster.harness.RankCode;
import dev.muster.harness.SerializableRankCode;
import dev.muster.platform.Network;
import dev.muster.sim.KernelStandIn;
import dev.muster.sim.ScriptedPlugin;
import dev.muster.sim.SimulatedProcess;
import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What keeps the API able to stay, beyond what {@code ci/compat} sees. */
class ApiTest {
  private static final Path ROOT = Path.of("..");
  private static final Set<String> EXPORTED = new TreeSet<>();

  @BeforeAll
  static void readTheExports() throws IOException {
    for (String module :
        List.of("spec", "core", "backend-cuda", "backend-sim", "harness", "nccl", "standin")) {
      EXPORTED.addAll(matches(module + "/src/main/java/module-info.java", "exports ([\\w.]+);"));
    }
    // Spark's jars cannot be modules.
    EXPORTED.add("dev.muster.spark");
  }

  @Test
  void theComparisonCoversTheExportedPackagesAndNoOthers() throws IOException {
    assertThat(matches("pom.xml", "<include>(dev\\.muster[\\w.]*)</include>"))
        .containsExactlyElementsOf(EXPORTED);
  }

  @Test
  void theApiMentionsNothingInternal() {
    List<String> mentions = new ArrayList<>();
    for (JavaClass type : ArchitectureTest.MUSTER) {
      if (isApi(type)) {
        note(mentions, type.getName(), type.getAllRawInterfaces().stream());
        note(mentions, type.getName(), type.getRawSuperclass().stream());
        for (JavaMember member : type.getMembers()) {
          if (member.getModifiers().contains(JavaModifier.PUBLIC)
              && !member.isAnnotatedWith(Internal.class)) {
            note(mentions, member.getFullName(), member.getAllInvolvedRawTypes().stream());
          }
        }
      }
    }

    assertThat(mentions).isEmpty();
  }

  @Test
  void interfacesThatUsersImplementGainOnlyDefaultMethods() {
    Map.of(
            Bootstrap.class,
            List.of("rank", "size", "allGather"),
            Network.class,
            List.of("name", "start", "listen", "connect"),
            Network.Listener.class,
            List.of("handle", "accept", "close"),
            Network.Sender.class,
            List.of("send", "close"),
            Network.Receiver.class,
            List.of("receive", "close"),
            RankCode.class,
            List.of("run"),
            SerializableRankCode.class,
            List.of("run"),
            KernelStandIn.class,
            List.of("run"),
            SimulatedProcess.Body.class,
            List.of("run"),
            ScriptedPlugin.Script.class,
            List.of("before"))
        .forEach(
            (type, names) ->
                assertThat(type.getMethods())
                    .filteredOn(method -> Modifier.isAbstract(method.getModifiers()))
                    .extracting(Method::getName)
                    .as(type.getName())
                    .containsExactlyInAnyOrderElementsOf(names));
  }

  @Test
  void theRecordsOfTheSimulatorAndTheHarnessCanGrowButForPlainValues() {
    List<String> fixed = new ArrayList<>();
    for (JavaClass type : ArchitectureTest.MUSTER) {
      if (type.isRecord()
          && isApi(type)
          && type.getName().matches("dev\\.muster\\.(sim|harness|standin)\\..*")
          && type.getConstructors().stream().noneMatch(c -> c.isAnnotatedWith(Internal.class))) {
        fixed.add(type.getSimpleName());
      }
    }
    assertThat(fixed).containsExactly("Matrix");
  }

  private static void note(List<String> mentions, String where, Stream<JavaClass> types) {
    types
        .map(JavaClass::getBaseComponentType)
        .filter(type -> type.getName().startsWith("dev.muster.") && !isApi(type))
        .forEach(type -> mentions.add(where + " mentions " + type.getName()));
  }

  private static boolean isApi(JavaClass type) {
    return EXPORTED.contains(type.getPackageName())
        && type.getModifiers().contains(JavaModifier.PUBLIC)
        && !type.isAnnotatedWith(Internal.class)
        && type.getEnclosingClass().map(ApiTest::isApi).orElse(true);
  }

  private static List<String> matches(String file, String pattern) throws IOException {
    return Pattern.compile(pattern)
        .matcher(Files.readString(ROOT.resolve(file)))
        .results()
        .map(match -> match.group(1))
        .toList();
  }
}
