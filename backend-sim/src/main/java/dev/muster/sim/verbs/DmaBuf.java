package dev.muster.sim.verbs;

import dev.muster.sim.memory.Mapping;
import dev.muster.sim.os.OpenFile;

/** A GPU's memory, exported for a network card. */
public final class DmaBuf extends OpenFile {
  final Mapping mapping;
  final long address;
  final long bytes;

  public DmaBuf(Mapping mapping, long address, long bytes) {
    this.mapping = mapping;
    this.address = address;
    this.bytes = bytes;
  }

  @Override
  protected String describe() {
    return "dma-buf";
  }

  @Override
  protected void closed() {}
}
