package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.sim.machine.Gpu;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Reads the containers that nvcc writes: a cubin, which is an ELF file, and a fatbin of several.
 */
final class Binaries {
  private static final int ELF_MAGIC = 0x464c457f;
  private static final int FATBIN_MAGIC = 0xba55ed50;
  private static final int SECTION_BYTES = 64;
  private static final int SYMBOL_BYTES = 24;
  private static final int SYMBOL_IS_KERNEL = 0x10;
  private static final int SIZED_ATTRIBUTE = 4;
  private static final int PARAMETER_ATTRIBUTE = 0x17;
  private static final int LARGE_PARAMETER_ATTRIBUTE = 0x45;
  private static final int MEMBER_IS_PTX = 1;
  private static final int MEMBER_IS_CUBIN = 2;
  private static final int MEMBER_COMPRESSED = 0xa000;
  private static final int MEMBER_EXACT = 0x100000;

  /** One image in a fatbin. */
  private record Member(
      boolean isPtx, CodeImage.Target target, int version, boolean compressed, ByteBuffer code) {}

  private Binaries() {}

  static boolean isCubin(ByteBuffer image) {
    return image.limit() >= 4 && image.getInt(0) == ELF_MAGIC;
  }

  static boolean isFatbin(ByteBuffer image) {
    return image.limit() >= 4 && image.getInt(0) == FATBIN_MAGIC;
  }

  /** Takes the newest machine code that runs on the GPU, or else the newest PTX that does. */
  static CodeImage readFatbin(ByteBuffer image, Gpu gpu, int driverVersion)
      throws CodeImage.Refused {
    List<Member> members = new ArrayList<>();
    ByteBuffer body = slice(image, image.getShort(6), image.getLong(8));
    for (int at = 0; at < body.limit(); ) {
      int kind = body.getShort(at);
      int flags = body.getInt(at + 40);
      int start = at + Math.max(1, body.getInt(at + 4));
      ByteBuffer code = slice(body, start, body.getLong(at + 8));
      if (kind == MEMBER_IS_PTX || kind == MEMBER_IS_CUBIN) {
        var target = new CodeImage.Target(body.getInt(at + 28), (flags & MEMBER_EXACT) != 0);
        members.add(
            new Member(
                kind == MEMBER_IS_PTX,
                target,
                body.getInt(at + 24),
                (flags & MEMBER_COMPRESSED) != 0,
                code));
      }
      at = start + code.limit();
    }
    Member best =
        members.stream()
            .filter(member -> member.target.runsOn(gpu, member.isPtx))
            .max(
                Comparator.comparing((Member member) -> !member.isPtx)
                    .thenComparingInt(member -> member.target.architecture()))
            .orElseThrow(
                () ->
                    CodeImage.wrongGpu(
                        CudaError.NO_BINARY_FOR_GPU,
                        members.stream().map(Member::target).toList(),
                        gpu));
    if (best.isPtx) {
      Ptx.requireVersion(best.version >> 16, best.version & 0xffff, driverVersion);
    }
    if (best.compressed) {
      return new CodeImage(Map.of(), true);
    }
    return best.isPtx
        ? Ptx.read(StandardCharsets.ISO_8859_1.decode(best.code).toString(), gpu, driverVersion)
        : readCubin(best.code, gpu);
  }

  static CodeImage readCubin(ByteBuffer elf, Gpu gpu) throws CodeImage.Refused {
    // The architecture moved by a byte with the eighth version of the ABI.
    var target = new CodeImage.Target(Byte.toUnsignedInt(elf.get(elf.get(8) < 8 ? 48 : 49)), false);
    if (!target.runsOn(gpu, false)) {
      throw CodeImage.wrongGpu(CudaError.NO_BINARY_FOR_GPU, target, gpu);
    }
    Map<String, Integer> sections = new HashMap<>();
    ByteBuffer sectionNames = section(elf, Short.toUnsignedInt(elf.getShort(62)));
    for (int index = 0; index < Short.toUnsignedInt(elf.getShort(60)); index++) {
      sections.put(text(sectionNames, header(elf, index).getInt(0)), index);
    }
    ByteBuffer symbols = section(elf, sections.getOrDefault(".symtab", 0));
    ByteBuffer names = section(elf, sections.getOrDefault(".strtab", 0));
    Map<String, Optional<List<Integer>>> kernels = new TreeMap<>();
    for (int at = 0; at < symbols.limit(); at += SYMBOL_BYTES) {
      if ((symbols.get(at + 5) & SYMBOL_IS_KERNEL) != 0) {
        String name = text(names, symbols.getInt(at));
        kernels.put(
            name,
            Optional.ofNullable(sections.get(".nv.info." + name))
                .map(index -> parameterSizes(section(elf, index))));
      }
    }
    return new CodeImage(kernels, false);
  }

  private static List<Integer> parameterSizes(ByteBuffer attributes) {
    Map<Short, Integer> sizes = new TreeMap<>();
    for (int at = 0; at < attributes.limit(); at += 4) {
      if (attributes.get(at) == SIZED_ATTRIBUTE) {
        if (attributes.get(at + 1) == PARAMETER_ATTRIBUTE) {
          sizes.put(attributes.getShort(at + 8), attributes.getInt(at + 12) >>> 18);
        } else if (attributes.get(at + 1) == LARGE_PARAMETER_ATTRIBUTE) {
          sizes.put(attributes.getShort(at + 8), Short.toUnsignedInt(attributes.getShort(at + 12)));
        }
        at += Short.toUnsignedInt(attributes.getShort(at + 2));
      }
    }
    return List.copyOf(sizes.values());
  }

  private static ByteBuffer header(ByteBuffer elf, int section) {
    return slice(elf, elf.getLong(40) + (long) section * SECTION_BYTES, SECTION_BYTES);
  }

  private static ByteBuffer section(ByteBuffer elf, int index) {
    ByteBuffer header = header(elf, index);
    return slice(elf, header.getLong(24), header.getLong(32));
  }

  private static ByteBuffer slice(ByteBuffer bytes, long offset, long length) {
    return bytes.slice(Math.toIntExact(offset), Math.toIntExact(length)).order(bytes.order());
  }

  private static String text(ByteBuffer strings, int offset) {
    return MemorySegment.ofBuffer(strings).getString(offset);
  }
}
