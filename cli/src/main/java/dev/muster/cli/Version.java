package dev.muster.cli;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import picocli.CommandLine.IVersionProvider;

/** The version that the build wrote into the jar. */
final class Version implements IVersionProvider {
  @Override
  public String[] getVersion() throws IOException {
    try (InputStream file = Objects.requireNonNull(Version.class.getResourceAsStream("version"))) {
      return new String[] {
        "muster " + new String(file.readAllBytes(), StandardCharsets.UTF_8).strip()
      };
    }
  }
}
