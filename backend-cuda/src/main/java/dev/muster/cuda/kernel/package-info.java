/** The step kernel's PTX and the layout of its parameter. */
@NullMarked
package dev.muster.cuda.kernel;

import org.jspecify.annotations.NullMarked;
