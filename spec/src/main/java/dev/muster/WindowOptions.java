package dev.muster;

import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How a {@link Window} is made, alike on all ranks. Immutable: each setter returns a copy. */
public final class WindowOptions {
  /** Whether host memory comes from the system's pool of huge pages. */
  public enum HugePages {
    /** Ordinary pages. */
    OFF,
    /** Huge pages if every rank can have them. {@link Window#pageSize} tells. */
    PREFER,
    /** Huge pages, or an error. */
    REQUIRE
  }

  private final Window.@Nullable Kind kind;
  private final HugePages hugePages;
  private final @Nullable String directory;
  private final Window.Passing passing;
  private final boolean forceNetwork;

  private WindowOptions(
      Window.@Nullable Kind kind,
      HugePages hugePages,
      @Nullable String directory,
      Window.Passing passing,
      boolean forceNetwork) {
    this.kind = kind;
    this.hugePages = hugePages;
    this.directory = directory;
    this.passing = passing;
    this.forceNetwork = forceNetwork;
  }

  /** Nothing set. */
  public static WindowOptions defaults() {
    return new WindowOptions(null, HugePages.OFF, null, Window.Passing.SCM_RIGHTS, false);
  }

  /**
   * Chooses the kind. By default it is device memory if every rank has a GPU and no huge pages are
   * asked for, and else a memfd, or anonymous memory if no other rank is to map it.
   */
  public WindowOptions kind(Window.Kind kind) {
    return new WindowOptions(
        Objects.requireNonNull(kind), hugePages, directory, passing, forceNetwork);
  }

  /** The kind, if set. */
  public Optional<Window.Kind> kind() {
    return Optional.ofNullable(kind);
  }

  /**
   * Asks for huge pages, which POSIX and device windows cannot have. By default they are off. A
   * hugetlbfs window requires them, unless they are only preferred: then it may become a memfd.
   */
  public WindowOptions hugePages(HugePages hugePages) {
    return new WindowOptions(
        kind, Objects.requireNonNull(hugePages), directory, passing, forceNetwork);
  }

  /** The wish for huge pages. */
  public HugePages hugePages() {
    return hugePages;
  }

  /**
   * Where a hugetlbfs window's files are made. By default on the first such mount.
   *
   * @throws MusterException {@code INVALID_ARGUMENT} unless the path is absolute
   */
  public WindowOptions directory(String path) {
    if (!path.startsWith("/") || path.indexOf(0) >= 0) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          "setting options",
          "the directory is '" + path + "'",
          "Give an absolute path.");
    }
    return new WindowOptions(kind, hugePages, path, passing, forceNetwork);
  }

  /** The directory, if set. */
  public Optional<String> directory() {
    return Optional.ofNullable(directory);
  }

  /**
   * Chooses how descriptors pass. {@code SCM_RIGHTS} is the default, and what is fallen back on.
   */
  public WindowOptions passing(Window.Passing passing) {
    return new WindowOptions(
        kind, hugePages, directory, Objects.requireNonNull(passing), forceNetwork);
  }

  /** The way that is tried first. */
  public Window.Passing passing() {
    return passing;
  }

  /** With true, no rank maps another's segment, so all others look as if on other nodes. */
  public WindowOptions forceNetwork(boolean forced) {
    return new WindowOptions(kind, hugePages, directory, passing, forced);
  }

  /** Whether the network is forced. */
  public boolean forceNetwork() {
    return forceNetwork;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof WindowOptions options && toString().equals(options.toString());
  }

  @Override
  public int hashCode() {
    return toString().hashCode();
  }

  @Override
  public String toString() {
    return "kind "
        + (kind == null ? "unset" : kind)
        + ", huge pages "
        + hugePages
        + ", passing "
        + passing
        + (forceNetwork ? ", network forced" : "")
        + (directory == null ? "" : ", directory " + directory);
  }
}
