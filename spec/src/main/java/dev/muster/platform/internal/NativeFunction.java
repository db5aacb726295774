package dev.muster.platform.internal;

/** A function of one of NVIDIA's libraries, as a row of its table. Each returns 0 or an error. */
public interface NativeFunction {
  /** Its name in the header, without a version suffix. */
  String name();

  /** Its place in the library's table. */
  int ordinal();

  /** Its exported names and its parameters. */
  Prototype prototype();
}
