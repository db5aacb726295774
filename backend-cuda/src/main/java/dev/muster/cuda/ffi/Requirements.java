package dev.muster.cuda.ffi;

import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** What the real platform needs of the system and of the JVM. */
public final class Requirements {
  private static final int OLDEST_GLIBC_MINOR = 28;
  private static final String SYSTEMS =
      "The cuda and host backends need Linux on x86-64 or aarch64 with glibc 2.28 or later";
  private static final String ELSEWHERE = ". The simulator runs anywhere.";

  private Requirements() {}

  /** What is missing and what to do about it, if anything is. Call this before any native call. */
  public static Optional<String> check() {
    Optional<String> problem =
        checkSystem(System.getProperty("os.name", ""), System.getProperty("os.arch", ""));
    if (problem.isEmpty()) {
      problem = checkNativeAccess();
    }
    return problem.isEmpty() ? checkGlibc(glibcVersion()) : problem;
  }

  static Optional<String> checkSystem(String name, String arch) {
    return name.equals("Linux") && Architecture.named(arch).isPresent()
        ? Optional.empty()
        : Optional.of(SYSTEMS + ", but this is " + name + " on " + arch + ELSEWHERE);
  }

  static Optional<String> checkGlibc(String version) {
    if (version.isEmpty()) {
      return Optional.of(SYSTEMS + ", but this system has another C library" + ELSEWHERE);
    }
    String[] parts = version.split("\\.", -1);
    return parts[0].equals("2") && Integer.parseInt(parts[1]) < OLDEST_GLIBC_MINOR
        ? Optional.of(SYSTEMS + ", but this system has glibc " + version + ELSEWHERE)
        : Optional.empty();
  }

  @SuppressWarnings("restricted")
  private static Optional<String> checkNativeAccess() {
    try {
      MemorySegment _ = MemorySegment.NULL.reinterpret(0);
      return Optional.empty();
    } catch (IllegalCallerException denied) {
      Module module = Requirements.class.getModule();
      return Optional.of(
          "This JVM denies Muster native access. Start it with --enable-native-access="
              + (module.isNamed() ? module.getName() : "ALL-UNNAMED"));
    }
  }

  private static String glibcVersion() {
    MemorySegment function = Loader.find(Loader.GLOBAL, "gnu_get_libc_version");
    if (function == null) {
      return "";
    }
    try (Frame frame = Frame.open()) {
      return Loader.copyString(frame, frame.call(function));
    }
  }
}
