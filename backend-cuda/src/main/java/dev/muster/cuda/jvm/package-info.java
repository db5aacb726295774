/** The parts of the platform that need no native call. */
@NullMarked
package dev.muster.cuda.jvm;

import org.jspecify.annotations.NullMarked;
