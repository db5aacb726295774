package dev.muster.cuda.ffi;

import java.util.List;

/** A function of one of NVIDIA's libraries. Enums implement this. */
public interface Symbol {
  /** Its place in the library's table. */
  int ordinal();

  /** Its name without a version suffix. */
  String function();

  /** The exported names that will do, best first. */
  List<String> exports();
}
