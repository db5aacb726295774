package dev.muster.mutation;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.pitest.testapi.Description;

/** The tests that the coverage run met, in a file for the other JVMs of the same run. */
final class Catalogue {
  private static final Path FILE = Path.of(System.getProperty("mutation.catalogue", "tests.tsv"));

  /** A test, by JUnit's unique id, and the processor time that it took. */
  record Entry(String testClass, String id, long millis) {
    Description description() {
      return new Description(id, testClass);
    }
  }

  private Catalogue() {}

  static void add(Entry entry) {
    String line = entry.millis() + "\t" + entry.testClass() + "\t" + entry.id() + "\n";
    try {
      Files.writeString(FILE, line, CREATE, APPEND);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static List<Entry> read() {
    if (Files.notExists(FILE)) {
      return List.of(); // PIT counts the mutants before it runs any test.
    }
    try {
      return Files.readAllLines(FILE).stream()
          .map(line -> line.split("\t", 3))
          .map(cells -> new Entry(cells[1], cells[2], Long.parseLong(cells[0])))
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
