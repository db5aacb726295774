package dev.muster.conformance.differential;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.conformance.differential.play.Sequence;
import dev.muster.conformance.differential.play.Theme;
import dev.muster.platform.Call;
import dev.muster.platform.Platform;
import dev.muster.platform.Tasks;
import dev.muster.sim.Violation;
import dev.muster.sim.machine.Machine;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A method that is added to the platform fails here until some move calls it. */
class CoverageTest {
  /** Native calls that no argument, short of an undefined one, and no order of calls can fail. */
  private static final Set<String> CANNOT_BE_MISUSED =
      Set.of(
          "Descriptors.createEventFd",
          "Descriptors.poll",
          "Driver.has",
          "Driver.load",
          "Driver.version",
          "RobustMutexes.create",
          "RobustMutexes.isAbandoned",
          "RobustMutexes.tryLock",
          "Memory.isAccessible",
          "Memory.isMapped",
          "Nvml.init",
          "Plugins.unload",
          "Self.affinity",
          "Self.random",
          "Sockets.create",
          "Sockets.createPair",
          "Sockets.createTcp",
          "Sockets.interfaces",
          "Sockets.resolve",
          "Streams.exchangeCaptureMode",
          "Tasks.start",
          "Verbs.close",
          "Verbs.createDomain",
          "Verbs.deregister",
          "Verbs.destroyQueuePair",
          "Verbs.devices",
          "Verbs.poll",
          "Verbs.ports");

  private static final Set<String> SUCCEEDED = new TreeSet<>();
  private static final Set<String> FAILED = new TreeSet<>();
  private static final Set<String> ANSWERS = new TreeSet<>();

  @BeforeAll
  static void playEveryTheme() {
    // Eight GPUs, some with NVLinks between them, so that every call has a way to succeed.
    SimulatedSequenceRunner table = new SimulatedSequenceRunner(Machine.preset("dgx1-v100"));
    for (int number = 0; number < 40 || (number < 400 && !isCovered()); number++) {
      for (Theme theme : Theme.values()) {
        Transcript transcript = new Transcript();
        ANSWERS.addAll(table.play(Sequence.generate(List.of(theme), 1, number), transcript));
        transcript.entries().forEach(e -> (e.failed() ? FAILED : SUCCEEDED).add(name(e.method())));
      }
    }
  }

  @Test
  void everyMethodIsCalledWithSuccess() {
    assertThat(neverSucceeded()).containsExactly("Self.abort");
    assertThat(FAILED).contains("Self.abort");
  }

  @Test
  void everyNativeCallIsMisused() {
    assertThat(neverFailed()).containsExactlyInAnyOrderElementsOf(CANNOT_BE_MISUSED);
  }

  @Test
  void noMoveIsUndefinedOrLeaksOrHangs() {
    String kinds =
        Stream.of(Violation.Kind.values()).map(Object::toString).collect(Collectors.joining("|"));
    Pattern trouble = Pattern.compile("\\b(" + kinds + "|leak|hang|uncaught)\\b");
    assertThat(ANSWERS.stream().filter(trouble.asPredicate()))
        .as("only the copies and the null devices that are meant to crash the driver or NVML")
        .allMatch(answer -> answer.matches(".*INVALID_(VALUE|ARGUMENT) UNDEFINED_USE"));
  }

  private static boolean isCovered() {
    return neverSucceeded().size() == 1 && CANNOT_BE_MISUSED.containsAll(neverFailed());
  }

  private static List<String> neverSucceeded() {
    return methods().map(CoverageTest::name).filter(name -> !SUCCEEDED.contains(name)).toList();
  }

  private static List<String> neverFailed() {
    return methods()
        .filter(method -> method.isAnnotationPresent(Call.class))
        .map(CoverageTest::name)
        .filter(name -> !FAILED.contains(name))
        .toList();
  }

  private static Stream<Method> methods() {
    return Stream.concat(
            Stream.of(Platform.class.getMethods()).map(Method::getReturnType),
            Stream.of(Tasks.Task.class, Tasks.Monitor.class))
        .flatMap(part -> Stream.of(part.getMethods()))
        .filter(method -> Modifier.isAbstract(method.getModifiers()));
  }

  private static String name(Method method) {
    return method.getDeclaringClass().getSimpleName() + "." + method.getName();
  }
}
