package dev.muster.mutation;

import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Field;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.pitest.boot.HotSwapAgent;
import org.pitest.classinfo.ClassName;
import org.pitest.mutationtest.engine.Mutant;
import org.pitest.mutationtest.environment.EnvironmentResetPlugin;
import org.pitest.mutationtest.environment.ResetEnvironment;
import org.pitest.mutationtest.execute.CatchNewClassLoadersTransformer;

/** Takes mutants out again, which PIT does not do, as it gives each class a JVM of its own. */
public final class Swapper implements EnvironmentResetPlugin {
  private static @Nullable Mutant current;

  @Override
  public ResetEnvironment make() {
    HotSwapAgent.addTransformer(new Fuse());
    return Swapper::makeWayFor;
  }

  @Override
  public String description() {
    return "Restores mutated classes";
  }

  /** Goes back to the code as it was written. */
  static void takeOut() {
    restore(classOf(Objects.requireNonNull(current)));
  }

  static void putBack() {
    Mutant mutant = Objects.requireNonNull(current);
    install(classOf(mutant), mutant.getBytes());
  }

  private static void makeWayFor(Mutant next) {
    if (current != null && !classOf(current).equals(classOf(next))) {
      restore(classOf(current));
    }
    current = next;
    forgetLoaders();
  }

  private static ClassName classOf(Mutant mutant) {
    return mutant.getDetails().getClassName();
  }

  private static void restore(ClassName name) {
    try (InputStream in = ClassLoader.getSystemResourceAsStream(name.asInternalName() + ".class")) {
      install(name, in.readAllBytes());
    } catch (IOException e) {
      throw new IllegalStateException("Cannot read " + name, e);
    }
  }

  private static void install(ClassName name, byte[] bytes) {
    forgetLoaders();
    // PIT's transformer would otherwise put its last mutant back.
    CatchNewClassLoadersTransformer.setMutant(name.asInternalName(), bytes);
    try {
      Class<?> loaded = Class.forName(name.asJavaName(), false, Swapper.class.getClassLoader());
      if (!HotSwapAgent.hotSwap(loaded, bytes)) {
        throw new IllegalStateException("Cannot redefine " + name);
      }
    } catch (ClassNotFoundException e) {
      throw new IllegalStateException(e);
    }
  }

  /** PIT would redefine each class twice, which takes longer than most mutants' tests. */
  private static void forgetLoaders() {
    try {
      Field loaders = CatchNewClassLoadersTransformer.class.getDeclaredField("CLASS_LOADERS");
      loaders.setAccessible(true);
      ((Map<?, ?>) loaders.get(null)).clear();
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("This version of PIT keeps its class loaders elsewhere", e);
    }
  }
}
