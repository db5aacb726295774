package dev.muster.conformance.lab;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.util.Base64;

/** Objects as text, for the pipes between the suite and its own workers, and for nothing else. */
public final class Parcels {
  private Parcels() {}

  /** Serialises. */
  public static String wrap(Object content) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(content);
    } catch (IOException e) {
      throw new IllegalArgumentException("this cannot travel to another process: " + e, e);
    }
    return Base64.getEncoder().encodeToString(bytes.toByteArray());
  }

  /** Reads {@link #wrap}. */
  public static Object unwrap(String parcel) {
    try (ObjectInputStream in =
        new ObjectInputStream(new ByteArrayInputStream(Base64.getDecoder().decode(parcel)))) {
      return in.readObject();
    } catch (IOException | ClassNotFoundException e) {
      throw new IllegalStateException("a worker's message is mangled", e);
    }
  }
}
