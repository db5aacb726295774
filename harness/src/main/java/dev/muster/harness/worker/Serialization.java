package dev.muster.harness.worker;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.util.Base64;

/** Objects as text, for the pipes between a process and its own workers, and for nothing else. */
public final class Serialization {
  private Serialization() {}

  /**
   * The text of an object.
   *
   * @throws IllegalArgumentException if some part of it is not serializable
   */
  public static String write(Object content) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(content);
    } catch (IOException e) {
      throw new IllegalArgumentException(
          "the code cannot be sent to another process ("
              + e
              + "). Let it capture only serializable values, or make it a static method.",
          e);
    }
    return Base64.getEncoder().encodeToString(bytes.toByteArray());
  }

  /** Reads what {@link #write} wrote. */
  public static Object read(String text) {
    try (ObjectInputStream in =
        new ObjectInputStream(new ByteArrayInputStream(Base64.getDecoder().decode(text)))) {
      return in.readObject();
    } catch (IOException | ClassNotFoundException e) {
      throw new IllegalStateException("a message between processes cannot be read", e);
    }
  }
}
