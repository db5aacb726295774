package dev.muster.harness.junit;

import dev.muster.harness.Breach;
import dev.muster.harness.Layout;
import dev.muster.harness.Rank;
import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.SerializableRankCode;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.sweep.Sweep;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;
import org.junit.platform.commons.support.AnnotationSupport;
import org.junit.platform.commons.support.ReflectionSupport;

/** Runs a {@link Simulated} method as the code of a scenario, in place of JUnit's one call. */
final class SimulatedExtension implements ParameterResolver, InvocationInterceptor {
  private static final String REPLAY_PROPERTY = "muster.replay";

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    return parameter.getParameter().getType() == Rank.class
        && parameter.getDeclaringExecutable().equals(context.getTestMethod().orElse(null));
  }

  /** Only a place-holder: each rank puts itself there. */
  @Override
  public @Nullable Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
    return null;
  }

  @Override
  public void interceptTestMethod(
      Invocation<Void> invocation,
      ReflectiveInvocationContext<Method> call,
      ExtensionContext context) {
    invocation.skip();
    Simulated test =
        AnnotationSupport.findAnnotation(call.getExecutable(), Simulated.class).orElseThrow();
    Scenario scenario = scenario(test, call);
    String replay =
        test.replay().isEmpty()
            ? context.getConfigurationParameter(REPLAY_PROPERTY).orElse("")
            : test.replay();
    if (!replay.isBlank()) {
      requireSound(scenario.replay(replay), test);
      return;
    }
    List<Fault> injected = Fault.parseAll(String.join(",", test.inject()));
    sweep(test, scenario).always(injected).run().requireClean();
  }

  private static Sweep sweep(Simulated test, Scenario scenario) {
    Sweep sweep =
        Sweep.of(scenario)
            .seed(test.seed())
            .ignoring(test.ignoring())
            .explore(scenario.runner().isSimulated() ? test.runs() : 0)
            .stopAtFirstFailure();
    if (test.kinds().length > 0) {
      sweep = sweep.kinds(Set.copyOf(List.of(test.kinds())));
    }
    return switch (test.faults()) {
      case NONE -> sweep.kinds(Set.of()).schedules(0).secondFaults(0);
      case RANDOM -> sweep.schedules(0).secondFaults(0);
      case EVERY_CALL -> sweep.schedules(test.schedules());
      case OWN_CALLS -> sweep.schedules(test.schedules()).ownCallsOnly();
    };
  }

  private static void requireSound(Run run, Simulated test) {
    if (!run.breaches().stream().map(Breach::kind).allMatch(List.of(test.ignoring())::contains)) {
      throw new AssertionError(run.toString());
    } else if (!run.missedFaults().isEmpty()
        && !List.of(test.ignoring()).contains(Breach.Kind.MISSED_FAULT)) {
      throw new AssertionError("the ranks never reached " + run.missedFaults() + "\n" + run);
    }
  }

  private static Scenario scenario(Simulated test, ReflectiveInvocationContext<Method> call) {
    Method method = call.getExecutable();
    Object target = call.getTarget().orElseThrow();
    int place = List.of(method.getParameterTypes()).indexOf(Rank.class);
    if (place < 0) {
      throw new ExtensionConfigurationException(
          "a @Simulated method needs a parameter of type Rank; add one to " + method.getName());
    }
    Scenario anywhere =
        switch (test.backend()) {
          case "sim" ->
              Scenario.of(
                  rank -> {
                    Object[] arguments = call.getArguments().toArray();
                    arguments[place] = rank;
                    ReflectionSupport.invokeMethod(method, target, arguments);
                  });
          case "host" -> Scenario.onHost(onNewInstance(target.getClass(), method));
          case "cuda" -> Scenario.onCuda(onNewInstance(target.getClass(), method));
          default ->
              throw new ExtensionConfigurationException(
                  "backend = \"" + test.backend() + "\" is none of sim, host and cuda");
        };
    Scenario scenario =
        anywhere
            .topology(test.topology())
            .layout(Layout.packed(test.ranks(), test.ranksPerProcess()))
            .replayedBy((job, trial) -> "@Simulated(replay = \"" + job.replayLine(trial) + "\")");
    return adjusted(test.freeRunning() ? scenario.freeRunning() : scenario, test.with(), target);
  }

  private static SerializableRankCode onNewInstance(Class<?> type, Method method) {
    String name = method.getName();
    if (method.getParameterCount() > 1
        || Arrays.stream(type.getDeclaredConstructors())
            .noneMatch(c -> c.getParameterCount() == 0)) {
      throw new ExtensionConfigurationException(
          "to run in real processes, "
              + name
              + " may take only a Rank, and its class needs a constructor with no parameters");
    }
    return rank ->
        ReflectionSupport.invokeMethod(
            ReflectionSupport.findMethod(type, name, Rank.class).orElseThrow(),
            ReflectionSupport.newInstance(type),
            rank);
  }

  private static Scenario adjusted(Scenario scenario, String name, Object target) {
    if (name.isEmpty()) {
      return scenario;
    }
    Optional<Method> method = ReflectionSupport.findMethod(target.getClass(), name, Scenario.class);
    if (method.isPresent()
        && ReflectionSupport.invokeMethod(method.get(), target, scenario)
            instanceof Scenario other) {
      return other;
    }
    throw new ExtensionConfigurationException(
        "with = \"%s\" needs a method Scenario %s(Scenario) in %s"
            .formatted(name, name, target.getClass().getName()));
  }
}
