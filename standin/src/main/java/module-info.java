/**
 * Unmodified programs on the simulator. It needs {@code --enable-native-access=dev.muster.standin}.
 */
module dev.muster.standin {
  requires static org.jspecify;
  requires transitive dev.muster.harness;
  requires dev.muster.nccl;
  requires com.google.gson;

  exports dev.muster.standin;
}
