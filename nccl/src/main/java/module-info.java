/**
 * {@code libnccl.so.2}. It needs {@code --enable-native-access=dev.muster.nccl,dev.muster.cuda}.
 */
module dev.muster.nccl {
  requires static org.jspecify;
  requires dev.muster.core;
  requires dev.muster.cuda;

  exports dev.muster.nccl;
}
