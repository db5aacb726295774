/** The backends for real machines. It needs {@code --enable-native-access=dev.muster.cuda}. */
module dev.muster.cuda {
  requires static org.jspecify;
  requires transitive dev.muster;
  requires dev.muster.core;

  exports dev.muster.cuda;

  uses dev.muster.platform.Network;
}
