package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.platform.PlatformException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** The work that a stream has recorded for a graph. */
final class Capture {
  final SimStream stream;
  private final List<Function<SimStream, Work>> work = new ArrayList<>();
  private boolean spoiled;

  Capture(SimStream stream) {
    this.stream = stream;
  }

  void add(Function<SimStream, Work> more) {
    requireUnspoiled();
    work.add(more);
  }

  /** Gives the failure of the call that spoils it. */
  PlatformException spoil(CudaError error) {
    spoiled = true;
    return stream.context.session.client.fail(error);
  }

  List<Function<SimStream, Work>> end() {
    requireUnspoiled();
    return work;
  }

  private void requireUnspoiled() {
    stream.context.session.client.require(!spoiled, CudaError.STREAM_CAPTURE_INVALIDATED);
  }
}
