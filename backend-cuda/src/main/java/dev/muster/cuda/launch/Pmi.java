package dev.muster.cuda.launch;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.platform.Descriptors;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;

/**
 * A client of version 1 of PMI, whose commands and replies are lines of {@code key=value} words on
 * a socket that the process inherits. Not thread-safe.
 */
final class Pmi implements KeyValueClient {
  /** Servers differ in the longest value that they take, and this is below the least. */
  private static final int PIECE_CHARS = 250;

  private static final int LONGEST_LINE = 4096;

  private final Platform platform;
  private final int socket;
  private final int rank;
  private final String identity;
  private final String store;
  private int exchanges;

  Pmi(Platform platform, int socket, int rank) {
    this.platform = platform;
    this.socket = socket;
    this.rank = rank;
    this.identity = identity();
    ask("init pmi_version=1 pmi_subversion=1");
    this.store = ask("get_my_kvsname").getOrDefault("kvsname", "");
  }

  @Override
  public List<byte[]> allGather(byte[] own, int size) {
    exchanges++;
    String text = encode(own);
    for (int piece = 0; piece * PIECE_CHARS < text.length(); piece++) {
      int end = Math.min(text.length(), (piece + 1) * PIECE_CHARS);
      ask("put " + key(rank, piece) + " value=" + text.substring(piece * PIECE_CHARS, end));
    }
    ask("barrier_in");
    return IntStream.range(0, size).mapToObj(this::valueOf).toList();
  }

  @Override
  public void disconnect() {
    ask("finalize");
  }

  /** The length, the bytes in hex without the zeros that pad them, and a full stop. */
  private static String encode(byte[] value) {
    int used = value.length;
    while (used > 0 && value[used - 1] == 0) {
      used--;
    }
    return value.length + "-" + HexFormat.of().formatHex(value, 0, used) + ".";
  }

  private byte[] valueOf(int peer) {
    String text = "";
    for (int piece = 0; !text.endsWith("."); piece++) {
      text += ask("get " + key(peer, piece)).getOrDefault("value", "");
    }
    int dash = text.indexOf('-');
    return Arrays.copyOf(
        HexFormat.of().parseHex(text, dash + 1, text.length() - 1),
        Integer.parseInt(text, 0, dash, 10));
  }

  private String key(int owner, int piece) {
    return "kvsname=" + store + " key=muster-" + exchanges + "-" + owner + "-" + piece;
  }

  private Map<String, String> ask(String command) {
    // A wrapper, or an MPI library, may have closed the socket, and something else has its number.
    if (!identity.startsWith("socket:") || !identity.equals(identity())) {
      throw failure("descriptor " + socket + ", which PMI_FD names, is not the launcher's socket");
    }
    ByteBuffer out = StandardCharsets.US_ASCII.encode("cmd=" + command + "\n");
    while (out.hasRemaining()) {
      when(Descriptors.WRITABLE, () -> platform.sockets().send(socket, out, Sockets.NONE));
    }
    ByteBuffer in = ByteBuffer.allocate(LONGEST_LINE);
    while (in.position() == 0 || in.get(in.position() - 1) != '\n') {
      if (!in.hasRemaining()
          || when(Descriptors.READABLE, () -> platform.sockets().receive(socket, in).bytes()) < 0) {
        throw failure("the launcher did not answer PMI's '" + command + "'");
      }
    }
    String line = StandardCharsets.US_ASCII.decode(in.flip()).toString().strip();
    Map<String, String> reply = new HashMap<>();
    for (String word : line.split(" ", -1)) {
      int equals = word.indexOf('=');
      reply.put(word.substring(0, Math.max(0, equals)), word.substring(equals + 1));
    }
    if (!reply.getOrDefault("rc", "0").equals("0")) {
      throw failure("the launcher answered PMI's '" + command + "' with '" + line + "'");
    }
    return reply;
  }

  private int when(int ready, IntSupplier transfer) {
    try {
      var _ = platform.descriptors().poll(new int[] {socket}, new int[] {ready}, -1);
      return transfer.getAsInt();
    } catch (PlatformException e) {
      if (e.is(Errno.EINTR)) {
        return 0;
      }
      throw failure("the launcher cannot be reached: " + e.getMessage());
    }
  }

  private String identity() {
    return platform.storage().readLink("/proc/self/fd/" + socket).orElse("");
  }

  private static MusterException failure(String detail) {
    return LaunchErrors.of(
        Result.SYSTEM_ERROR,
        detail,
        "See the launcher's output, and have any wrapper pass its descriptors on. To do without PMI, set MUSTER_ID, and across hosts MUSTER_ROOT.");
  }
}
