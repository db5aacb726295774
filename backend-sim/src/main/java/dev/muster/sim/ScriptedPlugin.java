package dev.muster.sim;

import dev.muster.Internal;
import dev.muster.platform.Platform;

/**
 * A network plugin for {@link Simulation.Builder#plugin}. It works, over the simulated network, and
 * takes the liberties that NCCL's interface allows: connecting needs the other end to accept, and
 * in version 4 both block. A caller that breaks the interface's rules gets an {@link
 * AssertionError}.
 *
 * @param name what it calls itself
 * @param version from 4 to 12; or any other, to be a plugin that Muster cannot use
 * @param devices how many it finds
 * @param takesDeviceMemory whether it can register a GPU's memory
 * @param collNetVersion that of its CollNet, which sums 32-bit floats and integers; 0 for none
 * @param refusals how often each send, receive and all-reduce is told to try again
 * @param script runs before each call
 */
public record ScriptedPlugin(
    String name,
    int version,
    int devices,
    boolean takesDeviceMemory,
    int collNetVersion,
    int refusals,
    Script script) {
  /** It may gain components. */
  @Internal
  public ScriptedPlugin {}

  /**
   * Makes a call fail, by throwing a {@code PlatformException}, or block, by sleeping. You may
   * implement it.
   */
  public interface Script {
    /**
     * Runs on the calling thread.
     *
     * @param call as faults name it, such as {@code netInit} or {@code netIsend}
     */
    void before(String call, Platform platform);
  }

  /** A healthy plugin named {@code Scripted}, with one device that takes host memory only. */
  public static ScriptedPlugin version(int version) {
    return new ScriptedPlugin("Scripted", version, 1, false, 0, 0, (_, _) -> {});
  }

  /** A copy of this name. */
  public ScriptedPlugin withName(String name) {
    return new ScriptedPlugin(
        name, version, devices, takesDeviceMemory, collNetVersion, refusals, script);
  }

  /** A copy with this many devices, which do or do not take a GPU's memory. */
  public ScriptedPlugin withDevices(int devices, boolean takesDeviceMemory) {
    return new ScriptedPlugin(
        name, version, devices, takesDeviceMemory, collNetVersion, refusals, script);
  }

  /** A copy with a CollNet of this version. */
  public ScriptedPlugin withCollNet(int collNetVersion) {
    return new ScriptedPlugin(
        name, version, devices, takesDeviceMemory, collNetVersion, refusals, script);
  }

  /** A copy that asks for this many retries. */
  public ScriptedPlugin withRefusals(int refusals) {
    return new ScriptedPlugin(
        name, version, devices, takesDeviceMemory, collNetVersion, refusals, script);
  }

  /** A copy with this script. */
  public ScriptedPlugin withScript(Script script) {
    return new ScriptedPlugin(
        name, version, devices, takesDeviceMemory, collNetVersion, refusals, script);
  }
}
