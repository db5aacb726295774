package dev.muster.nccl;

import dev.muster.MusterException;

/** Makes Muster the NCCL of a Java program that calls NCCL through C, as JavaCPP's preset does. */
public final class MusterNccl {
  private MusterNccl() {}

  /**
   * Loads the library that this jar holds, so that whatever asks for {@code libnccl.so.2} later
   * gets it. Call it before anything loads NVIDIA's. A second call does nothing.
   *
   * @throws MusterException {@code SYSTEM_ERROR} if it cannot be loaded on this machine
   */
  @SuppressWarnings("restricted")
  public static void load() {
    try {
      System.load(Installation.library().toString());
    } catch (UnsatisfiedLinkError e) {
      throw Installation.failure(e.toString(), "Build Muster on this kind of machine.");
    }
  }
}
