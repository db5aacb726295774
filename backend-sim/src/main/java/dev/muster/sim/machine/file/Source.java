package dev.muster.sim.machine.file;

import static org.apache.commons.io.ByteOrderMark.UTF_16BE;
import static org.apache.commons.io.ByteOrderMark.UTF_16LE;
import static org.apache.commons.io.ByteOrderMark.UTF_32BE;
import static org.apache.commons.io.ByteOrderMark.UTF_32LE;
import static org.apache.commons.io.ByteOrderMark.UTF_8;

import java.io.IOException;
import java.nio.charset.Charset;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.commons.io.input.BOMInputStream;

/** A text, and what messages call it. */
record Source(String name, String text) {
  private static final int QUOTED_CHARS = 40;

  /** Decodes UTF-8, or whatever a byte-order mark names. */
  static Source decode(String name, byte[] bytes) throws IOException {
    try (BOMInputStream in =
        BOMInputStream.builder()
            .setByteArray(bytes)
            .setByteOrderMarks(UTF_8, UTF_16LE, UTF_16BE, UTF_32LE, UTF_32BE)
            .get()) {
      Charset charset =
          Charset.forName(Objects.requireNonNullElse(in.getBOMCharsetName(), "UTF-8"));
      Source source = new Source(name, new String(in.readAllBytes(), charset));
      if (Stream.of("\u001F\uFFFD", "PK\3\4", "\uFFFDPNG").anyMatch(source.text::startsWith)) {
        throw source.error("this is an archive or a picture. Give the topology as plain text.");
      }
      return source;
    }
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
