package dev.muster.sim.machine;

import dev.muster.Internal;
import java.util.OptionalInt;

/**
 * The device attributes that no machine file states. Limits follow the table of compute
 * capabilities in NVIDIA's programming guide. Clocks and caches are those of an H200, and a feature
 * that the simulator lacks, such as textures, is 0.
 */
@Internal
public final class UsualAttributes {
  private static final int LAST = 147;
  private static final int KIB = 1024;

  private UsualAttributes() {}

  /** The most dynamic shared memory that a kernel can be allowed. */
  public static int mostSharedBytes(Gpu gpu) {
    return KIB
        * switch (capability(gpu)) {
          case 70, 72 -> 96;
          case 75 -> 64;
          case 80, 87 -> 163;
          case 86, 89, 120, 121 -> 99;
          default -> gpu.computeMajor() < 7 ? 48 : 227;
        };
  }

  static OptionalInt of(int attribute, Gpu gpu) {
    return attribute < 1 || attribute > LAST
        ? OptionalInt.empty()
        : OptionalInt.of(value(attribute, gpu));
  }

  private static int value(int attribute, Gpu gpu) {
    int reservedShared = gpu.computeMajor() >= 8 ? KIB : 0;
    return switch (attribute) {
      case 1, 2, 3 -> 1024; // Threads in a block, and its width and height.
      case 4 -> 64; // Its depth.
      case 5, 11 -> Integer.MAX_VALUE; // A grid's width, and a copy's pitch.
      case 6, 7 -> 65_535; // A grid's height and depth.
      case 8 -> 48 * KIB; // Shared memory in a block.
      case 9, 12, 82 -> 64 * KIB; // Constant memory, and registers.
      case 10, 51 -> 32; // The warp, and the alignment of a pitch.
      case 13 -> 1_980_000; // The clock, in kHz.
      case 14, 30 -> 512; // The alignment of textures and surfaces.
      case 15, 19, 31, 41, 78, 79, 80, 83, 89, 90, 91, 95, 99, 115, 129 -> 1; // Features.
      case 32 -> gpu.ecc() ? 1 : 0;
      case 33 -> busIdPart(gpu, 1);
      case 34 -> busIdPart(gpu, 2);
      case 50 -> busIdPart(gpu, 0);
      case 36 -> 3_201_000; // The memory's clock, in kHz.
      case 37 -> 6016; // Its bus, in bits.
      case 38 -> 60 * KIB * KIB; // The L2 cache.
      case 39 -> threadsPerMultiprocessor(gpu);
      case 40 -> 3; // Copy engines.
      case 81 -> mostSharedBytes(gpu) + reservedShared;
      case 87 -> 2; // Single over double precision.
      case 97 -> mostSharedBytes(gpu);
      case 106 -> threadsPerMultiprocessor(gpu) == 2048 ? 32 : 16; // Blocks on a multiprocessor.
      case 111 -> reservedShared;
      case 131 -> -1; // The NUMA node of the GPU's own memory.
      default -> 0;
    };
  }

  private static int threadsPerMultiprocessor(Gpu gpu) {
    return switch (capability(gpu)) {
      case 75 -> 1024;
      case 86, 87, 89, 120, 121 -> 1536;
      default -> 2048;
    };
  }

  private static int capability(Gpu gpu) {
    return 10 * gpu.computeMajor() + gpu.computeMinor();
  }

  private static int busIdPart(Gpu gpu, int index) {
    return Integer.parseUnsignedInt(gpu.busId().split("[:.]", -1)[index], 16);
  }
}
