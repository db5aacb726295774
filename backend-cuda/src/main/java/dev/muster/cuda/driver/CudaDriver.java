package dev.muster.cuda.driver;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Library;
import dev.muster.cuda.ffi.Loader;
import dev.muster.platform.Driver;
import java.nio.ByteBuffer;
import java.util.UUID;

/** Loading, devices, contexts and peer access. */
final class CudaDriver implements Driver {
  private static final int TEXT_BYTES = 256;

  private final Library<Cu> cuda;

  CudaDriver(Library<Cu> cuda) {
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
      if (function.function().equals(symbol)) {
        return cuda.has(function);
      }
    }
    // The loader would also search the libraries that libcuda depends on.
    return symbol.startsWith("cu")
        && (Loader.find(library, symbol) != null || Loader.find(library, symbol + "_v2") != null);
  }

  @Override
  public void init(int flags) {
    cuda.run(Cu.INIT, flags);
  }

  @Override
  public int version() {
    return (int) cuda.get(Cu.DRIVER_GET_VERSION);
  }

  @Override
  public int deviceCount() {
    return (int) cuda.get(Cu.DEVICE_GET_COUNT);
  }

  @Override
  public int device(int ordinal) {
    return (int) cuda.get(Cu.DEVICE_GET, ordinal);
  }

  @Override
  public String name(int device) {
    return text(Cu.DEVICE_GET_NAME, device);
  }

  @Override
  public UUID uuid(int device) {
    try (Frame frame = Frame.open()) {
      long uuid = frame.struct(CudaAbi.UUID_BYTES);
      cuda.call(Cu.DEVICE_GET_UUID, frame.with(uuid).with(device));
      ByteBuffer bytes = ByteBuffer.wrap(frame.getBytes(uuid, CudaAbi.UUID_BYTES));
      return new UUID(bytes.getLong(), bytes.getLong());
    }
  }

  @Override
  public String busId(int device) {
    return text(Cu.DEVICE_GET_PCI_BUS_ID, device);
  }

  @Override
  public long totalMemory(int device) {
    return cuda.get(Cu.DEVICE_TOTAL_MEM, device);
  }

  @Override
  public int attribute(int attribute, int device) {
    return (int) cuda.get(Cu.DEVICE_GET_ATTRIBUTE, attribute, device);
  }

  @Override
  public long retainPrimaryContext(int device) {
    return cuda.get(Cu.PRIMARY_CTX_RETAIN, device);
  }

  @Override
  public void releasePrimaryContext(int device) {
    cuda.run(Cu.PRIMARY_CTX_RELEASE, device);
  }

  @Override
  public long currentContext() {
    try (Frame frame = Frame.open()) {
      long context = frame.word();
      cuda.call(Cu.CTX_GET_CURRENT, frame.with(context));
      return frame.getLong(context);
    }
  }

  @Override
  public void setCurrentContext(long context) {
    try (Frame frame = Frame.open()) {
      cuda.call(Cu.CTX_SET_CURRENT, frame.with(context));
    }
  }

  @Override
  public int currentDevice() {
    return (int) cuda.get(Cu.CTX_GET_DEVICE);
  }

  @Override
  public boolean canAccessPeer(int device, int peer) {
    return cuda.get(Cu.DEVICE_CAN_ACCESS_PEER, device, peer) != 0;
  }

  @Override
  public void enablePeerAccess(long peerContext) {
    cuda.run(Cu.CTX_ENABLE_PEER_ACCESS, peerContext, 0);
  }

  @Override
  public void disablePeerAccess(long peerContext) {
    cuda.run(Cu.CTX_DISABLE_PEER_ACCESS, peerContext);
  }

  private String text(Cu function, int device) {
    try (Frame frame = Frame.open()) {
      long text = frame.struct(TEXT_BYTES);
      cuda.call(function, frame.with(text).with(TEXT_BYTES).with(device));
      return frame.getString(text, TEXT_BYTES);
    }
  }
}
