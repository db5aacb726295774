/** The backends that run on a real machine, with GPUs or without. */
@NullMarked
package dev.muster.cuda;

import org.jspecify.annotations.NullMarked;
