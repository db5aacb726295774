package dev.muster.cuda.linux;

import dev.muster.platform.Errno;

/** Text on its way to C. */
final class CStrings {
  private CStrings() {}

  /** Refuses text that C would cut short, and so take for another name. */
  static String checked(Libc function, String text) {
    if (text.indexOf(0) >= 0) {
      throw function.failure(Errno.EINVAL.code());
    }
    return text;
  }
}
