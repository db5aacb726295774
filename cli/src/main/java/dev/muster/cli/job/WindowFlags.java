package dev.muster.cli.job;

import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.cli.console.WrongCall;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that have the ranks share a node's memory in place of an all-reduce, as a mixin. */
public final class WindowFlags {
  private static final String AUTO = "auto";

  /** What the flags chose. */
  public record Choice(
      Optional<Window.Kind> kind, WindowOptions.HugePages hugePages, Window.Passing passing) {
    WindowOptions toOptions() {
      WindowOptions options = WindowOptions.defaults().hugePages(hugePages).passing(passing);
      return kind.map(options::kind).orElse(options);
    }

    List<String> toArguments() {
      return Stream.of(
              "--window",
              kind.map(Window.Kind::name).orElse(AUTO),
              "--huge-pages",
              hugePages,
              "--passing",
              passing)
          .map(word -> word.toString().toLowerCase(Locale.ROOT))
          .toList();
    }
  }

  @Option(
      names = "--window",
      paramLabel = "KIND",
      description =
          "Check a window and shared objects instead: auto, anonymous, memfd, posix, system_v, hugetlbfs, device_ipc or device_cumem.")
  private @Nullable String kind;

  @Option(
      names = "--huge-pages",
      paramLabel = "WISH",
      description = "For the window: off (the default), prefer or require.")
  private WindowOptions.@Nullable HugePages hugePages;

  @Option(
      names = "--passing",
      paramLabel = "WAY",
      description = "For its descriptors: scm_rights (the default) or pidfd_getfd.")
  private Window.@Nullable Passing passing;

  /** The window, if one is asked for. */
  public Optional<Choice> resolve() {
    if (kind == null && (hugePages != null || passing != null)) {
      throw new WrongCall("--huge-pages and --passing describe a window. Give --window too.");
    }
    WindowOptions usual = WindowOptions.defaults();
    return Optional.ofNullable(kind)
        .map(
            chosen ->
                new Choice(
                    kindNamed(chosen),
                    Objects.requireNonNullElse(hugePages, usual.hugePages()),
                    Objects.requireNonNullElse(passing, usual.passing())));
  }

  private static Optional<Window.Kind> kindNamed(String name) {
    Optional<Window.Kind> known =
        Stream.of(Window.Kind.values())
            .filter(each -> each.name().equalsIgnoreCase(name))
            .findFirst();
    if (known.isEmpty() && !name.equalsIgnoreCase(AUTO)) {
      throw new WrongCall(
          "--window is '" + name + "'. Give auto or one of " + List.of(Window.Kind.values()) + ".");
    }
    return known;
  }
}
