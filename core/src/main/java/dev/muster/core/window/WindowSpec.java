package dev.muster.core.window;

import dev.muster.MusterException;
import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.core.plan.Plan;

/**
 * What a window is to be made of. It follows from the plan and the options, so all ranks have the
 * same one.
 *
 * @param shared whether any rank maps another's segment
 */
record WindowSpec(Window.Kind kind, WindowOptions.HugePages hugePages, boolean shared) {
  static final String STEP = "creating a window";

  /** Chooses, or throws {@code INVALID_ARGUMENT}. */
  static WindowSpec of(Plan plan, WindowOptions options) {
    boolean shared = plan.size() > 1 && !options.forceNetwork();
    Window.Kind kind = options.kind().orElseGet(() -> usualKind(plan, options, shared));
    boolean canBeHuge = kind != Window.Kind.POSIX && !kind.isOnDevice();
    WindowOptions.HugePages wish = options.hugePages();
    if (kind.isOnDevice() && !allHaveGpus(plan)) {
      throw refuse(kind, "needs a GPU on every rank of the node", "Choose a kind of host memory.");
    } else if (kind == Window.Kind.DEVICE_CUMEM
        && !plan.ranks().stream().allMatch(rank -> rank.gpu().orElseThrow().cuMem())) {
      throw refuse(
          kind,
          "needs cuMem, which is off on some rank",
          "Choose DEVICE_IPC; `muster doctor` says why cuMem is off.");
    } else if (kind == Window.Kind.ANONYMOUS && shared && plan.crossesProcesses()) {
      throw refuse(
          kind, "cannot be shared between processes", "Choose MEMFD, or force the network.");
    } else if (!canBeHuge && wish == WindowOptions.HugePages.REQUIRE) {
      throw refuse(kind, "cannot have huge pages", "Choose MEMFD, SYSTEM_V or HUGETLBFS.");
    } else if (kind == Window.Kind.HUGETLBFS && wish == WindowOptions.HugePages.OFF) {
      return new WindowSpec(kind, WindowOptions.HugePages.REQUIRE, shared);
    }
    return new WindowSpec(kind, canBeHuge ? wish : WindowOptions.HugePages.OFF, shared);
  }

  boolean isHuge() {
    return hugePages != WindowOptions.HugePages.OFF;
  }

  boolean mayFallBack() {
    return hugePages == WindowOptions.HugePages.PREFER;
  }

  WindowSpec withOrdinaryPages() {
    return new WindowSpec(
        kind == Window.Kind.HUGETLBFS ? Window.Kind.MEMFD : kind,
        WindowOptions.HugePages.OFF,
        shared);
  }

  /** Whether peers use a segment at its owner's pleasure, with no count kept by the system. */
  boolean isExported() {
    return shared && (kind == Window.Kind.ANONYMOUS || kind.isOnDevice());
  }

  private static Window.Kind usualKind(Plan plan, WindowOptions options, boolean shared) {
    if (allHaveGpus(plan) && options.hugePages() == WindowOptions.HugePages.OFF) {
      return plan.usesCuMem() ? Window.Kind.DEVICE_CUMEM : Window.Kind.DEVICE_IPC;
    }
    return shared ? Window.Kind.MEMFD : Window.Kind.ANONYMOUS;
  }

  private static boolean allHaveGpus(Plan plan) {
    return plan.ranks().stream().allMatch(rank -> rank.gpu().isPresent());
  }

  private static MusterException refuse(Window.Kind kind, String why, String remedy) {
    return ArgumentErrors.argument(STEP, "a window of kind " + kind + " " + why, remedy);
  }
}
