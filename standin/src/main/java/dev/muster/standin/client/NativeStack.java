package dev.muster.standin.client;

import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.List;
import java.util.zip.CRC32;

/**
 * A stack of a program's thread.
 *
 * @param frames innermost first
 */
public record NativeStack(List<Frame> frames) {
  /** No stack at all. */
  public static final NativeStack NONE = new NativeStack(List.of());

  /** A return address, as an executable or library and the address that its linker gave. */
  public record Frame(String file, long offset) {
    /** The file without its folder. */
    public String fileName() {
      return file.substring(file.lastIndexOf('/') + 1);
    }

    @Override
    public String toString() {
      return fileName() + "+0x" + Long.toHexString(offset);
    }
  }

  /** Copies the list. */
  public NativeStack {
    frames = List.copyOf(frames);
  }

  /** The stack that {@link #toElements} gave. Frames of Java are left out. */
  public static NativeStack of(List<StackTraceElement> elements) {
    return new NativeStack(
        elements.stream()
            .filter(each -> each.getClassName().startsWith("/"))
            .map(each -> new Frame(each.getClassName(), Long.parseLong(each.getMethodName())))
            .toList());
  }

  /** The stack in the form in which the simulator keeps stacks. */
  public StackTraceElement[] toElements() {
    return frames.stream()
        .map(frame -> new StackTraceElement(frame.file, Long.toString(frame.offset), null, -1))
        .toArray(StackTraceElement[]::new);
  }

  /** Eight hex digits that are the same in every run of the same binaries. */
  public String id() {
    var sum = new CRC32();
    sum.update(frames.toString().getBytes(StandardCharsets.UTF_8));
    return HexFormat.of().toHexDigits((int) sum.getValue());
  }
}
