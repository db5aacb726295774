package dev.muster.conformance.differential;

import com.google.gson.Gson;
import com.google.gson.JsonParseException;
import dev.muster.conformance.differential.play.Sequence;
import dev.muster.conformance.differential.play.Theme;
import dev.muster.conformance.differential.play.Turn;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.file.Machines;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalLong;
import java.util.zip.CRC32;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import java.util.zip.ZipException;

/**
 * What a real driver and NVML answered, and on which machine.
 *
 * <p>The file is gzipped text: a line with its version, which is the {@link Sequence#EDITION}, a
 * line of JSON, and a line of tab-separated answers for each sequence. The moves are not stored,
 * since the seed gives them.
 */
public final class Recording {
  /** The most text in a file: some 400,000 sequences. */
  public static final int MAX_BYTES = 64 << 20;

  private static final String MAGIC = "muster-recording ";

  private static final String AGAIN = " Record it again with `muster conform --record FILE`.";

  /** {@code moves} is a checksum of all moves, which shows whether the seed still gives them. */
  private record Header(String system, long seed, long moves, String machine) {}

  private final int edition;
  private final Machine machine;
  private final String system;
  private final long seed;
  private final List<List<String>> answers;

  Recording(Machine machine, String system, long seed, List<List<String>> answers) {
    this(Sequence.EDITION, machine, system, seed, answers);
  }

  private Recording(
      int edition, Machine machine, String system, long seed, List<List<String>> answers) {
    this.edition = edition;
    this.machine = machine;
    this.system = system;
    this.seed = seed;
    this.answers = List.copyOf(answers);
  }

  /**
   * Reads a file, gzipped as it was written or unpacked.
   *
   * @throws IllegalArgumentException with the cause and the remedy, if it is no usable recording
   */
  public static Recording read(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      return read(file.toString(), in);
    }
  }

  private static Recording read(String name, InputStream file) throws IOException {
    List<String> lines = text(name, file).replace("\uFEFF", "").strip().lines().toList();
    if (lines.size() < 3 || !lines.getFirst().startsWith(MAGIC)) {
      throw new IllegalArgumentException(name + " is not a recording of any answers." + AGAIN);
    }
    int edition = edition(name, lines.getFirst());
    Header header = header(name, lines.get(1));
    Recording recording =
        new Recording(
            edition,
            Machines.parse(name, header.machine()).machine(),
            header.system(),
            header.seed(),
            lines.stream().skip(2).map(line -> List.of(line.split("\t", -1))).toList());
    if (!recording.checksum().equals(OptionalLong.of(header.moves()))) {
      throw new IllegalArgumentException(
          name + " does not answer the moves that this version of Muster makes." + AGAIN);
    }
    return recording;
  }

  private static String text(String name, InputStream file) throws IOException {
    byte[] bytes = file.readNBytes(MAX_BYTES + 1);
    if (bytes.length <= MAX_BYTES && bytes.length > 0 && bytes[0] == 0x1f) {
      try (InputStream in = new GZIPInputStream(new ByteArrayInputStream(bytes))) {
        bytes = in.readNBytes(MAX_BYTES + 1);
      } catch (ZipException | EOFException e) {
        throw new IllegalArgumentException(name + " is damaged or cut short." + AGAIN, e);
      }
    }
    if (bytes.length > MAX_BYTES) {
      throw new IllegalArgumentException(name + " holds over 64 MiB. Record fewer sequences.");
    }
    return new String(bytes, StandardCharsets.UTF_8);
  }

  private static int edition(String name, String line) {
    for (int edition = 1; edition <= Sequence.EDITION; edition++) {
      if (line.equals(MAGIC + edition)) {
        return edition;
      }
    }
    throw new IllegalArgumentException(
        name
            + " is from another version of Muster; this one reads up to "
            + MAGIC
            + Sequence.EDITION
            + "."
            + AGAIN);
  }

  private static Header header(String name, String line) {
    try {
      Header header = new Gson().fromJson(line, Header.class);
      if (header == null || header.system() == null || header.machine() == null) {
        throw new JsonParseException("a field is missing");
      }
      return header;
    } catch (JsonParseException e) {
      throw new IllegalArgumentException(name + " has a damaged second line." + AGAIN, e);
    }
  }

  /** Writes the file, replacing any that is there. */
  public void write(Path file) throws IOException {
    Header header = new Header(system, seed, checksum().orElseThrow(), Machines.toJson(machine));
    try (Writer out =
        new OutputStreamWriter(
            new GZIPOutputStream(Files.newOutputStream(file)), StandardCharsets.UTF_8)) {
      out.write(MAGIC + edition + "\n" + new Gson().toJson(header) + "\n");
      for (List<String> line : answers) {
        out.write(String.join("\t", line) + "\n");
      }
    }
  }

  /** The machine that answered. */
  public Machine machine() {
    return machine;
  }

  /** Its kernel and processor. */
  public String system() {
    return system;
  }

  /** The number of sequences. */
  public int sequences() {
    return answers.size();
  }

  Sequence sequence(int number) {
    return Sequence.generate(Theme.GPU, seed, number, edition);
  }

  List<String> answers(int number) {
    return answers.get(number);
  }

  /** Nothing, if some sequence has not one answer for each move. */
  private OptionalLong checksum() {
    CRC32 checksum = new CRC32();
    for (int number = 0; number < answers.size(); number++) {
      List<Turn> moves = sequence(number).moves();
      if (moves.size() != answers(number).size()) {
        return OptionalLong.empty();
      }
      for (Turn move : moves) {
        checksum.update(
            (move.process() + move.action() + move.salt()).getBytes(StandardCharsets.UTF_8));
      }
    }
    return OptionalLong.of(checksum.getValue());
  }
}
