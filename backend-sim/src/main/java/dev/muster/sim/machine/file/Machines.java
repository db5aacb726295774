package dev.muster.sim.machine.file;

import dev.muster.sim.machine.Machine;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;

/**
 * Reads a machine from a preset's name, the output of {@code nvidia-smi} or {@code rocm-smi}, an
 * NCCL topology file or Muster's own machine file. Formats are told apart by their content.
 * Whatever cannot be read gives a {@link MachineFileException}.
 */
public final class Machines {
  /** The largest file that is read. */
  public static final int MAX_FILE_BYTES = 16 << 20;

  private Machines() {}

  /** The preset of this name, or else the file at this path. */
  public static Described load(String presetOrPath) {
    if (Machine.presetNames().contains(presetOrPath)) {
      return new Described(Machine.preset(presetOrPath), List.of());
    }
    return load(existing(presetOrPath));
  }

  /** The machine in a file. */
  public static Described load(Path file) {
    return describe(read(file), List.of());
  }

  /** As {@link #load(String)}, with peer access from the output of {@code nvidia-smi topo -p2p}. */
  public static Described load(String presetOrPath, Path p2p) {
    List<PeerTable> peers = peerTables(read(p2p));
    return Machine.presetNames().contains(presetOrPath)
        ? PeerTable.apply(peers, load(presetOrPath))
        : describe(read(existing(presetOrPath)), peers);
  }

  /** The machine in a text, which messages will call {@code name}. */
  public static Described parse(String name, String text) {
    if (text.length() > MAX_FILE_BYTES) {
      throw tooLarge(name);
    }
    return describe(new Source(name, text), List.of());
  }

  /** The machine file that reads back as this machine. */
  public static String toJson(Machine machine) {
    return MachineWriter.write(machine);
  }

  private static Described describe(Source source, List<PeerTable> peers) {
    if (source.text().isBlank()) {
      throw source.error("the file is empty. Give it the output of `nvidia-smi topo -m`.");
    }
    if (MachineReader.recognises(source)) {
      return PeerTable.apply(peers, new Described(MachineReader.read(source), List.of()));
    }
    Paste paste = new Paste(source);
    if (PciTree.recognises(paste.source())) {
      return paste.withUnreadLines(XmlImport.read(PciTree.parse(paste), peers));
    } else if (RocmImport.recognises(paste)) {
      return paste.withUnreadLines(RocmImport.read(paste, peers));
    }
    return paste.withUnreadLines(
        SmiImport.read(paste, peers).orElseThrow(() -> unrecognised(source)));
  }

  private static List<PeerTable> peerTables(Source source) {
    List<PeerTable> peers = PeerTable.among(SmiTables.find(new Paste(source)));
    if (peers.isEmpty()) {
      throw source.error(
          "there is no matrix of peer access. Give the output of `nvidia-smi topo -p2p r`.");
    }
    return peers;
  }

  private static MachineFileException unrecognised(Source source) {
    if (source.text().stripLeading().startsWith("{")) {
      return source.error(
          "this JSON is not a machine file, which has \""
              + MachineReader.VERSION_KEY
              + "\": "
              + MachineReader.VERSION
              + ".");
    }
    if (source.text().contains(PciTree.SMI_ROOT)) {
      return source.error(
          "this is the XML of `nvidia-smi -q -x`. Give its output without -x, and that of `nvidia-smi topo -m`.");
    }
    if (source.text().contains("<graphs")) {
      return source.error(
          "this is NCCL's graph file, which has no hardware. Give the one from NCCL_TOPO_DUMP_FILE.");
    }
    return source.error(
        "no GPU topology was found. Give the output of `nvidia-smi topo -m` or `rocm-smi"
            + " --showtopo`, an NCCL topology XML file, or a file from `muster doctor --capture`.");
  }

  private static Path existing(String name) {
    MachineFileException neither =
        new MachineFileException(
            "'"
                + name
                + "' is neither a file nor a preset. The presets are "
                + String.join(", ", Machine.presetNames())
                + ".");
    try {
      Path path = Path.of(name);
      if (name.isEmpty() || Files.notExists(path)) {
        throw neither;
      }
      return path;
    } catch (InvalidPathException notAPath) {
      throw neither;
    }
  }

  private static Source read(Path file) {
    String name = file.toString();
    if (Files.isDirectory(file)) {
      throw new MachineFileException(name + ": this is a directory. Name a file in it.");
    }
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MAX_FILE_BYTES + 1);
      if (bytes.length > MAX_FILE_BYTES) {
        throw tooLarge(name);
      }
      return Source.decode(name, bytes);
    } catch (NoSuchFileException e) {
      throw new MachineFileException(name + ": there is no such file. Check the path.");
    } catch (AccessDeniedException e) {
      throw new MachineFileException(name + ": permission to read it was denied.");
    } catch (IOException e) {
      throw new MachineFileException(name + ": it cannot be read: " + e.getMessage());
    }
  }

  private static MachineFileException tooLarge(String name) {
    return new MachineFileException(
        name + ": the file is over the limit of 16 MB. Keep only the topology.");
  }
}
