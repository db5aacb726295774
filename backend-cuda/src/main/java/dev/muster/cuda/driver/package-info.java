/** The parts of the platform that libcuda provides. */
@NullMarked
package dev.muster.cuda.driver;

import org.jspecify.annotations.NullMarked;
