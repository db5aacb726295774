package dev.muster.cuda.ffi;

import java.util.Optional;

/** The processors that Muster runs on, with all that differs between them on Linux. */
public enum Architecture {
  X86_64(0x10000, 0x410000, 217, 202, 14),
  AARCH64(0x4000, 0x404000, 61, 98, 135);

  /** This JVM's, once {@link Requirements#check} has passed. */
  public static final Architecture CURRENT =
      named(System.getProperty("os.arch", "")).orElse(X86_64);

  @InC("O_DIRECTORY")
  public final int openDirectory;

  @InC("O_TMPFILE")
  public final int openUnnamed;

  @InC("SYS_getdents64")
  public final int getdents;

  @InC("SYS_futex")
  public final int futex;

  @InC("SYS_rt_sigprocmask")
  public final int sigprocmask;

  Architecture(int openDirectory, int openUnnamed, int getdents, int futex, int sigprocmask) {
    this.openDirectory = openDirectory;
    this.openUnnamed = openUnnamed;
    this.getdents = getdents;
    this.futex = futex;
    this.sigprocmask = sigprocmask;
  }

  static Optional<Architecture> named(String osArch) {
    return switch (osArch) {
      case "amd64", "x86_64" -> Optional.of(X86_64);
      case "aarch64" -> Optional.of(AARCH64);
      default -> Optional.empty();
    };
  }
}
