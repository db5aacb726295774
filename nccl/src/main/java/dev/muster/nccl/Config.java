package dev.muster.nccl;

import dev.muster.Options;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * What Muster uses of an {@code ncclConfig_t}. The rest tunes NCCL's kernels, and is only checked.
 */
record Config(boolean blocking, OptionalInt maxBlocks, Optional<String> name) {
  private static final Config DEFAULT = new Config(true, OptionalInt.empty(), Optional.empty());

  private static final int BYTES = 80;
  private static final int MAGIC = 0xcafebeef;
  private static final int MAGIC_AT = 8;
  private static final int VERSION_AT = 12;
  private static final int NAME_AT = 48;
  private static final int UNSET = Integer.MIN_VALUE;
  private static final int ANY = Integer.MAX_VALUE;

  /** A number in the struct. Before the version that added it, its place may hold anything. */
  private record Field(String name, int offset, int since, int least, int most) {
    OptionalInt read(ByteBuffer struct) {
      boolean present =
          offset + Integer.BYTES <= struct.limit() && struct.getInt(VERSION_AT) >= since;
      int value = present ? struct.getInt(offset) : UNSET;
      if (value != UNSET && (value < least || value > most)) {
        throw Errors.argument(
            "the config's " + name + " is " + value,
            "Give a value from "
                + least
                + (most == ANY ? " up" : " to " + most)
                + ", or leave it unset.");
      }
      return value == UNSET ? OptionalInt.empty() : OptionalInt.of(value);
    }
  }

  private static final Field BLOCKING = new Field("blocking", 16, 21400, 0, 1);
  private static final Field MIN_BLOCKS = new Field("minCTAs", 24, 21700, 1, ANY);
  private static final Field MAX_BLOCKS = new Field("maxCTAs", 28, 21700, 1, ANY);
  private static final List<Field> UNUSED =
      List.of(
          new Field("cgaClusterSize", 20, 21700, 0, ANY),
          new Field("splitShare", 40, 21800, 0, 1),
          new Field("collnetEnable", 56, 22700, 0, 1),
          new Field("CTAPolicy", 60, 22700, 0, 3),
          new Field("shrinkShare", 64, 22700, 0, 1),
          new Field("nvlsCTAs", 68, 22700, 1, ANY),
          new Field("nChannelsPerNetPeer", 72, 22800, 1, ANY),
          new Field("nvlinkCentricSched", 76, 22800, 0, 1));

  /** Reads the struct at a pointer, which may be null. */
  static Config at(long pointer) {
    Config given = pointer == 0 ? DEFAULT : read(pointer);
    return new Config(
        NcclLibrary.get().blocking().orElse(given.blocking), given.maxBlocks, given.name);
  }

  Options applyTo(Options options) {
    Options limited = maxBlocks.isPresent() ? options.maxBlocks(maxBlocks.getAsInt()) : options;
    return name.map(limited::name).orElse(limited);
  }

  /** The config of a communicator that is made from one with this config. */
  Config child(long pointer) {
    return pointer == 0 ? new Config(blocking, maxBlocks, Optional.empty()) : at(pointer);
  }

  private static Config read(long pointer) {
    int size = Math.clamp(Pointers.getLong(pointer), 0, BYTES);
    ByteBuffer struct =
        ByteBuffer.wrap(Pointers.getBytes(pointer, size)).order(ByteOrder.nativeOrder());
    if (size < BLOCKING.offset || struct.getInt(MAGIC_AT) != MAGIC) {
      throw Errors.argument("the config is not initialised", "Start from NCCL_CONFIG_INITIALIZER.");
    }
    for (Field field : UNUSED) {
      var _ = field.read(struct);
    }
    OptionalInt maxBlocks = MAX_BLOCKS.read(struct);
    if (MIN_BLOCKS.read(struct).orElse(1) > maxBlocks.orElse(ANY)) {
      throw Errors.argument("the config's minCTAs is above its maxCTAs", "Lower it.");
    }
    long name = size >= NAME_AT + Long.BYTES ? struct.getLong(NAME_AT) : 0;
    return new Config(
        BLOCKING.read(struct).orElse(1) == 1,
        maxBlocks,
        name == 0 ? Optional.empty() : asName(Pointers.getString(name)));
  }

  /** NCCL takes any text, and Muster one short line. */
  private static Optional<String> asName(String text) {
    String line = text.replaceAll("\\p{Cc}", " ").strip();
    return Optional.of(line.substring(0, Math.min(line.length(), 100))).filter(s -> !s.isEmpty());
  }
}
