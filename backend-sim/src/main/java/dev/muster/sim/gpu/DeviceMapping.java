package dev.muster.sim.gpu;

import dev.muster.sim.memory.Mapping;

/** Memory that the driver mapped. */
abstract sealed class DeviceMapping extends Mapping permits Allocation, IpcImport, CuMemMapping {
  final Block block;

  DeviceMapping(long address, Block block) {
    super(address, block.size(), block);
    this.block = block;
  }

  /** Whether kernels of a context may touch it. */
  abstract boolean admits(Context context);

  @Override
  public boolean isOnHost() {
    return false;
  }
}
