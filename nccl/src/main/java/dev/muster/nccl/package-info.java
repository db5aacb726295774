/** {@code libnccl.so.2}: NCCL's C interface, over the Java API. */
@NullMarked
package dev.muster.nccl;

import org.jspecify.annotations.NullMarked;
