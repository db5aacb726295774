package dev.muster.sim;

import dev.muster.Internal;
import dev.muster.platform.Resource;

/**
 * An entry in the simulator's own account of resources.
 *
 * @param process the name of the process that acquired it
 * @param thread the name of the thread that did
 * @param call the native call that made it, such as {@code cuMemAlloc}
 * @param handle the address, descriptor, handle or device by which it is released, or 0
 * @param bytes its size, or 0
 * @param detail the path of a name, the name of a task, what a descriptor is, or an empty string
 */
public record Held(
    Resource resource,
    String process,
    String thread,
    String call,
    long handle,
    long bytes,
    String detail) {
  /** It may gain components. */
  @Internal
  public Held {}

  @Override
  public String toString() {
    return resource
        + (handle == 0 ? "" : handle < 1 << 20 ? " " + handle : " 0x" + Long.toHexString(handle))
        + (bytes == 0 ? "" : " of " + bytes + " bytes")
        + (detail.isEmpty() ? "" : " (" + detail + ")")
        + " from "
        + call
        + " on "
        + thread
        + " of "
        + process;
  }
}
