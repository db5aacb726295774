package dev.muster.sim.machine;

import dev.muster.Internal;
import java.util.Arrays;
import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.Collectors;

/**
 * How a process is started.
 *
 * @param container the name of its container
 * @param host its place in {@link Machine#hosts}; if absent, the simulation chooses
 * @param environment its environment variables
 */
public record ProcessSetup(String container, OptionalInt host, Map<String, String> environment) {
  /** Outside any container, with an empty environment. */
  public static final ProcessSetup PLAIN =
      new ProcessSetup(Container.HOST, OptionalInt.empty(), Map.of());

  /** Checks and copies. */
  @Internal
  public ProcessSetup {
    environment = Require.sorted(environment);
    for (String name : environment.keySet()) {
      Require.that(!name.isEmpty() && !name.contains("="), "'" + name + "' cannot name a variable");
    }
  }

  /** A copy that runs in this container. */
  public ProcessSetup withContainer(String container) {
    return new ProcessSetup(container, host, environment);
  }

  /** A copy that runs on this host. */
  public ProcessSetup withHost(int host) {
    return new ProcessSetup(container, OptionalInt.of(host), environment);
  }

  /** A copy with this variable set. */
  public ProcessSetup withVariable(String name, String value) {
    return new ProcessSetup(container, host, Require.put(environment, name, value));
  }

  /** A copy whose {@code CUDA_VISIBLE_DEVICES} lists these devices, in this order. */
  public ProcessSetup withVisibleDevices(int... devices) {
    return withVariable(
        ProcessView.VISIBLE_DEVICES,
        Arrays.stream(devices).mapToObj(Integer::toString).collect(Collectors.joining(",")));
  }
}
