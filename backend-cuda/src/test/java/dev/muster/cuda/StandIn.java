package dev.muster.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Library;
import dev.muster.cuda.ffi.Loader;
import dev.muster.platform.Platform;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;

/** The library that {@code standin.c} builds, and a platform that takes it for NVIDIA's two. */
record StandIn(Path file, Platform platform) {
  static StandIn build(Path file, String define) throws Exception {
    String source;
    try (InputStream in = StandIn.class.getResourceAsStream("standin.c")) {
      source = new String(in.readAllBytes(), StandardCharsets.UTF_8);
    }
    CToolchain.Outcome outcome =
        CToolchain.compile(
            "gcc",
            source,
            "-shared",
            "-fPIC",
            "-D" + define,
            CToolchain.include("cuda.h"),
            CToolchain.include("nvml.h"),
            "-o" + file);
    assertThat(outcome.status()).as(outcome.output()).isZero();
    Library.Origin origin = new Library.File(file.toString());
    return new StandIn(file, new RealPlatform(origin, origin));
  }

  /** The calls since the last look, with their arguments, one to a line. */
  String journal() {
    try (Frame frame = Frame.open()) {
      return Loader.copyString(frame, frame.call(function("standin_take_journal"))).strip();
    }
  }

  /** Makes the functions whose names start with this return a code. */
  void fail(String prefix, int code) {
    try (Frame frame = Frame.open()) {
      frame.with(frame.string(prefix)).with(code).call(function("standin_fail"));
    }
  }

  private MemorySegment function(String name) {
    return Loader.find(Loader.open(file.toString()), name);
  }
}
