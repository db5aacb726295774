/** The parts of the platform that Linux and glibc provide. */
@NullMarked
package dev.muster.cuda.linux;

import org.jspecify.annotations.NullMarked;
