package dev.muster.cuda.driver;

import static dev.muster.cuda.driver.CudaAbi.UUID_BYTES;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Library;
import dev.muster.cuda.ffi.Loader;
import dev.muster.platform.Driver;
import dev.muster.platform.internal.Cu;
import java.nio.ByteBuffer;
import java.util.UUID;

/** Loading, devices, contexts and peer access. */
final class RealDriver implements Driver {

  private final Library<Cu> cuda;

  RealDriver(Library<Cu> cuda) {
    this.cuda = cuda;
  }

  @Override
  public String load() {
    return Loader.path(cuda.load("dlopen"));
  }

  @Override
  public boolean has(String symbol) {
    long library = cuda.load("dlsym");
    for (Cu function : Cu.values()) {
      if (function.name().equals(symbol)) {
        return cuda.has(function);
      }
    }
    // The loader would also search the libraries that libcuda depends on.
    return symbol.startsWith("cu")
        && (Loader.find(library, symbol) != null || Loader.find(library, symbol + "_v2") != null);
  }

  @Override
  public void init(int flags) {
    cuda.call(Cu.cuInit, flags);
  }

  @Override
  public int version() {
    return (int) cuda.call(Cu.cuDriverGetVersion);
  }

  @Override
  public int deviceCount() {
    return (int) cuda.call(Cu.cuDeviceGetCount);
  }

  @Override
  public int device(int ordinal) {
    return (int) cuda.call(Cu.cuDeviceGet, ordinal);
  }

  @Override
  public String name(int device) {
    return cuda.callForText(Cu.cuDeviceGetName, device);
  }

  @Override
  public UUID uuid(int device) {
    try (Frame frame = Frame.open()) {
      long uuid = frame.struct(UUID_BYTES);
      cuda.call(Cu.cuDeviceGetUuid, frame.with(uuid).with(device));
      ByteBuffer bytes = ByteBuffer.wrap(frame.getBytes(uuid, UUID_BYTES));
      return new UUID(bytes.getLong(), bytes.getLong());
    }
  }

  @Override
  public String busId(int device) {
    return cuda.callForText(Cu.cuDeviceGetPCIBusId, device);
  }

  @Override
  public long totalMemory(int device) {
    return cuda.call(Cu.cuDeviceTotalMem, device);
  }

  @Override
  public int attribute(int attribute, int device) {
    return (int) cuda.call(Cu.cuDeviceGetAttribute, attribute, device);
  }

  @Override
  public long retainPrimaryContext(int device) {
    return cuda.call(Cu.cuDevicePrimaryCtxRetain, device);
  }

  @Override
  public void releasePrimaryContext(int device) {
    cuda.call(Cu.cuDevicePrimaryCtxRelease, device);
  }

  @Override
  public long currentContext() {
    try (Frame frame = Frame.open()) {
      long context = frame.word();
      cuda.call(Cu.cuCtxGetCurrent, frame.with(context));
      return frame.getLong(context);
    }
  }

  @Override
  public void setCurrentContext(long context) {
    try (Frame frame = Frame.open()) {
      cuda.call(Cu.cuCtxSetCurrent, frame.with(context));
    }
  }

  @Override
  public int currentDevice() {
    return (int) cuda.call(Cu.cuCtxGetDevice);
  }

  @Override
  public boolean canAccessPeer(int device, int peer) {
    return cuda.call(Cu.cuDeviceCanAccessPeer, device, peer) != 0;
  }

  @Override
  public void enablePeerAccess(long peerContext) {
    cuda.call(Cu.cuCtxEnablePeerAccess, peerContext, 0);
  }

  @Override
  public void disablePeerAccess(long peerContext) {
    cuda.call(Cu.cuCtxDisablePeerAccess, peerContext);
  }
}
