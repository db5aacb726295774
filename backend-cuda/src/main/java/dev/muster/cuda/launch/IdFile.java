package dev.muster.cuda.launch;

import dev.muster.Result;
import dev.muster.UniqueId;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

/** An id in a file: the user's, or one through which the ranks of one host agree on a new id. */
final class IdFile implements AutoCloseable {
  private static final int MAX_BYTES = 4096;

  /** How often each rank has joined its job, so that a slow rank cannot remove the next file. */
  private static final Map<String, Integer> JOINS = new ConcurrentHashMap<>();

  private final Path path;
  private final UniqueId id;

  private IdFile(Path path, UniqueId id) {
    this.path = path;
    this.id = id;
  }

  static UniqueId read(Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MAX_BYTES);
      boolean wide = bytes.length > 1 && (bytes[0] & bytes[1] & 0xfe) == 0xfe;
      return UniqueId.parse(
          new String(bytes, wide ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8));
    } catch (IOException e) {
      throw LaunchErrors.invalid(
          "the id's file cannot be read: " + e,
          "Make it with `muster id > FILE`, where every host sees it, before the ranks start.");
    }
  }

  /** The first rank to come leaves its offer in a file that only this user can read. */
  static IdFile agree(Path directory, String job, int rank, UniqueId offer) {
    int join = JOINS.merge(job + " " + rank, 1, Integer::sum);
    try {
      Path draft = Files.createTempFile(directory, "muster-", ".id");
      try {
        Files.writeString(draft, offer.text());
        String name = Files.getOwner(draft).getName() + " " + job + " " + join;
        UUID digest = UUID.nameUUIDFromBytes(name.getBytes(StandardCharsets.UTF_8));
        Path path = directory.resolve("muster-" + digest + ".id");
        try {
          Files.createLink(path, draft);
        } catch (FileAlreadyExistsException another) {
          if (!Files.getOwner(path, LinkOption.NOFOLLOW_LINKS).equals(Files.getOwner(draft))) {
            throw new IOException(path + " belongs to another user", another);
          }
        }
        return new IdFile(path, read(path));
      } finally {
        Files.delete(draft);
      }
    } catch (IOException e) {
      throw LaunchErrors.of(
          Result.SYSTEM_ERROR,
          "the ranks cannot agree on an id in " + directory + ": " + e,
          "Set MUSTER_ID to the line from `muster id`.");
    }
  }

  UniqueId id() {
    return id;
  }

  /** Once a join has ended, every rank has read the file, or the job has failed. */
  @Override
  public void close() {
    // One that stays does no harm: the next job of that name takes its id, and removes it.
    var _ = path.toFile().delete();
  }
}
