package dev.muster.cli;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaAccess;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaField;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.lang.ArchRule;
import com.tngtech.archunit.lang.conditions.ArchConditions;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.MethodModel;
import java.lang.classfile.instruction.MonitorInstruction;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.AccessFlag;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongSupplier;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Core reaches the world only through {@link Platform}, so the simulator sees all that it does. */
class CorePurityTest {
  private static final Pattern OUTSIDE_TYPES =
      Pattern.compile(
          String.join(
              "|",
              "java\\.time\\.(?!Duration$).*",
              "java\\.util\\.(Date|Calendar|Timer|Random|SplittableRandom|WeakHashMap)",
              "java\\.util\\.(random|logging|prefs)\\..*",
              "java\\.util\\.concurrent\\.(?!TimeUnit$|ConcurrentHashMap|atomic\\.).*",
              "java\\.security\\.SecureRandom",
              "java\\.lang\\.(Runtime|Process.*|ThreadLocal|InheritableThreadLocal|ref\\..*)",
              "java\\.lang\\.foreign\\.(?!MemorySegment(\\$Scope)?$|ValueLayout).*",
              "java\\.io\\.(File.*|RandomAccessFile|Console)",
              "java\\.nio\\.(file|channels)\\..*",
              "java\\.net\\..*"));

  /** A thread's own interrupt flag is all that core may know of threads. */
  private static final Pattern OUTSIDE_MEMBERS =
      Pattern.compile(
          String.join(
              "|",
              "java\\.lang\\.System\\.(?!arraycopy$).*",
              "java\\.lang\\.Thread\\.(?!(currentThread|interrupt|interrupted|isInterrupted)$).*",
              "java\\.lang\\.(Math|StrictMath)\\.random",
              "java\\.lang\\.(Boolean\\.getBoolean|Integer\\.getInteger|Long\\.getLong)",
              "java\\.lang\\.foreign\\.MemorySegment\\.(ofAddress|reinterpret)",
              "java\\.util\\.(UUID\\.randomUUID|Collections\\.(shuffle|synchronized.*))",
              "java\\.util\\.concurrent\\.TimeUnit\\.(sleep|timed.*)",
              // These hold a real lock while they run the caller's code.
              "java\\.util\\.concurrent\\.ConcurrentHashMap\\.(compute.*|merge)",
              ".*\\.(wait|notify|notifyAll|parallel|parallelStream)"));

  /** What a constant may be. Collections are checked by value. */
  private static final Pattern IMMUTABLE_TYPES =
      Pattern.compile(
          "java\\.(lang\\.(String|foreign\\.ValueLayout.*)|time\\.Duration|math\\.BigInteger"
              + "|util\\.(regex\\.Pattern|Comparator|HexFormat|UUID)|nio\\.charset\\.Charset)");

  private static final ArchRule RULE =
      noClasses()
          .should()
          .dependOnClassesThat(
              DescribedPredicate.<JavaClass>describe(
                  "reach outside", type -> OUTSIDE_TYPES.matcher(type.getName()).matches()))
          .orShould()
          .accessTargetWhere(
              DescribedPredicate.<JavaAccess<?>>describe(
                  "reach outside", CorePurityTest::isOutside))
          .orShould(
              ArchConditions.be(
                  DescribedPredicate.<JavaClass>describe(
                      "synchronized", CorePurityTest::takesMonitors)))
          .orShould(
              ArchConditions.have(
                  DescribedPredicate.<JavaClass>describe(
                      "static state",
                      type -> type.getFields().stream().anyMatch(CorePurityTest::isState))));

  @Test
  void coreIsPure() {
    RULE.check(
        ArchitectureTest.MUSTER.that(
            JavaClass.Predicates.resideInAnyPackage("dev.muster.core..", "dev.muster.grid")));
  }

  @ParameterizedTest
  @ValueSource(
      classes = {
        ReadsTheClock.class,
        StartsAThread.class,
        Locks.class,
        Synchronizes.class,
        DrawsLots.class,
        ReadsAFile.class,
        ReadsTheEnvironment.class,
        Allocates.class,
        Counts.class,
        Remembers.class
      })
  void theRuleCatches(Class<?> offender) {
    assertThat(RULE.evaluate(new ClassFileImporter().importClasses(offender)).hasViolation())
        .isTrue();
  }

  private static boolean isOutside(JavaAccess<?> access) {
    return OUTSIDE_MEMBERS
        .matcher(access.getTargetOwner().getName() + "." + access.getName())
        .matches();
  }

  private static boolean isState(JavaField field) {
    Set<JavaModifier> modifiers = field.getModifiers();
    if (!modifiers.contains(JavaModifier.STATIC) || modifiers.contains(JavaModifier.SYNTHETIC)) {
      return false;
    }
    Class<?> type = field.reflect().getType();
    boolean constant =
        type.isPrimitive()
            || type.isEnum()
            || type.isRecord()
            || IMMUTABLE_TYPES.matcher(type.getName()).matches()
            || valueOf(field).getClass().getName().startsWith("java.util.ImmutableCollections");
    return !constant || !modifiers.contains(JavaModifier.FINAL);
  }

  private static Object valueOf(JavaField field) {
    try {
      Field reflected = field.reflect();
      reflected.setAccessible(true);
      return Objects.requireNonNullElse(reflected.get(null), "");
    } catch (IllegalAccessException e) {
      throw new LinkageError(field.getFullName(), e);
    }
  }

  /** ArchUnit does not see synchronized blocks, so this reads the byte code. */
  private static boolean takesMonitors(JavaClass type) {
    try (InputStream file = type.getSource().orElseThrow().getUri().toURL().openStream()) {
      for (MethodModel method : ClassFile.of().parse(file.readAllBytes()).methods()) {
        if (method.flags().has(AccessFlag.SYNCHRONIZED)
            || method.code().stream()
                .flatMap(code -> code.elementStream())
                .anyMatch(MonitorInstruction.class::isInstance)) {
          return true;
        }
      }
      return false;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static final class ReadsTheClock {
    final LongSupplier clock = System::nanoTime;
  }

  static final class StartsAThread {
    final Thread thread = Thread.startVirtualThread(() -> {});
  }

  static final class Locks {
    final Object lock = new ReentrantLock();
  }

  static final class Synchronizes {
    int read(int[] shared) {
      synchronized (this) {
        return shared[0];
      }
    }
  }

  static final class DrawsLots {
    final double lot = Math.random();
  }

  static final class ReadsAFile {
    final boolean exists = Files.exists(Path.of("/dev/shm"));
  }

  static final class ReadsTheEnvironment {
    final String home = System.getenv("HOME");
  }

  static final class Allocates {
    final MemorySegment memory = Arena.ofAuto().allocate(8);
  }

  static final class Counts {
    static int count;
  }

  static final class Remembers {
    static final List<String> seen = new ArrayList<>();
  }
}
