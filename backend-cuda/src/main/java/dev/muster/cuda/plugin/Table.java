package dev.muster.cuda.plugin;

import dev.muster.cuda.ffi.AddressSpace;
import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Loader;
import dev.muster.platform.NativeError;
import dev.muster.platform.NetError;
import dev.muster.platform.PlatformException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * A struct of a name and then functions. Each member is read as it is used, since a plugin may fill
 * its table in while it starts.
 */
record Table(long address, int version, List<Member> members) {
  /** The version of the table at {@code symbol}, given the members of version 6. */
  static Optional<Table> find(long library, String symbol, int version, List<Member> members) {
    if (version < 4 || version > 6) {
      return Optional.empty();
    }
    List<Member> present =
        members.stream().filter(each -> version == 6 || each != Member.REG_MR_DMA_BUF).toList();
    return Optional.ofNullable(Loader.find(library, symbol + version))
        .map(found -> new Table(found.address(), version, present));
  }

  static String text(long pointer) {
    try (Frame frame = Frame.open()) {
      return Loader.copyString(frame, pointer);
    }
  }

  String name() {
    return text(word(0));
  }

  /** Calls a member with the frame's arguments, and throws if it fails. */
  void call(Member member, Frame frame) {
    long function = word(1 + members.indexOf(member));
    if (function == 0) {
      throw new PlatformException(
          member.call,
          NativeError.Source.NET,
          NetError.INTERNAL_ERROR.code(),
          "the plugin's table has no such function");
    }
    int result = (int) frame.call(MemorySegment.ofAddress(function));
    if (result != 0) {
      throw new PlatformException(member.call, NativeError.Source.NET, result, "");
    }
  }

  void run(Member member, long... arguments) {
    try (Frame frame = Frame.open()) {
      call(member, frame.withAll(arguments));
    }
  }

  /** Calls a member that stores up to 64 bits through a pointer after these arguments. */
  long get(Member member, long... arguments) {
    try (Frame frame = Frame.open()) {
      long result = frame.word();
      call(member, frame.withAll(arguments).with(result));
      return frame.getLong(result);
    }
  }

  /** As {@link #get}, for a pointer that may be null. */
  OptionalLong attempt(Member member, long... arguments) {
    long pointer = get(member, arguments);
    return pointer == 0 ? OptionalLong.empty() : OptionalLong.of(pointer);
  }

  private long word(int index) {
    return AddressSpace.ALL.get(ValueLayout.JAVA_LONG, address + (long) index * Long.BYTES);
  }
}
