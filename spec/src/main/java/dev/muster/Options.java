package dev.muster;

import java.io.Serializable;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The settings of one rank. Immutable: each setter returns a copy. What is set here wins over a
 * {@code MUSTER_} variable, which wins over an {@code NCCL_} one.
 *
 * <p>A setter given a value out of range throws {@link MusterException} with {@code
 * INVALID_ARGUMENT}.
 */
public final class Options implements Serializable {
  private static final long serialVersionUID = 1;

  /** The largest link buffer. */
  public static final long MAX_BUFFER_SIZE = 1L << 40;

  /** The longest time-out. */
  public static final Duration MAX_TIMEOUT = Duration.ofDays(365);

  private enum Key {
    DEVICE,
    CPU,
    TIMEOUT,
    BUFFER_SIZE,
    DEBUG,
    PEER_ACCESS,
    CUMEM,
    CUMEM_HOST,
    RING_ORDER,
    GENERATION,
    SOCKET_DIRECTORY,
    ROOT,
    FORCE_NETWORK,
    NAME,
    MAX_BLOCKS,
    ZERO_COPY
  }

  @SuppressWarnings("serial") // Its values are numbers, texts, durations and enums.
  private final Map<Key, Object> values;

  private Options(Map<Key, Object> values) {
    this.values = values;
  }

  /** Nothing set. */
  public static Options defaults() {
    return new Options(Map.of());
  }

  /** Runs the rank on this CUDA ordinal. By default: the current context's device, or else 0. */
  public Options device(int ordinal) {
    return with(Key.DEVICE, ordinal).with(Key.CPU, false);
  }

  /** The ordinal, if set. */
  public Optional<Integer> device() {
    return get(Key.DEVICE, Integer.class);
  }

  /** Runs the rank on the CPU, in host memory. That is the default on the host backend alone. */
  public Options cpu(boolean cpu) {
    return with(Key.CPU, cpu);
  }

  /** Whether the rank runs on the CPU, if set. */
  public Optional<Boolean> cpu() {
    return get(Key.CPU, Boolean.class);
  }

  /** Bounds the join, and each later wait. By default 10 minutes ({@code MUSTER_TIMEOUT}). */
  public Options timeout(Duration timeout) {
    require(
        timeout.isPositive() && timeout.compareTo(MAX_TIMEOUT) <= 0,
        "time-out",
        timeout,
        "above 0, up to a year");
    return with(Key.TIMEOUT, timeout);
  }

  /** The time-out, if set. */
  public Optional<Duration> timeout() {
    return get(Key.TIMEOUT, Duration.class);
  }

  /** Sizes the link buffer, alike on all ranks. By default 8 MiB ({@code NCCL_BUFFSIZE}). */
  public Options bufferSize(long bytes) {
    require(bytes > 0 && bytes <= MAX_BUFFER_SIZE, "buffer size", bytes, "from 1 byte to 1 TiB");
    return with(Key.BUFFER_SIZE, bytes);
  }

  /** The buffer size, if set. */
  public Optional<Long> bufferSize() {
    return get(Key.BUFFER_SIZE, Long.class);
  }

  /** Sets how much is logged. By default nothing ({@code NCCL_DEBUG}). */
  public Options debug(DebugLevel level) {
    return with(Key.DEBUG, level);
  }

  /** The level, if set. */
  public Optional<DebugLevel> debug() {
    return get(Key.DEBUG, DebugLevel.class);
  }

  /** With false, links to other ranks go through host memory ({@code NCCL_P2P_DISABLE}). */
  public Options peerAccess(boolean allowed) {
    return with(Key.PEER_ACCESS, allowed);
  }

  /** Whether device links are allowed, if set. */
  public Optional<Boolean> peerAccess() {
    return get(Key.PEER_ACCESS, Boolean.class);
  }

  /**
   * Shares device memory by cuMem or not. By default where supported ({@code NCCL_CUMEM_ENABLE}).
   */
  public Options cuMem(boolean enabled) {
    return with(Key.CUMEM, enabled);
  }

  /** The cuMem switch, if set. */
  public Optional<Boolean> cuMem() {
    return get(Key.CUMEM, Boolean.class);
  }

  /** Shares host memory by cuMem, if a probe succeeds, or not ({@code NCCL_CUMEM_HOST_ENABLE}). */
  public Options cuMemHost(boolean enabled) {
    return with(Key.CUMEM_HOST, enabled);
  }

  /** The cuMem host switch, if set. */
  public Optional<Boolean> cuMemHost() {
    return get(Key.CUMEM_HOST, Boolean.class);
  }

  /**
   * Chooses the ring, alike on all ranks. By default along the fastest links ({@code MUSTER_RING}).
   */
  public Options ringOrder(RingOrder order) {
    return with(Key.RING_ORDER, order);
  }

  /** The ring order, if set. */
  public Optional<RingOrder> ringOrder() {
    return get(Key.RING_ORDER, RingOrder.class);
  }

  /**
   * Numbers this attempt at the job, from 0 ({@code MUSTER_GENERATION}). After a failure, survivors
   * and replacements join the same id with the next number, and ranks with a lower one are refused.
   */
  public Options generation(int generation) {
    require(generation >= 0, "generation", generation, "0 or more");
    return with(Key.GENERATION, generation);
  }

  /** The generation, if set. */
  public Optional<Integer> generation() {
    return get(Key.GENERATION, Integer.class);
  }

  /**
   * Meets at a socket in this directory ({@code MUSTER_SOCKET_DIR}), for ranks on one host that
   * share the directory but not a network namespace.
   */
  public Options socketDirectory(String path) {
    require(
        !path.isEmpty() && path.indexOf(0) < 0,
        "socket directory",
        "'" + path + "'",
        "that is a path");
    return with(Key.SOCKET_DIRECTORY, path);
  }

  /** The directory, if set. */
  public Optional<String> socketDirectory() {
    return get(Key.SOCKET_DIRECTORY, String.class);
  }

  /**
   * Meets across hosts at {@code HOST:PORT} ({@code MUSTER_ROOT}), where rank 0 listens. The others
   * try until the name resolves and it answers. Data between hosts is not encrypted.
   */
  public Options root(String address) {
    return with(Key.ROOT, address);
  }

  /** The root's address, if set. */
  public Optional<String> root() {
    return get(Key.ROOT, String.class);
  }

  /** With true, on all ranks, each is a node of its own ({@code MUSTER_FORCE_NETWORK}). */
  public Options forceNetwork(boolean forced) {
    return with(Key.FORCE_NETWORK, forced);
  }

  /** Whether the network is forced, if set. */
  public Optional<Boolean> forceNetwork() {
    return get(Key.FORCE_NETWORK, Boolean.class);
  }

  /** Names the communicator in messages, alike on all ranks. By default it is {@code world}. */
  public Options name(String name) {
    require(
        !name.isBlank() && name.length() <= 100 && name.chars().noneMatch(Character::isISOControl),
        "name",
        "'" + name + "'",
        "of 1 to 100 characters, on one line");
    return with(Key.NAME, name);
  }

  /** The name, if set. */
  public Optional<String> name() {
    return get(Key.NAME, String.class);
  }

  /**
   * Limits the blocks of each kernel ({@code NCCL_MAX_CTAS}). The least that any rank sets holds.
   */
  public Options maxBlocks(int blocks) {
    require(blocks > 0, "number of blocks", blocks, "above 0");
    return with(Key.MAX_BLOCKS, blocks);
  }

  /** The limit on blocks, if set. */
  public Optional<Integer> maxBlocks() {
    return get(Key.MAX_BLOCKS, Integer.class);
  }

  /**
   * With false, ranks of one process use this rank's memory in place only if it is a {@link Buffer}
   * or is registered ({@code MUSTER_ZERO_COPY}).
   */
  public Options zeroCopy(boolean allowed) {
    return with(Key.ZERO_COPY, allowed);
  }

  /** Whether other memory may be used in place, if set. */
  public Optional<Boolean> zeroCopy() {
    return get(Key.ZERO_COPY, Boolean.class);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Options options && values.equals(options.values);
  }

  @Override
  public int hashCode() {
    return values.hashCode();
  }

  @Override
  public String toString() {
    return "Options" + values;
  }

  private Options with(Key key, Object value) {
    Map<Key, Object> copy = new EnumMap<>(Key.class);
    copy.putAll(values);
    copy.put(key, Objects.requireNonNull(value));
    return new Options(copy);
  }

  private <T> Optional<T> get(Key key, Class<T> type) {
    return Optional.ofNullable(type.cast(values.get(key)));
  }

  private static void require(boolean valid, String name, Object value, String range) {
    if (!valid) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          "setting options",
          "the " + name + " is " + value,
          "Give one " + range + ".");
    }
  }
}
