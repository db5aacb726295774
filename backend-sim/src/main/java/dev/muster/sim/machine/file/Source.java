package dev.muster.sim.machine.file;

import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.function.IntPredicate;

/** A text, and what messages call it. */
record Source(String name, String text) {
  private static final int SAMPLE_BYTES = 4096;
  private static final int QUOTED_CHARS = 40;

  /** Decodes UTF-8, UTF-16 or UTF-32, with or without a byte-order mark. */
  static Source decode(String name, byte[] bytes) {
    String text = new String(bytes, charsetOf(bytes));
    Source source = new Source(name, text.startsWith("\uFEFF") ? text.substring(1) : text);
    if (text.startsWith("\u001F\uFFFD")
        || text.startsWith("PK\3\4")
        || text.startsWith("\uFFFDPNG")) {
      throw source.error("this is an archive or a picture. Give the topology as plain text.");
    }
    return source;
  }

  /** Every format is mostly ASCII, so the places of the zero bytes give the encoding away. */
  private static Charset charsetOf(byte[] bytes) {
    int words = Math.min(bytes.length, SAMPLE_BYTES) / 4;
    int[] zeros = new int[4];
    for (int i = 0; i < words * 4; i++) {
      zeros[i % 4] += bytes[i] == 0 ? 1 : 0;
    }
    int start = words == 0 ? 1 : ByteBuffer.wrap(bytes).getInt();
    IntPredicate zero = place -> zeros[place] * 2 > words;
    if (start == 0xFFFE0000 || (!zero.test(0) && zero.test(2) && zero.test(3))) {
      return StandardCharsets.UTF_32LE;
    } else if (start == 0xFEFF || (zero.test(0) && zero.test(1))) {
      return StandardCharsets.UTF_32BE;
    } else if (start >>> 16 == 0xFFFE || zero.test(1)) {
      return StandardCharsets.UTF_16LE;
    }
    return start >>> 16 == 0xFEFF || zero.test(0)
        ? StandardCharsets.UTF_16BE
        : StandardCharsets.UTF_8;
  }

  /** A piece of the user's text, made short and printable enough for a message. */
  static String quote(String text) {
    String shown = text.length() > QUOTED_CHARS ? text.substring(0, QUOTED_CHARS) + "..." : text;
    return "'" + shown.replaceAll("\\p{Cc}", "?") + "'";
  }

  /** The file's name without its directory or its extension. */
  String stem() {
    String file = name.substring(name.lastIndexOf('/') + 1);
    return file.lastIndexOf('.') > 0 ? file.substring(0, file.lastIndexOf('.')) : file;
  }

  /** The line, from 1, of a place in the text. */
  int lineAt(int offset) {
    return 1 + (int) text.chars().limit(offset).filter(c -> c == '\n').count();
  }

  MachineFileException error(String problem) {
    return new MachineFileException(name + ": " + problem);
  }

  MachineFileException error(int line, String problem) {
    return new MachineFileException(name + ", line " + line + ": " + problem);
  }

  MachineFileException tooManyGpus(int line) {
    return error(line, "there are more than 1,024 GPUs, which is the limit for a host.");
  }
}
