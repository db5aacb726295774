package dev.muster.cuda.plugin;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Loader;
import dev.muster.cuda.ffi.ProcessMemory;
import dev.muster.platform.NativeError;
import dev.muster.platform.NetError;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Plugins;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * A struct of a name and then functions. Each member is read as it is used, since a plugin may fill
 * its table in while it starts.
 */
record FunctionTable(long address, int version, List<Member> members) {
  /** One version of the table at {@code symbol}, given the members of all versions. */
  static Optional<FunctionTable> find(
      long library, String symbol, int version, List<Member> members) {
    if (version < Plugins.OLDEST_VERSION || version > Plugins.NEWEST_VERSION) {
      return Optional.empty();
    }
    List<Member> present = members.stream().filter(each -> each.since <= version).toList();
    return Optional.ofNullable(Loader.find(library, symbol + version))
        .map(found -> new FunctionTable(found.address(), version, present));
  }

  static String text(long pointer) {
    try (Frame frame = Frame.open()) {
      return Loader.copyString(frame, pointer);
    }
  }

  static PlatformException failure(Member member, NetError error, String detail) {
    return new PlatformException(member.call, NativeError.Source.NET, error.code(), detail);
  }

  String name() {
    return text(word(0));
  }

  boolean has(Member member) {
    return function(member) != 0;
  }

  /** Begins a call whose arguments and memory are in a frame. */
  Call call(Member member, Frame frame) {
    return new Call(member, frame);
  }

  /** Calls a member whose arguments are the same in all versions, and that gives nothing back. */
  void run(Member member, long... arguments) {
    try (Frame frame = Frame.open()) {
      call(member, frame.withAll(arguments)).run();
    }
  }

  /** Likewise, for one that stores its result through a last argument. */
  long get(Member member, long... arguments) {
    try (Frame frame = Frame.open()) {
      return call(member, frame.withAll(arguments)).get();
    }
  }

  private long function(Member member) {
    return member.since > version ? 0 : word(1 + members.indexOf(member));
  }

  private long word(int index) {
    return ProcessMemory.ALL.get(ValueLayout.JAVA_LONG, address + (long) index * Long.BYTES);
  }

  /** The arguments of all versions in order, of which it passes those that this version has. */
  final class Call {
    private final Member member;
    private final Frame frame;
    private long result;

    private Call(Member member, Frame frame) {
      this.member = member;
      this.frame = frame;
    }

    Call with(long argument) {
      frame.with(argument);
      return this;
    }

    Call since(int first, long argument) {
      return version >= first ? with(argument) : this;
    }

    Call only(int one, long argument) {
      return version == one ? with(argument) : this;
    }

    /** An argument that became an array in version 5. An int reads its low bytes. */
    Call element(long value) {
      return with(version >= 5 ? pointerTo(value) : value);
    }

    /** Where the result goes, for a function that has more arguments after it. */
    Call result() {
      result = frame.word();
      return with(result);
    }

    long pointerTo(long value) {
      long word = frame.word();
      frame.putLong(word, value);
      return word;
    }

    void run() {
      long function = function(member);
      if (function == 0) {
        throw failure(member, NetError.INTERNAL_ERROR, "the plugin's table has no such function");
      }
      int code = (int) frame.call(MemorySegment.ofAddress(function));
      if (code != 0) {
        throw new PlatformException(member.call, NativeError.Source.NET, code, "");
      }
    }

    /** Calls, and gives the result, whose place is the last argument unless one was given. */
    long get() {
      (result == 0 ? result() : this).run();
      return frame.getLong(result);
    }

    /** As {@link #get}, for a pointer that may be null. */
    OptionalLong attempt() {
      long pointer = get();
      return pointer == 0 ? OptionalLong.empty() : OptionalLong.of(pointer);
    }
  }
}
