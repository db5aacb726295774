package dev.muster.mutation;

import java.lang.instrument.ClassFileTransformer;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.security.ProtectionDomain;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/**
 * Ends a mutant's endless loop without ending the JVM. The limit is on processor time, so a busy
 * machine cannot make a mutant look caught.
 */
public final class Fuse implements ClassFileTransformer {
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
  private static final ScheduledExecutorService WATCH =
      Executors.newSingleThreadScheduledExecutor(Thread.ofPlatform().daemon().factory());

  private static volatile boolean blown;
  private static long limit = Long.MAX_VALUE;

  static {
    var _ = WATCH.scheduleWithFixedDelay(Fuse::look, 100, 100, TimeUnit.MILLISECONDS);
  }

  Fuse() {}

  /** Every loop of {@code core} calls this. */
  public static void check() {
    if (blown) {
      throw new AssertionError("The test has used up its processor time");
    }
  }

  /** What Java's threads have used, which leaves out the compiler and the collector. */
  static long usedMillis() {
    return Arrays.stream(THREADS.getAllThreadIds())
            .map(id -> Math.max(0, THREADS.getThreadCpuTime(id)))
            .sum()
        / 1_000_000;
  }

  static synchronized void arm(long millis) {
    limit = usedMillis() + millis;
  }

  /** Tells whether it had blown. */
  static synchronized boolean disarm() {
    boolean was = blown;
    limit = Long.MAX_VALUE;
    blown = false;
    return was;
  }

  private static synchronized void look() {
    blown = usedMillis() > limit;
  }

  @Override
  public byte @Nullable [] transform(
      ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
    if (name == null
        || !(name.startsWith("dev/muster/core/") || name.startsWith("dev/muster/grid/"))) {
      return null;
    }
    ClassWriter writer = new ClassWriter(0);
    new ClassReader(bytes)
        .accept(
            new ClassVisitor(Opcodes.ASM9, writer) {
              @Override
              public MethodVisitor visitMethod(
                  int access, String method, String type, String signature, String[] thrown) {
                return new Loops(super.visitMethod(access, method, type, signature, thrown));
              }
            },
            0);
    return writer.toByteArray();
  }

  /** Puts a check before each backward jump. */
  private static final class Loops extends MethodVisitor {
    private final Set<Label> behind = new HashSet<>();

    Loops(MethodVisitor next) {
      super(Opcodes.ASM9, next);
    }

    @Override
    public void visitLabel(Label label) {
      behind.add(label);
      super.visitLabel(label);
    }

    @Override
    public void visitJumpInsn(int opcode, Label target) {
      if (behind.contains(target)) {
        visitMethodInsn(
            Opcodes.INVOKESTATIC, Type.getInternalName(Fuse.class), "check", "()V", false);
      }
      super.visitJumpInsn(opcode, target);
    }
  }
}
