package dev.muster.cli.job;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;

/** The few C functions that the command needs to stage a job, and that Muster itself does not. */
public final class StagingLibc {
  private StagingLibc() {}

  /** A function that returns an int. */
  @SuppressWarnings("restricted")
  public static MethodHandle link(String name, ValueLayout... arguments) {
    Linker linker = Linker.nativeLinker();
    return linker.downcallHandle(
        linker.defaultLookup().findOrThrow(name),
        FunctionDescriptor.of(ValueLayout.JAVA_INT, arguments));
  }

  /** Links a function and calls it, with integers and segments. */
  public static int call(String name, Object... arguments) {
    ValueLayout[] layouts =
        Arrays.stream(arguments)
            .map(each -> each instanceof Integer ? ValueLayout.JAVA_INT : ValueLayout.ADDRESS)
            .toArray(ValueLayout[]::new);
    try {
      return (int) link(name, layouts).invokeWithArguments(arguments);
    } catch (Throwable e) {
      throw new LinkageError(name, e);
    }
  }
}
