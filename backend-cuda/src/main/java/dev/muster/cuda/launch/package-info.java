/** Learns a rank's place in a job from the launcher that started it. */
@NullMarked
package dev.muster.cuda.launch;

import org.jspecify.annotations.NullMarked;
