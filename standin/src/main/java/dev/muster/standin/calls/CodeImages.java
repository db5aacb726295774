package dev.muster.standin.calls;

import dev.muster.platform.CudaError;
import dev.muster.standin.client.Pointer;
import java.nio.ByteBuffer;

/** Copies device code out of a program. */
final class CodeImages {
  private static final int FATBIN_WRAPPER_MAGIC = 0x466243b1;
  private static final int FATBIN_MAGIC = 0xba55ed50;
  private static final int ELF_MAGIC = 0x464c457f;
  private static final int ELF_HEADER_BYTES = 64;

  private CodeImages() {}

  /** A cubin, a fatbin or PTX, whose length is not given and so is read from it. */
  static byte[] read(Pointer image) {
    return switch (image.getInt()) {
      case FATBIN_WRAPPER_MAGIC -> read(image.plus(Long.BYTES).follow());
      case FATBIN_MAGIC -> {
        ByteBuffer header = image.struct(2 * Long.BYTES);
        yield read(image, header.getShort(6) + header.getLong(8));
      }
      case ELF_MAGIC -> {
        ByteBuffer header = image.struct(ELF_HEADER_BYTES);
        long programs = header.getLong(32) + (long) header.getChar(54) * header.getChar(56);
        long sections = header.getLong(40) + (long) header.getChar(58) * header.getChar(60);
        yield read(image, Math.max(programs, sections));
      }
      default -> image.readToZero();
    };
  }

  private static byte[] read(Pointer image, long bytes) {
    Calls.require(bytes > 0 && bytes < Integer.MAX_VALUE - Long.BYTES, CudaError.INVALID_IMAGE);
    return image.read((int) bytes);
  }
}
